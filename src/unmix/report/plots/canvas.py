"""What all pictures share: colours, literal text, axes and a legend that hides no data."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from datetime import UTC, tzinfo
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import (
    AutoLocator,
    FixedLocator,
    Formatter,
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    MultipleLocator,
    NullFormatter,
)

from unmix._result import printable
from unmix.data.times import TimeAxis

# Okabe and Ito's colours stay distinct with every common kind of colour blindness. The dashes
# keep groups apart in black and white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C8400")
DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (3, 1, 1, 1, 1, 1)))
MARKERS = "osD^vPX"
BLUE, RED = COLOURS[:2]
GREY, PALE = "#6B6B6B", "#D4D4D4"
SMALL = "small"

_TIME_STEPS = (5, 15, 30, 60, 120, 300, 900, 1800, *(3600 * k for k in (1, 2, 4, 6, 12, 24, 48)))

SIZE = (5.6, 3.6)  # inches
OURS = "unmix-figure"  # the id of a figure made here

# Matplotlib's own font has Latin, Greek and Cyrillic; these add other scripts where installed.
_SCRIPTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans Thai", "Noto Sans Devanagari"),
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI", "Arial Unicode MS"),
)


def short(label: Any, most: int = 28) -> str:
    """Write a user's label on one line, dropping its middle if it is long."""
    text = printable(label)
    tail = min(most // 3, 10)
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def writer(low: float, high: float) -> Callable[[float], str]:
    """Return a function that writes numbers to about a thousandth of a range."""
    places = 2 - math.floor(math.log10(high - low)) if high > low else 99
    return (f"{{:,.{max(places, 0)}f}}" if -9 < places < 9 else "{:.6g}").format


@cache
def _installed_scripts() -> list[str]:
    names = font_manager.get_font_names()
    return [name for name in _SCRIPTS if name in names]


def literal() -> dict[str, Any]:
    """Return the properties with which Matplotlib shows text as it is, and never as a formula."""
    family = [*rcParams["font.family"], *_installed_scripts()]
    return {"parse_math": False, "usetex": False, "fontfamily": family}


def ink(ax: Axes) -> Any:
    """Return the colour of the axes' text, which suits their background."""
    return ax.xaxis.label.get_color()


def colour(index: int) -> str:
    """Return a group's colour."""
    return COLOURS[index % len(COLOURS)]


def stroke(index: int, width: float = 1.6) -> dict[str, Any]:
    """Return a group's line."""
    return {"color": colour(index), "linestyle": DASHES[index % len(DASHES)], "linewidth": width}


def label_axes(ax: Axes, x: str, y: str | None) -> None:
    """Name the axes, and drop the frame's idle sides."""
    ax.set_xlabel(short(x, 64), **literal())
    if y is not None:
        ax.set_ylabel(short(y, 44), **literal())
    ax.spines[["top", "right"]].set_visible(False)


def marker_name(xlabel: Any, otherwise: Any = "Value", column: int = 0) -> str:
    """Pick a column's name from `xlabel`, which is None, one name or one a column."""
    names = [] if xlabel is None else [xlabel] if isinstance(xlabel, str) else list(xlabel)
    return str(names[column] if column < len(names) else otherwise)


def name_ticks(axis: Any, labels: Iterable[Any], most: int = 22) -> None:
    """Put users' labels at 0, 1, 2, ..."""
    names = [short(label, most) for label in labels]
    axis.set_ticks(range(len(names)), names, **literal())


class _Percent(Formatter):
    """Percentages with just the decimals that the ticks need."""

    def __init__(self, sign: str) -> None:
        self._sign = sign

    def __call__(self, x: float, pos: Any = None) -> str:
        return self.fix_minus(f"{round(100 * x, 10) + 0:.10g}{self._sign}")


def in_percent(axis: Any, sign: str = "%") -> None:
    """Write an axis of fractions as percentages."""
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axis.set_major_formatter(_Percent(sign))


def plain_log(axis: Any) -> None:
    """Label a logarithmic axis with ordinary numbers, as many as its range has room for."""
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high / low)
    if decades < 0.8:
        axis.set_major_locator(MaxNLocator(5))
    else:
        subs = (1, 2, 5) if decades < 2.6 else (1, 3) if decades < 3.6 else (1,)
        axis.set_major_locator(LogLocator(subs=subs, numticks=8))
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.6g}"))
    axis.set_minor_formatter(NullFormatter())


def date_ticks(axis: Axis, zone: tzinfo | None = None) -> None:
    """Label an axis of Matplotlib's dates."""
    locator = AutoDateLocator(minticks=3, maxticks=7, tz=zone)
    axis.set_major_locator(locator)
    axis.set_major_formatter(ConciseDateFormatter(locator, tz=zone))


def time_ticks(axis: Any, times: TimeAxis | None) -> None:
    """Label an axis, whose range is set, in the terms of the times that its numbers stand for."""
    if times is None:
        return
    low, high = sorted(axis.get_view_interval())
    if times.kind == "date" and date2num(np.datetime64(0, "s")) == 0:
        date_ticks(axis, UTC)
        return
    second = times.span(np.timedelta64(1, "s"), "a second")
    if axis.get_scale() == "linear" and 10 < (high - low) / second < 6 * _TIME_STEPS[-1]:
        step = next(step for step in _TIME_STEPS if 6 * step * second >= high - low)
        axis.set_major_locator(MultipleLocator(step * second))
    axis.set_major_formatter(
        FuncFormatter(lambda x, _: times.text(float(x)).removesuffix(", 0:00:00"))
    )


def own_figure(ax: Axes) -> Figure | None:
    """Return the axes' figure if it was made here, so that a picture may resize it."""
    return ax.get_figure(root=True) if ax.figure.get_gid() == OURS else None


def make_room(ax: Axes, rows: float) -> None:
    """Fit the height of a figure made here to a picture with this many lines."""
    if figure := own_figure(ax):
        figure.set_figheight(min(0.8 + 0.36 * max(rows, 2), 16))


def footnote(ax: Axes, text: str) -> None:
    """Add a remark under the x axis' name."""
    if text:
        ax.annotate(
            text,
            (0.5, 0),
            (0, -3),
            xycoords=ax.xaxis.label,
            textcoords="offset points",
            ha="center",
            va="top",
            fontsize=SMALL,
            color=GREY,
            **literal(),
        )


def legend_above(ax: Axes, low: float, high: float) -> None:
    """Show the y range from `low` to `high`, and the legend in a strip of its own above it.

    The range also keeps whatever an earlier picture drew on these axes.
    """
    if (earlier := ax.spines["left"].get_bounds()) is not None and low < high:
        low, high = min(low, earlier[0]), max(high, earlier[1])
        if ax.get_yscale() == "linear":
            ax.yaxis.set_major_locator(AutoLocator())
    ax.spines["left"].set_bounds(low, high)
    ax.set_ylim(low, high)
    # Artists without a label are called _child0 and so on; a user's label may begin with _ too.
    named: list[Any] = [
        artist
        for artist in (*ax.lines, *ax.collections, *ax.patches)
        if artist.get_label() and not str(artist.get_label()).startswith(("_child", "_nolegend_"))
    ]
    if not named:
        return
    size = font_manager.FontProperties(size=SMALL).get_size_in_points()
    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi / size  # in letters' heights
    if figure := own_figure(ax):  # the layout will move the axes' left side to their labels
        margin = 0.7 * max((len(text.get_text()) for text in ax.get_yticklabels()), default=0)
        width = figure.get_figwidth() * 72 / size - margin - 3.5
    columns = _columns([3.8 + 0.55 * len(artist.get_label()) for artist in named], width + 0.8)
    legend = ax.legend(
        named,
        ["-"] * len(named),
        loc="upper left",
        ncols=columns,
        frameon=False,
        fontsize=SMALL,
        borderaxespad=0,
        borderpad=0.2,
        labelspacing=0.4,
        columnspacing=1.2,
        handlelength=2,
        handletextpad=0.6,
    )
    for text, artist in zip(legend.get_texts(), named, strict=True):
        text.set(text=artist.get_label(), **literal())
    legend.set_in_layout(False)
    strip = min((1.5 * math.ceil(len(named) / columns) + 0.8) / height, 0.6)
    scale = ax.yaxis.get_transform()
    bottom, top = scale.transform(np.array([low, high]))
    if low < high:  # or else the axis holds names, from the top down
        slack, axis = 1e-9 * (high - low), ax.yaxis
        major, minor = axis.get_majorticklocs(), axis.get_minorticklocs()
        axis.set_major_locator(FixedLocator([tick for tick in major if tick <= high + slack]))
        axis.set_minor_locator(FixedLocator([tick for tick in minor if tick <= high]))
    ax.set_ylim(low, scale.inverted().transform([bottom + (top - bottom) / (1 - strip)])[0])
    ax.yaxis.label.set_y((1 - strip) / 2)


def _columns(widths: list[float], room: float) -> int:
    """Return the most columns in which entries of these widths fit side by side."""
    for count in range(len(widths), 1, -1):
        if sum(column.max() for column in np.array_split(widths, count)) <= room:
            return math.ceil(len(widths) / math.ceil(len(widths) / count))  # no more lines
    return 1
