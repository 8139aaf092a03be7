"""Pictures of results. `Result.plot` draws on axes, and `figure_bytes` makes a file."""

from unmix.report.plots.api import FORMATS, figure_bytes, kinds, plot

__all__ = ["FORMATS", "figure_bytes", "kinds", "plot"]
