"""Blocks for web research. Each block class is importable from here, and loads when first used."""

from typing import Any

from lazy_loader import attach_stub

_core_block, __dir__, __all__ = attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name.endswith("Block") and name not in __all__:
        from block_runtime.plugin import plugin_blocks

        for block in plugin_blocks(__name__):
            if block.__name__ == name:
                return block
    return _core_block(name)
