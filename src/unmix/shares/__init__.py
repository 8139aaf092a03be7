"""Posteriors of shares, from counts and from measurements, and the planning of studies.

Names load on first use, so that no task pays for importing another.
"""

from unmix._lazy import load_on_use

__getattr__, __dir__, __all__ = load_on_use(
    globals(),
    {
        "counts.api": ["from_counts"],
        "counts.closed_forms": ["BetaMixture", "beta_mixture"],
        "counts.elicit": ["beta_prior", "truncated_exponential", "truncated_normal"],
        "counts.planning": ["Plan", "plan"],
        "counts.presampling": ["Predictive", "predictive"],
        "counts.rates": ["Validation"],
        "counts.result": ["CountsPosterior"],
        "counts.widths": ["Design"],
        "joint": ["Shares"],
        "measured": [
            "Classical",
            "Classification",
            "Difference",
            "Estimate",
            "Fit",
            "Sample",
            "estimate",
        ],
    },
)
