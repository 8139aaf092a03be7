"""The separation package."""
