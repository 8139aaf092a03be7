"""The priors of the regression. docs/regression.md gives their reasons."""

# Normal priors on log odds, wide enough to move an estimate by a small part of its error.
INTERCEPT_SCALE = 4.0  # at the covariates' means
COEFFICIENT_SCALE = 3.0  # of a level, or of one standard deviation of a number
# The standard deviation of a smooth's departure from a line, or of random intercepts, is
# exponential with this mean (Simpson, Rue, Riebler, Martins and Sørbye 2017).
PENALISED_SCALE = 1.0

# A term may shift a group's marker, in that group's standard deviations for one of the term's.
SHIFT_CHANCE = 0.1
SHIFT_SCALE = 0.3
# What flaws in the groups' densities can mimic: this much, and this times the term's effect on
# the log odds. Both come from simulations of drift without any shift.
SPURIOUS_SHIFT, LEAKAGE = 0.03, 0.15
