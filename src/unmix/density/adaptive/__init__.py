"""Smoothing that varies with place."""

from unmix.density.adaptive.estimate import fit_adaptive

__all__ = ["fit_adaptive"]
