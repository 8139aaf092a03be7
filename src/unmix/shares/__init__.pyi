from .api import estimate
from .classical import Classical
from .classification import Classification
from .counts.api import from_counts
from .counts.closed_forms import BetaMixture, beta_mixture
from .counts.elicit import beta_prior, truncated_exponential, truncated_normal
from .counts.planning import Plan, plan
from .counts.presampling import Predictive, predictive
from .counts.rates import Validation
from .counts.result import CountsPosterior
from .counts.threshold import ThresholdPlan
from .counts.widths import Design
from .difference import Difference
from .fit import Fit
from .joint import Shares
from .paired import paired_difference
from .result import Estimate
from .structure.regression.results import Coefficients, ForceOfInfection, Predictions

__all__ = [
    "BetaMixture",
    "Classical",
    "Classification",
    "Coefficients",
    "CountsPosterior",
    "Design",
    "Difference",
    "Estimate",
    "Fit",
    "ForceOfInfection",
    "Plan",
    "Predictions",
    "Predictive",
    "Shares",
    "ThresholdPlan",
    "Validation",
    "beta_mixture",
    "beta_prior",
    "estimate",
    "from_counts",
    "paired_difference",
    "plan",
    "predictive",
    "truncated_exponential",
    "truncated_normal",
]
