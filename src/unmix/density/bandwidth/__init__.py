"""Rules that choose a bandwidth from the data."""

from unmix.density.bandwidth.choice import RULES, Choice, choose
from unmix.density.bandwidth.crossvalidation import CrossValidation, cross_validate
from unmix.density.bandwidth.peers import Like, like
from unmix.density.bandwidth.points import Points
from unmix.density.bandwidth.ties import Atom

__all__ = [
    "RULES",
    "Atom",
    "Choice",
    "CrossValidation",
    "Like",
    "Points",
    "choose",
    "cross_validate",
    "like",
]
