"""Exact kernel sums of one column. `choice` says which algorithm sums which kernel."""
