"""Kernel density estimation."""

from typing import TYPE_CHECKING

import lazy_loader

from unmix.density.api import kde
from unmix.density.bandwidth import Atom, CrossValidation, cross_validate, like
from unmix.density.base import BaseDensity
from unmix.density.curves.band import Band
from unmix.density.groups import Densities
from unmix.density.summary import Summary
from unmix.density.univariate import Density

if TYPE_CHECKING:
    from unmix.density.multi import JointDensity

__all__ = [
    "Atom",
    "Band",
    "BaseDensity",
    "CrossValidation",
    "Densities",
    "Density",
    "JointDensity",
    "Summary",
    "cross_validate",
    "kde",
    "like",
]

# Loaded on first use, so that a density of one column starts without it.
__getattr__ = lazy_loader.attach(__name__, submod_attrs={"multi": ["JointDensity"]})[0]
