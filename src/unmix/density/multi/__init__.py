"""Density estimates of two or more columns. `unmix.kde` makes them from (n, d) input."""

from unmix.density.multi.api import fit_joint
from unmix.density.multi.joint import JointDensity

__all__ = ["JointDensity", "fit_joint"]
