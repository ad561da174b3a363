"""Dynamic pins: `pin_#_key`, `pin_$_3` and `pin_@_attribute` name a part of a pin's value."""

import re
from typing import Any

from block_runtime import UsageError
from block_runtime.plugin import MAX_INDEX

Path = tuple[str | int, ...]
MAX_PARTS = 32
_SEPARATOR = re.compile(r"_([#$@])_")


def base(name: str) -> str:
    """The pin that a name refers to, without any path within it."""
    return _SEPARATOR.split(name, 1)[0]


def split(name: str) -> tuple[str, Path]:
    """The pin, and the keys and indices within it."""
    pin, *rest = _SEPARATOR.split(name)
    if len(rest) > 2 * MAX_PARTS:
        raise UsageError(f"'{name[:80]}…' has over {MAX_PARTS} parts.", "unknown_pin")
    path: list[str | int] = []
    for mark, key in zip(rest[::2], rest[1::2], strict=True):
        if mark == "$" and not (key.isdecimal() and len(key) < 9 and int(key) <= MAX_INDEX):
            raise UsageError(f"'{name}' needs an index from 0 to {MAX_INDEX:,}.", "unknown_pin")
        path.append(int(key) if mark == "$" else key)
    return pin, tuple(path)


def joined(pin: str, path: Path) -> str:
    """The name of the dynamic pin for a path within a pin."""
    return pin + "".join(f"_$_{key}" if isinstance(key, int) else f"_#_{key}" for key in path)


def picked(path: Path, value: Any) -> Any:
    """A part of a value. One that is missing is null."""
    for key in path:
        if isinstance(key, int):
            value = value[key] if isinstance(value, list) and key < len(value) else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def placed(holder: Any, path: Path, value: Any) -> Any:
    """A copy of `holder` with `value` at `path`."""
    if not path:
        return value
    key = path[0]
    if isinstance(key, str):
        fields = holder if isinstance(holder, dict) else {}
        return {**fields, key: placed(fields.get(key), path[1:], value)}
    items = list(holder) if isinstance(holder, list) else []
    items += [None] * (key + 1 - len(items))
    items[key] = placed(items[key], path[1:], value)
    return items
