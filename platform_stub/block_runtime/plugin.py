"""What a plugin may use, beside the names of `block_runtime` itself.

`plugin.pyi` lists the names. Each is imported when it is first used, so that a short run loads
neither the server nor a spreadsheet library.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub("block_runtime", __file__)
