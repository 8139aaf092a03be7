"""What SciPy, KDEpy and statsmodels mean by their bandwidths."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from unmix._checks import Floats, InputError, as_choice, as_positive
from unmix.density.bandwidth.plugin import chain, fixed_point
from unmix.density.bandwidth.points import NORMAL_IQR, NORMAL_REFERENCE, Points, spread_of
from unmix.density.bandwidth.spectrum import damped
from unmix.kernels import Kernel

_NAMES = {
    "scipy": ("scott", "silverman"),
    "kdepy": ("scott", "silverman", "isj"),
    "statsmodels": ("scott", "silverman", "normal_reference"),
}


@dataclass(frozen=True)
class Like:
    """A bandwidth as another library reads it. Make one with `like`."""

    library: str
    value: float | str

    def __str__(self) -> str:
        return f"like({self.library!r}, {self.value!r})"

    @property
    def reads_data(self) -> bool:
        """Whether the meaning depends on the spread of the data."""
        return self.library == "scipy" or isinstance(self.value, str)

    @property
    def reads_points(self) -> bool:
        """Whether it needs every distinct value with its mass, and not just the column."""
        return self.library == "scipy" or self.value == "isj"

    def bandwidth(self, points: Points, kernel: Kernel) -> float:
        """Return the h that gives the other library's estimate."""
        if self.library == "statsmodels" and not isinstance(self.value, str):
            return self.value
        if not 0 < kernel.variance < math.inf:
            raise InputError(
                f"bandwidth like {self.library}'s needs a kernel of positive, finite variance, and "
                f"the {kernel.name} kernel's is {kernel.variance:g}; use 'auto', 'cv' or a number."
            )
        if self.library == "statsmodels":
            factors = {
                "scott": 1.059,
                "silverman": 0.9,
                "normal_reference": NORMAL_REFERENCE * kernel.scale,
            }
            x = self._column(points)
            spread = min(x.std(ddof=1), _between(x, 25) / 1.349 or math.inf)
            return float(factors[str(self.value)] * spread * x.size**-0.2)
        deviation = self._scipy(points) if self.library == "scipy" else self._kdepy(points)
        return deviation / math.sqrt(kernel.variance)

    def _scipy(self, points: Points) -> float:
        factor = self.value
        if isinstance(factor, str):
            factor = (1.0 if factor == "scott" else NORMAL_REFERENCE) * points.noise**0.2
        return factor * spread_of(points).deviation

    def _kdepy(self, points: Points) -> float:
        if not isinstance(self.value, str):
            return self.value
        if self.value == "isj":
            return _kdepy_isj(points)
        x = self._column(points)
        spread = min(x.std(ddof=1), _between(x, 25) / NORMAL_IQR)
        if self.value == "silverman":
            spread = NORMAL_REFERENCE * (spread or _between(x, 1) / 4.6526957480816815)
        if not spread:
            raise InputError(
                f"KDEpy's {self.value} rule is not defined when most rows are equal; use 'auto'."
            )
        return float(spread * x.size**-0.2)

    def _column(self, points: Points) -> Floats:
        """Return the rows without their weights, which both libraries' rules ignore."""
        if points.rows is None:
            raise InputError(
                f"bandwidth like {self.library}'s {self.value!r} needs the rows, which a Summary "
                "does not keep; use 'scott', 'silverman' or 'auto'."
            )
        x, _, counts = points.rows
        if counts is not None and counts.sum() > 1e8:
            raise InputError(
                f"counts sum to over 1e8 rows, too many to repeat for {self.library}'s rule; use "
                "'scott', 'silverman' or 'auto'."
            )
        return x if counts is None else np.repeat(x, counts.astype(np.intp))


def like(library: str, bandwidth: float | str) -> Like:
    """Ask for the bandwidth that another library means by a number or by the name of a rule.

    The rules keep that library's weaknesses with ties, outliers and weights.

    Parameters
    ----------
    library : {"scipy", "kdepy", "statsmodels"}
        For `scipy.stats.gaussian_kde` a number is the kernel's standard deviation as a multiple of
        the data's. For KDEpy it is the kernel's standard deviation. For statsmodels'
        `KDEUnivariate` it is h, as in unmix.
    bandwidth : float or str
        A number, "scott" or "silverman"; for KDEpy also "ISJ", and for statsmodels
        "normal_reference".

    Returns
    -------
    Like
        To pass as the `bandwidth` of `unmix.kde`.

    Examples
    --------
    >>> import unmix
    >>> from unmix.density import like
    >>> round(unmix.kde([0.0, 2.0, 4.0], bandwidth=like("scipy", 0.3)).bandwidth, 9)
    0.6
    """
    library = as_choice(library.lower() if isinstance(library, str) else library, _NAMES, "library")
    if isinstance(bandwidth, str):
        return Like(library, as_choice(bandwidth.lower(), _NAMES[library], f"{library}'s rule"))
    return Like(library, as_positive(bandwidth, "bandwidth"))


def _between(x: Floats, percent: float) -> float:
    """Return the distance between two opposite percentiles, as `numpy.percentile` has them."""
    # NumPy selects one value several times faster than the four that np.percentile asks for.
    x, ends = x.copy(), []
    for share in (percent / 100, 1 - percent / 100):
        place, part = divmod(share * (x.size - 1), 1)
        x.partition(int(place))
        under = x[int(place)]
        ends.append(under + part * (x[int(place) + 1 :].min() - under) if part else under)
    return float(ends[1] - ends[0])


def _kdepy_isj(points: Points) -> float:
    """Solve on KDEpy's 1,024 nodes, and scale by the range of the data as it does."""
    from scipy.fft import dct

    span = float(points.values[-1] - points.values[0])
    margin = max(span / 2, 6.0)
    place = (points.values - points.values[0] + margin) * (1023 / (span + 2 * margin))
    node = place.astype(np.intp)
    upper = points.mass * (place - node)
    grid = np.bincount(node, points.mass - upper, 1024) + np.bincount(node + 1, upper, 1024)[:1024]
    power = dct(grid) ** 2 / 2

    def roughness(order: int, time: float) -> float:
        return max(damped(power, math.pi, order, time), 1e-200)

    h = fixed_point(chain(roughness, 1 / points.values.size), 1e-7, 1.0)
    if h is None:
        raise InputError("KDEpy's ISJ rule has no solution for these data; use 'isj' or 'auto'.")
    return h * span
