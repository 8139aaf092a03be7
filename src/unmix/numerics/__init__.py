"""Numerical tools that know nothing of samples or shares."""
