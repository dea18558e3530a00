"""Users' files, read and written. Each reader loads its libraries on first use.

A reader infers only what the file establishes. Where a file is ambiguous it raises `InputError`
with the file, the line and the argument that settles the matter. It warns of whatever it leaves
out or reinterprets, and its result has a one-line `summary` of what was read.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
