"""The risk package."""
