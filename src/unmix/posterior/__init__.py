"""One distribution type for every posterior, and summaries of many posteriors at once."""

from unmix.posterior.batch import Summaries, summarise_draws, summarise_grids
from unmix.posterior.distribution import Interval, Posterior

__all__ = ["Interval", "Posterior", "Summaries", "summarise_draws", "summarise_grids"]
