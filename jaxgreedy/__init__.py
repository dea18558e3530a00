"""Greedy sensor placement, and greedy MaxCut with its information content.

`__init__.pyi` lists the public names. Each loads on first use, so that the command line can
answer `--help` without starting JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"
