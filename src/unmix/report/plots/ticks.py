"""Ticks whose labels do not run into each other."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Locator

_GAP = 0.5  # between labels, in letters' heights


class _Spaced(Locator):
    """Keeps every second or third of another locator's ticks, if their labels need the room.

    Matplotlib allows each label three letters' heights, whatever its length. The choice is made
    when drawing, since only then has the layout settled the width of the axes.
    """

    def __init__(self, base: Locator) -> None:
        self._base = base

    def __call__(self) -> Any:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        every, slack = np.asarray(self._base()), 1e-9 * (high - low)
        every = every[(every >= low - slack) & (every <= high + slack)]
        font = axis.get_major_ticks(1)[0].label1.get_fontproperties()
        pixels = axis.axes.get_xaxis_transform().transform(np.column_stack([every, 0 * every]))
        places = pixels[:, 0] * 72 / axis.figure.dpi
        texts = axis.get_major_formatter().format_ticks(every)
        widths = np.array(
            [text_to_path.get_text_width_height_descent(text, font, False)[0] for text in texts]
        )
        widths += _GAP * font.get_size_in_points()
        # An odds ratio of 1 on a logarithmic axis, and otherwise 0, keeps its tick.
        anchor = np.abs(every - (axis.get_scale() == "log")).argmin() if len(every) else 0
        for step in range(1, len(every)):
            kept = slice(anchor % step, None, step)
            if (2 * np.abs(np.diff(places[kept])) >= widths[kept][1:] + widths[kept][:-1]).all():
                return every[kept]
        return every[anchor : anchor + 1]


def space(ax: Axes) -> None:
    """Thin the ticks of the x axis wherever their labels would collide."""
    if not isinstance(base := ax.xaxis.get_major_locator(), _Spaced):
        ax.xaxis.set_major_locator(_Spaced(base))
