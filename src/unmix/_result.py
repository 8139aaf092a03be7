"""What every result can do: print, plot, show in a notebook and become a data frame."""

from __future__ import annotations

import html
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

from unmix._checks import as_choice

MOST_LINES = 30  # of a table in a summary


class _SealedWhenBuilt(ABCMeta):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        result = super().__call__(*args, **kwargs)
        result.__dict__["_sealed"] = True
        return result


class Result(metaclass=_SealedWhenBuilt):
    """Base of every public result. A subclass gives its summary in words and its main table.

    Once built, a result refuses changes to its public attributes. Private ones may hold caches.
    """

    _sealed = False

    if not TYPE_CHECKING:  # or a type checker would let any attribute be set

        def __setattr__(self, name, value):
            if self._sealed and name[0] != "_":
                self._refuse_change(name)
            object.__setattr__(self, name, value)

        def __delattr__(self, name):
            if name[0] != "_":
                self._refuse_change(name)
            object.__delattr__(self, name)

    def _refuse_change(self, name: str) -> NoReturn:
        raise AttributeError(
            f"{name} cannot be changed, since results are immutable; make the call again with "
            "the value that you want."
        )

    @abstractmethod
    def __str__(self) -> str:
        """Return a short summary in plain words."""

    @abstractmethod
    def table(self) -> dict[str, Any]:
        """Return the main table as equally long columns, by name."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(str(self))}</pre>'

    def to_frame(self, library: str = "polars") -> Any:
        """Return the main table as a data frame.

        Parameters
        ----------
        library : {"polars", "pandas"}
            Whose data frame to build.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([1.0, 2.0, 4.0], bandwidth=1).to_frame().width
        2
        """
        module = import_module(as_choice(library, ("polars", "pandas"), "library"))
        return module.DataFrame(self.table())

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the result and return the Matplotlib axes.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        **options
            Passed to the drawing function; ``kind=`` picks among a result's pictures.

        Examples
        --------
        >>> import unmix
        >>> ax = unmix.kde([1.0, 2.0, 4.0], bandwidth=1).plot()
        """
        # The only call that goes up the layout. It is made by name, so that results do not
        # depend on Matplotlib until somebody asks for a picture.
        return import_module("unmix.report.plots").plot(self, ax, **options)


def printable(label: Any) -> str:
    """Write a user's label so that it cannot move the cursor or recolour a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(label))


def percent(share: float, width: float = 0.01) -> str:
    """Write a share as a percentage, with enough decimals to show an interval `width` wide."""
    decimals = 1
    while decimals < 8 and 0 < width * 100 * 10**decimals < 5:
        decimals += 1
    return f"{100 * share:.{decimals}f}%"


def with_interval(
    value: float, ends: Sequence[float], level: float, write: Callable[[float], str]
) -> str:
    """Write an estimate and its interval, as in '1.0% (95% interval 0.1% to 1.8%)'."""
    return f"{write(value)} ({100 * level:g}% interval {write(ends[0])} to {write(ends[1])})"


def aligned(rows: Sequence[Sequence[str]], omitted: int = 0) -> list[str]:
    """Lay out a head and its first rows as indented columns. More may already be `omitted`."""
    shown, left = rows[: MOST_LINES + 1], max(len(rows) - 1 - MOST_LINES, 0) + omitted
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in shown]
    return lines + [f"  ... and {left:,} more, in the full table."] * (left > 0)
