from . import density, integrations, kernels, risk, separation, shares
from ._checks import InputError
from ._threads import set_threads
from .data.sample import Sample
from .density import Density, Summary, kde
from .posterior import Interval, Posterior
from .separation import Comparison, compare
from .shares import (
    Estimate,
    Shares,
    Validation,
    beta_prior,
    estimate,
    from_counts,
    paired_difference,
    plan,
)

__version__: str
__all__ = [
    "Comparison",
    "Density",
    "Estimate",
    "InputError",
    "Interval",
    "Posterior",
    "Sample",
    "Shares",
    "Summary",
    "Validation",
    "beta_prior",
    "compare",
    "density",
    "estimate",
    "from_counts",
    "integrations",
    "kde",
    "kernels",
    "paired_difference",
    "plan",
    "risk",
    "separation",
    "set_threads",
    "shares",
]
