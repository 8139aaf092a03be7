"""The options of `kde`, checked."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from unmix._checks import InputError, as_choice
from unmix.density.scales import SCALES
from unmix.kernels import Kernel, as_kernel, gaussian


class Request(NamedTuple):
    """How to smooth. `bandwidth`, `bounds` and `scale` are checked once the columns are known."""

    kernel: Kernel
    bandwidth: Any
    bounds: Any
    periodic: bool | None
    adaptive: bool
    scale: Any
    chain: bool

    @classmethod
    def of(
        cls,
        kernel: Any,
        bandwidth: Any,
        bounds: Any,
        periodic: Any,
        adaptive: Any,
        scale: Any,
        chain: Any,
    ) -> Request:
        """Fill in the defaults: the estimate is adaptive unless a kernel or bandwidth is given."""
        if adaptive is None:
            adaptive = kernel is None and bandwidth is None
        kernel = gaussian if kernel is None else as_kernel(kernel)
        if as_flag(adaptive, "adaptive") and kernel is not gaussian:
            raise InputError(
                f"adaptive needs the Gaussian kernel, not {kernel.name}; drop one of them."
            )
        return cls(
            kernel,
            "auto" if bandwidth is None else bandwidth,
            bounds,
            None if periodic is None else as_flag(periodic, "periodic"),
            bool(adaptive),
            scale,
            as_flag(chain, "chain"),
        )

    def scales(self, columns: int) -> list[str | None]:
        """Return the name of each column's scale, or None where it is to be chosen."""
        given = list(self.scale) if isinstance(self.scale, list | tuple) else [self.scale] * columns
        if len(given) != columns:
            raise InputError(f"scale must be one name, or one for each of {columns} columns.")
        return [None if name is None else as_choice(name, SCALES, "scale") for name in given]


def as_flag(value: Any, name: str) -> bool:
    """Return True or False, refusing anything that merely counts as one."""
    if value is not True and value is not False and not isinstance(value, np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
