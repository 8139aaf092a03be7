"""Posteriors of shares, from counts and from measurements, and the planning of studies.

Names load on first use, so that no task pays for importing another.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
