"""The integrations package."""
