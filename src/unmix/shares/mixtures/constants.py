"""The constants of the models without references that were chosen and not derived.

docs/without-references.md gives their reasons. `benchmarks/refit_mixtures.py` shows what the
interval score does when each is changed, on shapes that the published figures do not use.
"""

# A group's shape: the log odds of its distribution function rise linearly in each tail.
TAIL_SLOPE = 2.4  # the median slope; 2.9 at both ends is close to normal, and 1.55 is logistic
TAIL_LOG_SD = 0.65
POWER_SD = 0.5  # of the Box-Cox power, about what the marker's range suggests

# The allowance for shapes that are outside that family.
MOST_ROWS = 2000.0  # no sample says more about the shapes than this many rows of the family would
ODDS_SD = 0.4  # the log odds between two groups are off by this much, alike in every row

# No references: distances between neighbours, in standard deviations, and their spreads.
LEAST_GAP = 0.6
GAP = 2.8  # the median of what is added to that
GAP_LOG_SD = 0.6
SPREAD_LOG_SD = 0.5  # of the ratio of two groups' spreads
# Four groups or more are first taken for a series, as age classes are.
GAP_TREND = -0.33  # the change in the log of a gap from one to the next: growth slows
GAP_TREND_SD = 0.2
# The median sd of log gaps about that trend, and of log ratios of spreads.
IRREGULARITY = 0.1
IRREGULARITY_LOG_SD = 0.8
SERIES_TAILS = 0.75  # a series' tails vary this much of TAIL_LOG_SD
SHARE_STEP = 1.5  # the sd of the log ratio of neighbours' shares

# Some references.
NEAR = 1.2  # a group is unlikely to lie within this many sd of one that has references
FAR = 4.0  # and likely to lie within this many, or else among the rows
UNSAMPLED_SPREAD_LOG_SD = 0.6
BEND = 0.25  # drift of size τ skews a group by this times τ
SHOULDER = 0.5  # and moves this times τ² of its rows halfway to the group without references
SECOND_PEAK = 0.1  # a shoulder of this size is as likely to be that group's as to be drift
CELL_DRIFT = 0.1  # in cells, it changes frequencies as a sample of 1 / (this τ²) rows would
# Between these overlaps a share passes from being identified to being only a lower bound.
BOUND_OVERLAPS = (0.45, 0.9)
HIDDEN = 2.0  # the mean rise in the log odds of a share that is only a bound

# A group of no assumed shape: the log ratios of its frequencies to the references' average.
CATEGORY_SPREAD = 2.6  # their median sd over categories
NOVELTY_TREND = 2.7  # over cells of a score, their median rise a standard deviation of novelty
SCORE_SPREAD = 0.7  # and their median sd about that line
CELL_LOG_SD = 0.65  # of each of these three
