"""How far a kernel estimate falls from a known density: exactly, in bounds, and by simulation."""

from unmix.risk.asymptotic import (
    amise,
    best_amise,
    pseudo_estimator,
    superefficient_bandwidth,
    superefficient_estimator,
)
from unmix.risk.bounds import Bound, fourier_bound, holder_bound, nikolski_bound, sobolev_bound
from unmix.risk.empirical import empirical_characteristic
from unmix.risk.exact import Optimum, best_bandwidth, mise, oracle_filter, oracle_mise, roughness
from unmix.risk.local import PointwiseRisk, pointwise
from unmix.risk.mixtures import NormalMixture, marron_wand
from unmix.risk.simulation import Experiments, experiments, ise

__all__ = [
    "Bound",
    "Experiments",
    "NormalMixture",
    "Optimum",
    "PointwiseRisk",
    "amise",
    "best_amise",
    "best_bandwidth",
    "empirical_characteristic",
    "experiments",
    "fourier_bound",
    "holder_bound",
    "ise",
    "marron_wand",
    "mise",
    "nikolski_bound",
    "oracle_filter",
    "oracle_mise",
    "pointwise",
    "pseudo_estimator",
    "roughness",
    "sobolev_bound",
    "superefficient_bandwidth",
    "superefficient_estimator",
]
