"""Kernel density estimation."""

from unmix.density.api import kde
from unmix.density.band import Band
from unmix.density.bandwidth import Atom, CrossValidation, cross_validate, like
from unmix.density.fitted import Density
from unmix.density.summary import Summary

__all__ = ["Atom", "Band", "CrossValidation", "Density", "Summary", "cross_validate", "kde", "like"]
