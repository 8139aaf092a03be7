"""Shares when some groups, or all, have no references.

`bins` or `cells` count the rows. `fitting` picks a model of the counts (`ordered`, `anchored` or
`frequencies`) and samples it. `division` and `draws` turn that into shares, for `analysis`.
"""
