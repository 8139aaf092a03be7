"""Shares from measurements: `estimate` and its results."""

from unmix.data.sample import Sample
from unmix.shares.measured.api import estimate
from unmix.shares.measured.derived import Difference
from unmix.shares.measured.fit import Fit
from unmix.shares.measured.result import Estimate
from unmix.shares.measured.rules import Classical, Classification

__all__ = ["Classical", "Classification", "Difference", "Estimate", "Fit", "Sample", "estimate"]
