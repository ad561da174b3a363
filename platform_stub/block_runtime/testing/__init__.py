"""Test blocks and graphs for free, with plain functions or with the pytest plugin."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
