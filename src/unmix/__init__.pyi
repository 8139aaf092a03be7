from unmix import density, integrations, kernels, risk, separation, shares
from unmix._checks import InputError
from unmix._threads import set_threads
from unmix.density import Density, Summary, kde
from unmix.posterior import Interval, Posterior
from unmix.separation import Comparison, compare
from unmix.shares import (
    Estimate,
    Sample,
    Shares,
    Validation,
    beta_prior,
    estimate,
    from_counts,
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
    "plan",
    "risk",
    "separation",
    "set_threads",
    "shares",
]
