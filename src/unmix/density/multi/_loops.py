"""Small compiled functions that the loops of several modules call."""

from __future__ import annotations

from typing import Any

from unmix._checks import Floats
from unmix._compiled import compiled, compiled_step


@compiled
def decay(x: float) -> float:
    """Return exp(-x) for x >= 0, or 0 past 40, in arithmetic that the compiler can vectorise."""
    y = min(x, 40.0) * (-1 / 128)
    value = 1 / 720 + y * (1 / 5040 + y * (1 / 40320 + y * (1 / 362880)))
    value = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * value)))))
    for _ in range(7):
        value *= value
    return value if x < 40 else 0.0


@compiled
def total_of(values: Floats, size: int) -> float:
    """Add the first values in four chains, which run side by side."""
    a = b = c = d = 0.0
    for i in range(size // 4):
        a, b = a + values[4 * i], b + values[4 * i + 1]
        c, d = c + values[4 * i + 2], d + values[4 * i + 3]
    for i in range(size // 4 * 4, size):
        a += values[i]
    return (a + b) + (c + d)


@compiled_step
def count_below(values: Floats, limit: float, low: Any, high: int) -> int:
    """Count the ascending values up to `limit`, knowing that the answer is in [low, high]."""
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] <= limit else (low, middle)
    return low
