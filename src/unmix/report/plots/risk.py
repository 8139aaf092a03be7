"""Pictures of the error of density estimates, in theory and in simulation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from unmix.report.plots import canvas
from unmix.report.plots.canvas import BLUE, GREY

if TYPE_CHECKING:
    from unmix.risk import Bound, Experiments, PointwiseRisk


def experiments(result: Experiments, ax: Axes) -> str:
    """Draw each kernel's exact and simulated error against the sample size."""
    table = {name: np.asarray(column) for name, column in result.table().items()}
    for index, kernel in enumerate(dict.fromkeys(table["kernel"])):
        n, mise, ise, error = (
            table[key][table["kernel"] == kernel] for key in ("n", "mise", "ise", "ise_se")
        )
        style = canvas.stroke(index)
        ax.plot(n, mise, label=canvas.short(kernel), **style)
        ax.errorbar(n, ise, 2 * error, fmt="o", color=style["color"], markersize=3.5, linewidth=1)
    sizes, first = np.unique(table["n"], return_index=True)
    ax.plot(sizes, table["floor"][first], color=GREY, linewidth=1, label="Floor of any kernel")
    ax.plot([], [], "o", color=GREY, markersize=3.5, label="Simulated")
    ax.set(xscale="log", yscale="log")
    canvas.plain_log(ax.xaxis)
    ax.set_xticks(sizes[:: len(sizes) // 7 + 1])
    canvas.plain_log(ax.yaxis)
    canvas.label_axes(ax, "Rows", "Mean integrated squared error")
    canvas.legend_above(ax, *ax.get_ylim())
    return "Exact errors (lines), and simulated ones with two standard errors (points)."


def bound(result: Bound, ax: Axes) -> str:
    """Draw a bound on the risk, at its best bandwidth, against the sample size."""
    table = result.table()
    name = f"{canvas.short(result.name, 40)}, slope {result.rate:.3g}"
    ax.loglog(table["n"], table["bound"], "o-", color=BLUE, markersize=4, label=name)
    canvas.label_axes(ax, "Rows", "Bound on the risk")
    canvas.legend_above(ax, *ax.get_ylim())
    return "The bound at the bandwidth that makes it least."


def pointwise(result: PointwiseRisk, ax: Axes) -> str:
    """Draw the truth, and the mean and spread of its estimate."""
    order = np.argsort(np.ravel(result.x))
    x, truth, mean, variance = (
        np.ravel(column)[order] for column in (result.x, result.truth, result.mean, result.variance)
    )
    low, high = mean - 2 * np.sqrt(variance), mean + 2 * np.sqrt(variance)
    dot, name = "o" if len(x) < 10 else "", "± 2 standard deviations"
    ax.plot(x, truth, "--", marker=dot, color=canvas.ink(ax), linewidth=1.2, label="Truth")
    ax.plot(x, mean, marker=dot, color=BLUE, linewidth=1.6, label="Mean estimate")
    if dot:
        ax.vlines(x, low, high, color=to_rgba(BLUE, 0.3), linewidth=5, label=name)
    else:
        ax.fill_between(x, low, high, fc=to_rgba(BLUE, 0.2), lw=0, label=name)
    canvas.label_axes(ax, "Value", "Density")
    canvas.legend_above(ax, min(low.min(), 0), 1.04 * max(high.max(), truth.max()) or 1)
    return "The gap between the lines is the bias; the band shows the noise."


def squared_error(result: PointwiseRisk, ax: Axes) -> str:
    """Draw the mean squared error and its two parts."""
    order = np.argsort(np.ravel(result.x))
    parts = {"Total": result.mse, "Squared bias": result.bias**2, "Variance": result.variance}
    for index, (name, part) in enumerate(parts.items()):
        style, dot = canvas.stroke(index), "o" if len(order) < 10 else ""
        ax.plot(np.ravel(result.x)[order], np.ravel(part)[order], marker=dot, label=name, **style)
    canvas.label_axes(ax, "Value", "Mean squared error")
    canvas.legend_above(ax, 0, 1.04 * np.max(result.mse) or 1)
    return "The mean squared error is the squared bias plus the variance."
