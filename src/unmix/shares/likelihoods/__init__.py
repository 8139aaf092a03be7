"""How the mixed rows depend on the shares: by scores, known laws or a labelled subset."""
