"""Exa's Websets. A search finds a page every `pace` seconds, and an enrichment takes as long."""

from exa_blocks.sandbox.websets import imports, monitors, sets
from exa_blocks.sandbox.websets.rules import websets

__all__ = ["imports", "monitors", "sets", "websets"]
