"""A local server that speaks the providers' APIs over a real full-text index."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
