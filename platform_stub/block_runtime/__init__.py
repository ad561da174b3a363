"""A small, fast runtime for graphs of typed blocks. It knows no search provider.

`__init__.pyi` lists its names. Each is imported when it is first used.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
