"""Whether "1.234" and "1,234" have decimals or thousands, as their own column shows."""

from __future__ import annotations

from collections import Counter

import numpy as np
import polars as pl

from unmix._checks import Floats
from unmix.tables.grid import BadRow
from unmix.tables.spelling import WITH_COMMA, WITH_POINT, quoted

_OTHER = {".": ",", ",": "."}
# Cells that are outnumbered by more than this may be slips of the hand, and prove nothing.
_ODDS = 20
# After so many cells with one decimal mark, the rest are converted in bulk.
_ENOUGH = 50


class DecimalMark:
    """What the cells of one column of one file have shown.

    A cell such as "2,5" is a *proof* of its mark, and a *firm* one if it has a run of three digits
    where "1,234" has, as "0,987" and "1.234,5" do. A cell such as "1,234" is *open*. Whole numbers
    of three digits, or *hundreds*, are what stands beside open cells that hold thousands.

    Parameters
    ----------
    given : str or None
        The mark that the user has named.
    commas_about : bool
        Whether the file has semicolons or, in any column, decimal commas. It then takes a proof
        to read "1.234" as a program would.
    """

    def __init__(self, given: str | None = None, commas_about: bool = False) -> None:
        self._given, self._commas_about = given, commas_about
        self._seen = Counter[tuple[str, str]]()
        self._hundreds = 0
        # How the open cells of each mark have been read so far.
        self._taken: dict[str, bool] = {}

    def is_decimal(self, mark: str) -> bool | None:
        """Tell whether a mark in an open cell parts decimals. None means that it is in doubt."""
        if self._given:
            return mark == self._given
        seen, other = self._seen, _OTHER[mark]
        open_, own, against = seen["open", mark], seen["proof", mark], seen["proof", other]
        if own and (seen["firm", mark] or _ODDS * own >= open_):
            outweighed = own < _ODDS * against or own < min(open_, self._hundreds)
            return None if outweighed else True
        if against and not own:
            # Beside "1.5", "1,234" is likelier a change of keyboard than a thousand times more.
            large = _ODDS * seen["large", other] >= max(open_, 1)
            return False if seen["grouped", other] or large else None
        return (
            True if mark == "." and not (against or self._hundreds or self._commas_about) else None
        )

    def settled(self) -> str | None:
        """Return the decimal mark, once there is no need to look at each cell."""
        for mark in _OTHER:
            enough = self._given or self._seen["open", mark] + self._seen["proof", mark] >= _ENOUGH
            if enough and self.is_decimal(mark):
                self._taken[mark] = True
                return mark
        return None

    def observe(self, cells: pl.Series) -> pl.DataFrame:
        """Count what some cells show. Return which of them are numbers with a point or a comma."""
        cell = pl.col("cell").str
        fits = pl.DataFrame({"cell": cells}).with_columns(
            cell.contains(WITH_POINT).alias("."), cell.contains(WITH_COMMA).alias(",")
        )
        for mark, other in _OTHER.items():
            # An exponent may mark a number that a workbook stored, which says nothing about text.
            proof = pl.col(mark) & ~pl.col(other) & ~cell.contains(r"[0-9]{17}e")
            kinds = {
                "open": pl.col(mark) & pl.col(other) & cell.contains(mark, literal=True),
                "proof": proof,
                "firm": proof & cell.contains(r"[., ][0-9]{3}(?:[^0-9]|$)"),
                "large": proof & cell.contains(r"^[-+]?[0-9]{3}"),
                "grouped": proof & cell.contains(other, literal=True),
            }
            counts = fits.select(**kinds).sum().row(0, named=True)
            self._seen.update({(kind, mark): count or 0 for kind, count in counts.items()})
        self._hundreds += int(cells.str.contains(r"^[-+]?[1-9][0-9]{2}$").sum())
        return fits

    def observe_values(self, values: Floats, whole: bool) -> None:
        """Count the hundreds among numbers that were converted in bulk, as `whole` or not."""
        if self._given or self._seen["proof", "."] or self._seen["proof", ","] >= _ENOUGH:
            return
        places = np.flatnonzero((values >= 100) & (values < 1000))
        round_ = places[values[places] % 1 == 0]
        # Among decimals, one in a thousand is whole by chance.
        if whole or 2 * len(round_) > len(places) + _ODDS:
            self._hundreds += len(round_)
            if len(round_):
                self._require_unchanged(round_[0], f"{values[round_[0]]:g}")

    def with_comma(self, cells: pl.Series) -> pl.Series:
        """Observe cells, and return which have a decimal comma. Refuse one that is in doubt."""
        fits = self.observe(cells)
        point, comma = fits["."], fits[","]
        result = comma & ~point
        for mark in _OTHER:
            open_ = point & comma & cells.str.contains(mark, literal=True)
            if open_.any():
                if (decimal := self.is_decimal(mark)) is None:
                    index, name = open_.arg_true()[0], "point" if mark == "." else "comma"
                    problem = (
                        f"the {name} in {quoted(cells[index])} could mark decimals or thousands."
                    )
                    raise BadRow(index, f"{problem} Pass --decimal point or --decimal comma.")
                self._taken.setdefault(mark, decimal)
                result |= open_ & (decimal == (mark == ","))
        if (marked := (point | comma).arg_true()).len():
            self._require_unchanged(marked[0], cells[marked[0]])
        return result

    def _require_unchanged(self, index: int, cell: str) -> None:
        if any(
            self.is_decimal(m) != was and self._seen["open", m] for m, was in self._taken.items()
        ):
            raise BadRow(
                index,
                f"from {quoted(cell)} on, the cells cast doubt on the decimal mark of those above. "
                "Pass --decimal point or --decimal comma.",
            )
