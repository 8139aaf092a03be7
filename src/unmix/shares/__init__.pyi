from unmix.shares.counts.api import from_counts
from unmix.shares.counts.closed_forms import BetaMixture, beta_mixture
from unmix.shares.counts.elicit import beta_prior, truncated_exponential, truncated_normal
from unmix.shares.counts.planning import Plan, plan
from unmix.shares.counts.presampling import Predictive, predictive
from unmix.shares.counts.rates import Validation
from unmix.shares.counts.result import CountsPosterior
from unmix.shares.counts.widths import Design
from unmix.shares.joint import Shares
from unmix.shares.measured import (
    Classical,
    Classification,
    Difference,
    Estimate,
    Fit,
    Sample,
    estimate,
)

__all__ = [
    "BetaMixture",
    "Classical",
    "Classification",
    "CountsPosterior",
    "Design",
    "Difference",
    "Estimate",
    "Fit",
    "Plan",
    "Predictive",
    "Sample",
    "Shares",
    "Validation",
    "beta_mixture",
    "beta_prior",
    "estimate",
    "from_counts",
    "plan",
    "predictive",
    "truncated_exponential",
    "truncated_normal",
]
