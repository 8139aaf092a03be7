"""Estimate how much of each group is in an unlabelled sample, and how sure that is.

Names load on first use, so ``import unmix`` costs almost nothing.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
