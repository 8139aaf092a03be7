"""Estimate how much of each group is in an unlabelled sample, and how sure that is.

Names load on first use, so ``import unmix`` costs almost nothing.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Where each public name lives. A name that maps to itself is a subpackage.
_HOMES = {
    "Comparison": "separation",
    "Density": "density",
    "Estimate": "shares",
    "InputError": "_checks",
    "Interval": "posterior",
    "Posterior": "posterior",
    "Sample": "shares",
    "Shares": "shares",
    "Summary": "density",
    "Validation": "shares",
    "beta_prior": "shares",
    "compare": "separation",
    "density": "density",
    "estimate": "shares",
    "from_counts": "shares",
    "integrations": "integrations",
    "kde": "density",
    "kernels": "kernels",
    "plan": "shares",
    "risk": "risk",
    "separation": "separation",
    "set_threads": "_threads",
    "shares": "shares",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unmix' has no attribute {name!r}")
    module = import_module(f"unmix.{_HOMES[name]}")
    globals()[name] = value = module if _HOMES[name] == name else getattr(module, name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
