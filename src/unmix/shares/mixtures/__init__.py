"""Shares when some groups, or all, have no references."""
