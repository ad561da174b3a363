"""Spreadsheets in and out: a file of rows as a run's inputs, and its results as a file."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
