"""Density estimates of two or more columns. `unmix.kde` makes them from (n, d) input.

`api` builds a `JointDensity` on a `Law`: `positive` for one kernel sum, `varying` for the adaptive
default, and `rescaled` round either. A kernel sum is a `Field`: `normal` for the Gaussian with any
matrix, by `lattice` or `tree`, and `product` for other kernels and for bounds, by `tensor` or
`tree`. `rules` choose the bandwidth from the `curvature`.
"""

from unmix.density.multi.api import fit_joint
from unmix.density.multi.joint import JointDensity

__all__ = ["JointDensity", "fit_joint"]
