"""Scores learnt from the references, out of sample.

A score only has to be informative: whatever it is, its mean in the mixed sample is the mixture of
its means in the groups, so a poor score widens the interval and does not move it.
"""
