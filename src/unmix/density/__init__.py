"""Kernel density estimation."""

from typing import TYPE_CHECKING

import lazy_loader

from unmix.density.api import kde
from unmix.density.band import Band
from unmix.density.bandwidth import Atom, CrossValidation, cross_validate, like
from unmix.density.fitted import Density
from unmix.density.summary import Summary

if TYPE_CHECKING:
    from unmix.density.multi import JointDensity

__all__ = [
    "Atom",
    "Band",
    "CrossValidation",
    "Density",
    "JointDensity",
    "Summary",
    "cross_validate",
    "kde",
    "like",
]

# Loaded on first use, so that a density of one column starts without it.
__getattr__ = lazy_loader.attach(__name__, submod_attrs={"multi": ["JointDensity"]})[0]
