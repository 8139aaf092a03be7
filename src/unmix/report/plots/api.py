"""Choose a result's picture, check its options, and draw it on axes or into a file."""

from __future__ import annotations

import inspect
import io
import re
import threading
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unmix._checks import InputError, as_choice, as_level
from unmix.report.plots import canvas
from unmix.report.plots.catalogue import Drawable, pictures

# Without a date, the same result gives the same file.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "svg": {"Date": None, "Creator": None, "Type": None},
    "pdf": {"CreationDate": None},
}
FORMATS = tuple(_METADATA)
_FIGURE: dict[str, Any] = {"layout": "constrained", "gid": canvas.OURS}
_DOTS_PER_INCH = 300
_RANDOM_ID = re.compile(rb'(?:(?<= id=")|(?<=url\(#)|(?<=href="#))\w*[0-9a-f]{10}(?=[")])')
# Matplotlib's parser of formulas, which sets the powers on log axes, is not safe under threads.
_DRAWING = threading.Lock()


def kinds(result: Drawable) -> tuple[str, ...]:
    """Return the names of a result's pictures, the default first.

    Examples
    --------
    >>> import unmix
    >>> kinds(unmix.compare([0, 0, 0, 1], [0, 1, 1, 1]))
    ('overlap', 'bounds', 'roc')
    """
    return tuple(pictures(result))


def _prepare(
    result: Drawable, kind: str | None, level: float | None, xlabel: Any, options: dict[str, Any]
) -> tuple[Callable[[Axes], str], bool]:
    """Return a function that draws on axes, and whether its picture names a measured column."""
    available = pictures(result)
    kind = next(iter(available)) if kind is None else as_choice(kind, available, "kind")
    picture = available[kind]
    taken = list(inspect.signature(picture).parameters)[2:]
    common = {
        "level": getattr(result, "level", 0.95) if level is None else as_level(level),
        "xlabel": xlabel,
    }
    for name in options:
        if name not in taken:
            allowed = ", ".join(dict.fromkeys(["kind", *common, *taken]))
            raise InputError(f"The {kind} picture has no option {name}; it takes {allowed}.")
    options = options | {name: value for name, value in common.items() if name in taken}
    return lambda ax: picture(result, ax, **options), "xlabel" in taken


def plot(
    result: Drawable,
    ax: Axes | None = None,
    *,
    kind: str | None = None,
    level: float | None = None,
    xlabel: Any = None,
    **options: Any,
) -> Axes:
    """Draw a result, as ``result.plot()`` does, and return the axes.

    Parameters
    ----------
    result : Result
        Anything that unmix returns.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new pyplot figure, which ``plt.show()`` and notebooks show.
    kind : str, optional
        One of `kinds`; by default, the first.
    level : float, optional
        The level of intervals and bands. By default the result's own, or else 0.95.
    xlabel : str or sequence of str, optional
        The name of the x axis, or one name for each measured column.
    **options
        Those of the picture, such as ``group``, ``marker`` or ``log``.

    Examples
    --------
    >>> import unmix
    >>> from matplotlib.figure import Figure
    >>> plot(unmix.from_counts(7, 10), Figure().subplots()).get_xlabel()
    'Share'
    """
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(
            f"ax must be one Matplotlib Axes, not a {type(ax).__name__}; "
            "choose a picture with kind=."
        )
    draw, named = _prepare(result, kind, level, xlabel, options)
    if ax is None:
        from matplotlib import pyplot

        figure, ax = pyplot.subplots(figsize=canvas.SIZE, **_FIGURE)
        try:
            draw(ax)
        except InputError:
            pyplot.close(figure)
            raise
    else:
        draw(ax)
    if isinstance(xlabel, str) and not named:
        canvas.label_axes(ax, xlabel, None)
    return ax


def figure_bytes(
    result: Drawable,
    format: str,
    *,
    kind: str | None = None,
    level: float | None = None,
    xlabel: Any = None,
    **options: Any,
) -> bytes:
    """Return a result's picture as the contents of a file, without using pyplot.

    `format` is "png", "svg" or "pdf". The other arguments are those of `plot`, except that `xlabel`
    is used only by pictures that show a measured column.

    Examples
    --------
    >>> import unmix
    >>> figure_bytes(unmix.from_counts(7, 10), "pdf")[:4]
    b'%PDF'
    """
    return render(result, format, canvas.SIZE, kind=kind, level=level, xlabel=xlabel, **options)[0]


def render(
    result: Drawable,
    format: str,
    size: tuple[float, float],
    /,
    *,
    kind: str | None = None,
    level: float | None = None,
    xlabel: Any = None,
    **options: Any,
) -> tuple[bytes, str]:
    """Return what `figure_bytes` does at a size in inches, and the picture's caption."""
    metadata = _METADATA[as_choice(format, FORMATS, "format")]
    draw = _prepare(result, kind, level, xlabel, options)[0]
    file = io.BytesIO()
    with _DRAWING:
        figure = Figure(size, **_FIGURE)
        caption = draw(figure.add_subplot())
        figure.savefig(file, format=format, dpi=_DOTS_PER_INCH, metadata=metadata)
    return (_numbered(file.getvalue()) if format == "svg" else file.getvalue()), caption


def _numbered(svg: bytes) -> bytes:
    """Replace Matplotlib's random ids by a count; its own switch for that is a global setting."""
    seen: dict[bytes, bytes] = {}
    return _RANDOM_ID.sub(lambda found: seen.setdefault(found[0], b"u%d" % len(seen)), svg)
