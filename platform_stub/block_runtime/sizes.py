"""How large a value is once it is written out, where a part that it holds twice counts twice.

In memory such a part is shared, so a few steps that each double a value can make one that no
machine can write out. Measuring visits each shared part once.
"""

from __future__ import annotations

from typing import Any, TypeVar

from block_runtime.context import Context
from block_runtime.errors import BlockError

MAX_VALUE_BYTES = 4 << 30
MAX_MULTIPLIED_BYTES = 16 << 20
"""For a value that is multiplied: it repeats a part that repeats a part, and so on."""
MIN_MULTIPLIED_LEVELS = 4
MAX_DEPTH = 200
MIN_LONG_ITEMS = 256
MAX_KEPT_LISTS = 16
COLLECTION_BYTES, ENTRY_BYTES = 200, 32
"""About what a list or a record takes in memory, and what each of its entries adds."""

T = TypeVar("T")
_Size = tuple[int, int, int]
"""Bytes, depth, and the most levels, one within another, at which a list or record comes again."""
_COLLECTIONS: frozenset[type] = frozenset([list, dict])
_MAX_SMALL_CHARACTERS = 1 << 20


class ValueLimits:
    """One serves a run. A long list that many rows share is measured once."""

    def __init__(self) -> None:
        self._long: dict[int, tuple[Any, _Size]] = {}
        """The long lists and records of late by their identity, the latest last."""

    def check(self, value: Any) -> None:
        """Raises `BlockError` if it is too large."""
        if type(value) not in _COLLECTIONS:
            return
        size, depth, repeats = self._measure_part(value, {})
        if repeats >= MIN_MULTIPLIED_LEVELS and size > MAX_MULTIPLIED_BYTES:
            fault = f"holds copies of copies, to over {MAX_MULTIPLIED_BYTES >> 20} MiB"
        elif size > MAX_VALUE_BYTES:
            fault = f"comes to over {MAX_VALUE_BYTES >> 30} GiB"
        elif depth > MAX_DEPTH:
            fault = f"is nested over {MAX_DEPTH} deep"
        else:
            return
        message = f"The value {fault}. Link only the fields that you need, and each of them once."
        raise BlockError(message, "value_too_large")

    def size_and_depth(self, value: list[Any] | dict[str, Any]) -> tuple[int, int]:
        return self._measure(value, {})[:2]

    def _measure(self, collection: Any, met: dict[int, _Size]) -> _Size:
        size = COLLECTION_BYTES + ENTRY_BYTES * len(collection)
        depth = repeats = 0
        for part in collection.values() if type(collection) is dict else collection:
            if (kind := type(part)) is str:
                size += len(part)
            elif kind in _COLLECTIONS and part:
                inner_size, inner_depth, inner_repeats = self._measure_part(part, met)
                size += inner_size
                depth = inner_depth if inner_depth > depth else depth
                repeats = inner_repeats if inner_repeats > repeats else repeats
        return size, depth + 1, repeats

    def _measure_part(self, part: Any, met: dict[int, _Size]) -> _Size:
        if found := met.get(identity := id(part)):
            return found[0], found[1], found[2] + 1
        if len(part) < MIN_LONG_ITEMS:
            found = self._measure(part, met)
        else:
            kept = self._long.pop(identity, None) or (part, self._measure(part, met))
            self._long[identity], found = kept, kept[1]
            if len(self._long) > MAX_KEPT_LISTS:
                del self._long[next(iter(self._long))]
        met[identity] = found
        return found


def within_limits(value: T, ctx: Context) -> T:
    """For a block that passes values on, as its links can bring it one value many times over."""
    if type(value) in _COLLECTIONS and not _is_small(value):
        ctx.run_state(ValueLimits).check(value)
    return value


def _is_small(collection: Any) -> bool:
    """Whether it is short and flat, with no long text, and so needs no measuring."""
    if len(collection) >= MIN_LONG_ITEMS:
        return False
    for part in collection.values() if type(collection) is dict else collection:
        kind = type(part)
        if kind in _COLLECTIONS or (kind is str and len(part) > _MAX_SMALL_CHARACTERS):
            return False
    return True
