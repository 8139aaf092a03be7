"""Estimate how much of each group is in an unlabelled sample, and how sure that is.

Names load on first use, so ``import unmix`` costs almost nothing.
"""

from unmix._lazy import load_on_use

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = load_on_use(
    globals(),
    {
        "_checks": ["InputError"],
        "_threads": ["set_threads"],
        "density": ["Density", "Summary", "density", "kde"],
        "integrations": ["integrations"],
        "kernels": ["kernels"],
        "posterior": ["Interval", "Posterior"],
        "risk": ["risk"],
        "separation": ["Comparison", "compare", "separation"],
        "shares": [
            "Estimate",
            "Sample",
            "Shares",
            "Validation",
            "beta_prior",
            "estimate",
            "from_counts",
            "plan",
            "shares",
        ],
    },
)
