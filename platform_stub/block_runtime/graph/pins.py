"""A node's input pins: where a dotted name leads, and whether the constants will do."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ValidationError

from block_runtime import link_types
from block_runtime.block import JsonSchema, json_schema
from block_runtime.errors import BlockError, UsageError, suggest

MAX_INDEX = 10_000
Sink = tuple[str | int, ...]
"""Where in a node's inputs a value goes: a pin, then the keys and indexes within it."""


def find_pin(schema: JsonSchema, dotted: str) -> tuple[Sink, JsonSchema, bool]:
    """The keys that a dotted pin stands for, its type, and whether it has a default."""
    keys: list[str | int] = []
    has_default = False
    for name in dotted.split("."):
        known = link_types.fields_of(schema)
        spelled = name if name in known or not keys else _declared_name(name, known)
        inner = link_types.within(schema, spelled)
        is_item = link_types.is_list(schema)
        if inner is None or (is_item and not 0 <= int(name) <= MAX_INDEX):
            hint = suggest(name, known)
            if not keys and "Did you mean" not in hint and (record := _open_record_pin(schema)):
                hint = f" Did you mean '{record}.{dotted}'?"
            raise UsageError(f"there is no input '{dotted}'.{hint}", "unknown_pin")
        keys.append(int(name) if is_item else name)
        has_default = spelled in known and not link_types.is_required(schema, spelled)
        schema = inner
    return tuple(keys), schema, has_default


def _open_record_pin(schema: JsonSchema) -> str | None:
    """The pin of a small block that takes values under any names, such as `fields`."""
    pins = schema.get("properties", {})
    records: list[str] = [pin for pin, part in pins.items() if part.get("type") == "object"]
    if records and len(pins) <= 2 and not link_types.fields_of(pins[records[0]]):
        return records[0]
    return None


def _declared_name(name: str, known: list[str]) -> str:
    """The one of `known` that `name` spells in camelCase or snake_case, or else `name`.

    Whether a nested setting really takes the other spelling is left to validation.
    """
    plain = name.replace("_", "").lower()
    return next((field for field in known if field.replace("_", "").lower() == plain), name)


def make_way(constants: dict[str, Any], sink: Sink) -> Any:
    """Make the records and lists in `constants` that lead to `sink`, and give the innermost.

    Those that are there already are replaced by copies, so that the caller may change them.
    """
    target: Any = constants
    for key, inner in pairwise(sink):
        kind = list if isinstance(inner, int) else dict
        held = target[key] if isinstance(key, int) else target.get(key)
        # `text: true` and a link to `text.max_characters` both ask for text.
        held = kind() if held is None or held is True else held
        if not isinstance(held, kind):
            raise UsageError(f"'{key}' is set to a value that has no '{inner}'.", "invalid_input")
        target[key] = held.copy()
        target = target[key]
        if isinstance(inner, int):
            target += [None] * (inner + 1 - len(target))
    return target


def input_problems(
    model: type[BaseModel], known: Mapping[str, Any], linked: Iterable[Sink]
) -> Iterator[tuple[tuple[str | int, ...], str, str]]:
    """The place, code and text of each fault in the `known` inputs.

    A fault is left out if a value that arrives later, at one of the `linked` sinks, may mend it.
    """
    linked = list(linked)
    try:
        model.model_validate(known)
    except ValidationError as error:
        for fault in error.errors(include_url=False):
            place, missing = fault["loc"], fault["type"] == "missing"
            if any(
                sink[: len(place)] == place or (missing and sink[0] == place[0]) for sink in linked
            ):
                continue
            name = ".".join(map(str, place))
            if missing:
                yield place, "missing_input", f"'{name}' needs a value. Set it or link it."
            elif fault["type"] == "extra_forbidden":
                yield (
                    place,
                    "unknown_pin",
                    f"there is no input '{name}'.{_suggest_field(model, place)}",
                )
            else:
                text = fault["msg"].removeprefix("Value error, ").rstrip(".")
                yield place, "invalid_input", f"{name}: {text}." if name else f"{text}."
    except Exception as error:  # a validator of the block's own, which may need the linked values
        if not linked:
            reason = error.message if isinstance(error, BlockError) else f"{error!r}."
            yield (), "invalid_input", f"its block refuses these inputs: {reason}"


def _suggest_field(model: type[BaseModel], place: tuple[str | int, ...]) -> str:
    schema = json_schema(model)
    for name in place[:-1]:
        schema = (
            link_types.within(schema, _declared_name(str(name), link_types.fields_of(schema)))
            or schema
        )
    return suggest(str(place[-1]), link_types.fields_of(schema))
