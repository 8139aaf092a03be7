"""A smooth change of variable that lets one even grid hold long tails and wide gaps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unmix._checks import Floats


class Warp(NamedTuple):
    """``u = image + length * asinh((x - centre) / length)`` about the nearest of some centres.

    Its slope is near 1 within `length` of a centre, and it is a logarithm far from them all.
    """

    centres: Floats
    images: Floats
    length: float

    @classmethod
    def around(cls, candidates: Floats, length: float) -> Warp:
        """Keep each candidate that is far from those kept before it."""
        kept = []
        while candidates.size:
            kept.append(candidates[0])
            candidates = candidates[np.abs(candidates - candidates[0]) > 16 * length]
        centres = np.array(sorted(kept))
        images = np.zeros(centres.size)
        images[1:] = np.cumsum(np.arcsinh((centres[1:] - centres[:-1]) / (2 * length)))
        return cls(centres, 2 * length * images, length)

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        """Return u, and dx/du there."""
        nearest = _nearest(self.centres, x)
        with np.errstate(over="ignore"):
            offset = np.clip((x - self.centres[nearest]) / self.length, -1e300, 1e300)
        return self.images[nearest] + self.length * np.arcsinh(offset), np.hypot(1.0, offset)

    def backward(self, u: Floats) -> Floats:
        """Return x."""
        nearest = _nearest(self.images, u)
        offset = np.sinh((u - self.images[nearest]) / self.length)
        return self.centres[nearest] + self.length * offset


def _nearest(centres: Floats, x: Floats) -> np.ndarray | int:
    return (centres[:-1] / 2 + centres[1:] / 2).searchsorted(x) if centres.size > 1 else 0
