"""Posteriors of shares, from counts and from measurements, and the planning of studies."""
