"""Kernel density estimation."""

from unmix.density.api import kde
from unmix.density.band import Band
from unmix.density.fitted import Density
from unmix.density.summary import Summary

__all__ = ["Band", "Density", "Summary", "kde"]
