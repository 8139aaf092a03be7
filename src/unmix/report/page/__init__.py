"""The report: one HTML file that works offline and prints well."""

from unmix.report.page.build import page

__all__ = ["page"]
