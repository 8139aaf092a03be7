"""What every estimate of one column offers, and what follows from it: grids, modes and bands."""
