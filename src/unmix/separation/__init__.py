"""How well groups can be told apart: overlap, error rates, the Bayes error and its bounds."""

from unmix.separation._auc import AucDifference
from unmix.separation._compare import compare
from unmix.separation._comparison import Comparison
from unmix.separation._l1_law import l1_law
from unmix.separation._pair import Curves
from unmix.separation._pairwise import Comparisons
from unmix.separation._random_share import PriorComparison, RandomShare
from unmix.separation._roc import OperatingPoint, Roc
from unmix.separation._rule import ErrorRates, Region, Rule

__all__ = [
    "AucDifference",
    "Comparison",
    "Comparisons",
    "Curves",
    "ErrorRates",
    "OperatingPoint",
    "PriorComparison",
    "RandomShare",
    "Region",
    "Roc",
    "Rule",
    "compare",
    "l1_law",
]
