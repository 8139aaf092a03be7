"""Shares from the counts of an imperfect test, and what to expect before sampling."""
