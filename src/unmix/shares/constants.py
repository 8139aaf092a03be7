"""The constants of `estimate` that were chosen and not derived.

docs/method.md lists them with their reasons. `benchmarks/refit_drift.py` refits those of drift on
real studies, and `benchmarks/ablation.py` shows what each of the others is worth.
"""

# Drift. A group shifts by τ of its standard deviation, and log τ has Student's law.
USUAL_DRIFT = 0.35  # the median of τ
DRIFT_LOG_SCALE = 0.5
DRIFT_FREEDOM = 4
LONE_GROUP = 1.0  # the chance that one group, or the common shift, draws a τ of its own
COMMON_SHIFT = 0.5  # the part of a shift's variance that groups on one axis share
STRETCH = 0.6  # the log of a group's spread changes by this times τ
ROUGHNESS = 0.01  # a group's shape changes as much as a sample of 1 / (this τ²) rows would differ
SCATTER = 0.08  # and as if 1 / (this τ⁶) of all the groups' rows were drawn to replace it
SLIDE = 3.0  # one of two groups may slide onto the other, in a shift of this times τ
LONGEST_SLIDE = 0.8  # or of this, if that is less
USELESS_POWER = 6  # the references are of no use with probability (share of rows unexplained)^this
SOURCE_TAIL = 0.2  # the chance that the mixed sample is unlike the references' sources

# A group without references.
UNSAMPLED_CHANCE = 0.7
UNSAMPLED_DISTANCE = 2.5  # its typical distance from the nearest group, in standard deviations

# Few references.
UNSEEN_ROW = 0.25  # rows like another group's, which a group's references may happen to lack
TAIL_REFERENCES = 10  # about how many references lie in the thinnest tail that a score may rest on
SKEW = 0.5  # how fast a skewed score's variance grows with its residual; exact for a count of 0
NOISE_MARGIN = 1.2  # a direction of t scores counts if its signal exceeds 2√t less this
PART_BIAS = 0.15  # a score learnt on n rows is off by this over n, alike in every batch

# Things that the user declares, or that usually hold, and that may yet be false.
NOT_RANDOM_CHANCE = 0.001  # that a subset called random is not
LONE_SHARE_CHANCE = 0.1  # that a sample of `by` has shares unlike the others'
LONE_DRIFT_CHANCE = 0.02  # that a sample of `by` has drifted on its own
