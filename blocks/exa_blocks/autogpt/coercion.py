"""How AutoGPT bends a value to the type of the pin that it reaches."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from block_runtime.plugin import JSON_TYPES, JsonSchema, link_types

Warn = Callable[[str], None]
UNCONVERTED = ("enum", "const", "format", "properties")


def coercer(schema: JsonSchema) -> Callable[[Any, Warn], Any] | None:
    """What makes values fit `schema`, or None if they all stay as they are.

    Records with named fields, choices and dates are never converted.
    """
    options = [(kind, branch) for kind, branch in link_types.branches(schema) if kind != "null"]
    parts = {kind: b.get("items") or b.get("additionalProperties") for kind, b in options}
    inner = {kind: coercer(part) if part else None for kind, part in parts.items()}
    plain = [kind for kind, b in options if b.keys().isdisjoint(UNCONVERTED) and kind]
    if None in inner or not plain:
        return None

    takes_null = "null" in link_types.kinds(schema)

    def coerce(value: Any, warn: Warn) -> Any:
        kind = JSON_TYPES.get(type(value))
        if kind == "null" and takes_null:
            return None
        if kind not in inner:
            kind = "number" if kind == "integer" and "number" in inner else plain[0]
            value = converted(value, kind, warn)
        if part := inner[kind]:
            if kind == "array":
                return [part(item, warn) for item in value]
            return {key: part(item, warn) for key, item in value.items()}
        return value

    return coerce


def converted(value: Any, kind: str, warn: Warn) -> Any:
    """`value` as a JSON type. `warn` is told of a conversion that loses the value."""
    if JSON_TYPES.get(type(value)) == kind:
        return value
    if kind == "string":
        return json.dumps(value)
    if kind == "boolean":
        return value.lower() in ("true", "1") if isinstance(value, str) else bool(value)
    if kind in ("number", "integer"):
        return _number(value, int if kind == "integer" else float, warn)
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(value)
            if JSON_TYPES[type(parsed)] == kind:
                return parsed
            value = parsed if kind == "object" else value
        return [value] if kind == "array" else {"value": value}
    if kind == "array":
        return [list(pair) for pair in value.items()] if isinstance(value, dict) else [value]
    if isinstance(value, list):
        return {str(index): item for index, item in enumerate(value)}
    return {"value": value}


def _number(value: Any, kind: type[int | float], warn: Warn) -> int | float:
    if isinstance(value, list | dict):
        warn("a list or record became its length")
        return kind(len(value))
    try:
        exact = float(value)
        number = kind(exact)
    except (TypeError, ValueError, OverflowError):
        warn("a value that is no number became 0")
        return kind(0)
    if kind is int and number != exact:
        warn("a number lost its fraction")
    return number
