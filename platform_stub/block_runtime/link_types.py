"""Reads JSON Schemas as the types of links: what lies within one, and whether two fit."""

from collections.abc import Iterator
from typing import Any

from block_runtime.block import JsonSchema
from block_runtime.schemas import JSON_TYPES

_WORDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a record",
}


def branches(schema: JsonSchema) -> Iterator[tuple[str | None, JsonSchema]]:
    """Each kind of value that a schema allows, with its details. None stands for any."""
    if not isinstance(schema, dict):
        yield None, {}
    elif options := schema.get("anyOf") or schema.get("oneOf"):
        for option in options:
            yield from branches(option)
    elif named := schema.get("type"):
        yield from ((kind, schema) for kind in ([named] if isinstance(named, str) else named))
    elif "enum" in schema:
        yield from ((JSON_TYPES[type(value)], schema) for value in schema["enum"])
    else:
        yield None, schema


def kinds(schema: JsonSchema) -> set[str | None]:
    return {kind for kind, _ in branches(schema)}


def is_list(schema: JsonSchema) -> bool:
    return kinds(schema) - {"null"} == {"array"}


def within(schema: JsonSchema, name: str) -> JsonSchema | None:
    """The type of a field or an index, or None if there can be none such."""
    found: list[JsonSchema] = []
    for kind, branch in branches(schema):
        if name in branch.get("properties", ()):
            found.append(branch["properties"][name])
        elif kind == "array" and is_index(name):
            found.append(branch.get("items", {}))
        elif kind in (None, "object"):
            others = branch.get("additionalProperties", "properties" not in branch)
            if others is not False:
                found.append(others)
    found = [part if isinstance(part, dict) else {} for part in found]
    if not found:
        return None
    return found[0] if len(found) == 1 else {"anyOf": found}


def item_of(schema: JsonSchema) -> JsonSchema:
    """The type of a list's items, or of one value that stands for a list."""
    return (within(schema, "0") or {}) if "array" in kinds(schema) else schema


def type_of(constant: Any) -> JsonSchema:
    """The type of a constant, as far as the names of its fields."""
    if isinstance(constant, dict):
        return {"type": "object", "properties": {name: {} for name in constant}}
    return {"type": JSON_TYPES[type(constant)]}


def fields_of(schema: JsonSchema) -> list[str]:
    return [name for _, branch in branches(schema) for name in branch.get("properties", ())]


def is_required(schema: JsonSchema, name: str) -> bool:
    return any(name in branch.get("required", ()) for _, branch in branches(schema))


def fits(source: JsonSchema, sink: JsonSchema, *, wrap: bool = True) -> bool:
    """Whether `sink` could take some value of `source`. A source of null alone fits anything.

    With `wrap`, a single value also fits a list of such values.
    """
    given = [(kind, branch) for kind, branch in branches(source) if kind != "null"]
    if not given or (wrap and is_list(sink) and fits(source, item_of(sink), wrap=False)):
        return True
    return any(
        None in (kind, taken)
        or {kind, taken} == {"integer", "number"}
        or (kind == taken != "array")
        or (kind == taken and fits(have.get("items", {}), want.get("items", {}), wrap=False))
        for kind, have in given
        for taken, want in branches(sink)
    )


def in_words(schema: JsonSchema) -> str:
    """The type as a message names it, such as "text or a number"."""
    words = [
        f"a list (each item {in_words(branch['items'])})"
        if kind == "array" and branch.get("items")
        else _WORDS.get(kind or "", "any value")
        for kind, branch in branches(schema)
        if kind != "null"
    ]
    return " or ".join(dict.fromkeys(words)) or "null"


def is_index(name: str) -> bool:
    return name.removeprefix("-").isdecimal()
