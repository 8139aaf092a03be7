"""The name by which cli/answers.py still imports `Contents`."""

from unmix.tables.contents import Contents as Dataset

__all__ = ["Dataset"]
