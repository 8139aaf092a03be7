"""The catalogue of kernels.

``gaussian``, ``rectangular``, ``triangular``, ``epanechnikov``, ``biweight``, ``silverman`` and
``sinc`` are kernels. `pinsker`, `spline`, `legendre`, `gegenbauer` and `custom` make them. Each is
built on first use.

Examples
--------
>>> from unmix import kernels
>>> kernels.silverman.order, kernels.legendre(4).goes_negative
(3, True)
"""

from __future__ import annotations

import math
from importlib import import_module
from typing import TYPE_CHECKING, Any

from unmix._checks import InputError
from unmix.kernels.base import Kernel
from unmix.kernels.normal import Gaussian

if TYPE_CHECKING:
    from unmix.kernels.bandlimited import pinsker
    from unmix.kernels.functions import custom
    from unmix.kernels.polynomials import gegenbauer, legendre
    from unmix.kernels.splines import spline

NAMES = ("gaussian", "rectangular", "triangular", "epanechnikov", "biweight", "silverman", "sinc")
_FAMILIES = {
    "custom": "functions",
    "gegenbauer": "polynomials",
    "legendre": "polynomials",
    "pinsker": "bandlimited",
    "spline": "splines",
}
__all__ = [
    "Kernel",
    "as_kernel",
    "biweight",
    "custom",
    "epanechnikov",
    "gaussian",
    "gegenbauer",
    "legendre",
    "pinsker",
    "rectangular",
    "silverman",
    "sinc",
    "spline",
    "triangular",
]

gaussian: Kernel = Gaussian()
rectangular: Kernel
triangular: Kernel
epanechnikov: Kernel
biweight: Kernel
silverman: Kernel
sinc: Kernel


def __getattr__(name: str) -> Any:
    if name in _FAMILIES:
        value = getattr(import_module(f"{__name__}.{_FAMILIES[name]}"), name)
    elif name == "sinc":
        value = import_module(f"{__name__}.bandlimited").BandLimited(name, name, math.inf)
    elif name == "silverman":
        value = import_module(f"{__name__}.splines").EvenSpline(name, name, 4)
    elif name in NAMES:
        value = import_module(f"{__name__}.polynomials").named_polynomial(name)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, value)


def __dir__() -> list[str]:
    return __all__


def as_kernel(kernel: Any) -> Kernel:
    """Return the kernel for a name, a kernel, or a function of your own.

    Examples
    --------
    >>> from unmix.kernels import as_kernel
    >>> as_kernel("biweight")
    <biweight kernel>
    """
    if isinstance(kernel, str):
        if kernel in NAMES:
            return globals().get(kernel) or __getattr__(kernel)
    elif isinstance(kernel, Kernel):
        return kernel
    elif callable(kernel) and not str(getattr(kernel, "__module__", "")).startswith(f"{__name__}."):
        return __getattr__("custom")(kernel)
    raise InputError(
        f"kernel must be one of {', '.join(NAMES)}, a member of a family such as "
        f"unmix.kernels.legendre(4), or a function; not {kernel!r}."
    )
