"""Numerical tools that know nothing of data, densities or designs."""
