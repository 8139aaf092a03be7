"""Piecewise polynomials, for densities, kernels and posteriors, in two bases.

`legendre.Series` holds twenty terms to rounding error, and gives integrals and Fourier transforms
exactly; a posterior's panels are such series too. `powers.Pieces` holds fewer terms as plain
powers, which the fast Gauss transform produces and Horner's rule sums quickest.
"""
