"""Small linear systems, for use inside compiled loops."""

from __future__ import annotations

from unmix._checks import Floats
from unmix._compiled import compiled_step


@compiled_step
def solve_in_place(system: Floats) -> None:
    """Solve a small positive definite system whose right-hand sides are its further columns.

    Those columns become the solutions. Only the upper triangle of the square part is read.
    """
    size = len(system)
    for i in range(size):
        for j in range(i + 1, size):
            factor, source, target = system[i, j] / system[i, i], system[i, j:], system[j, j:]
            for k in range(len(target)):
                target[k] -= factor * source[k]
    for i in range(size - 1, -1, -1):
        for k in range(size, system.shape[1]):
            total = system[i, k]
            for j in range(i + 1, size):
                total -= system[i, j] * system[j, k]
            system[i, k] = total / system[i, i]
