"""The default estimate of one column: a log-spline whose smoothness varies with place.

`estimate` sets atoms aside and chooses a scale, `bins` counts the rows, `smoother` fits the
logarithm of the density to the counts, and `curve` evaluates it. `tuning` has the constants.
"""

from unmix.density.adaptive.estimate import fit_adaptive, fit_on_circle

__all__ = ["fit_adaptive", "fit_on_circle"]
