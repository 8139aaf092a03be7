"""How the shares vary among the mixed rows."""
