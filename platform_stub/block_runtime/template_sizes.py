"""The sizes of the lists and records in one rendering of a template."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

from jinja2.utils import Namespace

from block_runtime.sizes import COLLECTION_BYTES, ENTRY_BYTES

_COLLECTIONS = frozenset(
    [list, tuple, set, dict, Namespace, type({}.keys()), type({}.values()), type({}.items())]
)


class Size(NamedTuple):
    """A part that a value holds twice counts twice."""

    characters: int
    """The least that it has as text."""
    bytes: int
    """About what it would take in memory, if it shared nothing."""


class TemplateSizes:
    """Measures each list or record once. It holds on to them, as it knows them by identity."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, Size]] = {}

    def of(self, value: Any) -> Size:
        if known := self._known.get(id(value)):
            return known[1]
        parts = _parts(value)
        characters, memory = len(parts), COLLECTION_BYTES + ENTRY_BYTES * len(parts)
        for part in parts:
            if isinstance(part, str):
                characters += len(part)
                memory += len(part)
            elif is_collection(part):
                inner = self.of(part)
                characters += inner.characters
                memory += inner.bytes
        self._known[id(value)] = value, (size := Size(characters, memory))
        return size

    def note_sum(self, total: Any, left: Any, right: Any) -> None:
        """A loop may add to one list again and again. That takes no walk, and keeps no old list."""
        first, second = self.of(left), self.of(right)
        size = Size(first.characters + second.characters, first.bytes + second.bytes)
        self.forget(left)
        self._known[id(total)] = total, size

    def forget(self, value: Any) -> None:
        self._known.pop(id(value), None)


def is_collection(value: Any) -> bool:
    return type(value) in _COLLECTIONS or isinstance(value, tuple)  # `groupby` gives named tuples


def _parts(value: Any) -> Collection[Any]:
    if type(value) is Namespace:
        value = value._Namespace__attrs
    parts: Collection[Any] = [*value, *value.values()] if type(value) is dict else value
    return parts
