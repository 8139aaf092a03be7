"""What every result can do: print, plot, show in a notebook and become a data frame."""

from __future__ import annotations

import html
from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any

from unmix._checks import as_choice


class Result(ABC):
    """Base of every public result. A subclass gives its summary in words and its main table."""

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
