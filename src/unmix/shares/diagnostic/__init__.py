"""Shares from yes-or-no tests, with published rates or with none."""
