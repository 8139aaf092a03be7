"""How the groups of the mixed sample may differ from their references."""
