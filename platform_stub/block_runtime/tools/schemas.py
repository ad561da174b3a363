"""Tool schemas that every model takes, and the arguments that models really send for them."""

import ast
import json
from contextlib import suppress
from typing import Any

from block_runtime.block import JsonSchema
from block_runtime.errors import UsageError, suggest
from block_runtime.tables.cells import from_text

_PORTABLE_KEYWORDS = ("type", "description", "minimum", "maximum", "minItems", "maxItems")


def portable_schema(schema: JsonSchema, *, strict: bool = True) -> JsonSchema:
    """The schema in the subset that OpenAI's strict mode and Gemini share.

    Neither takes an open object or a value of any type, so those are given as JSON text. Strict
    mode wants every property required, so with `strict` an optional one takes null.
    """
    plain = _portable({"type": "object", "properties": {}, **schema}, strict, root=True)
    return {key: value for key, value in plain.items() if key != "description"}


def _portable(schema: JsonSchema, strict: bool, root: bool = False) -> JsonSchema:
    alternatives = [
        _portable_alternative(alternative, strict, root) for alternative in _alternatives(schema)
    ] or [{"type": "string"}]
    plain = alternatives[0] if len(alternatives) == 1 else {"anyOf": alternatives}
    words: list[Any] = [schema.get("description"), plain.get("description")]
    if schema.get("default") not in (None, "", [], {}):
        words.append(f"Default: {json.dumps(schema['default'], ensure_ascii=False)}.")
    description = " ".join(filter(None, words))
    return plain | ({"description": description} if description else {})


def _alternatives(schema: Any) -> list[JsonSchema]:
    """The alternatives of a schema, each with one type at most, and without null."""
    if not isinstance(schema, dict):
        return [{}]
    if members := schema.get("anyOf") or schema.get("oneOf"):
        return [alternative for member in members for alternative in _alternatives(member)]
    kinds = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    bare = {key: value for key, value in schema.items() if key != "description"}
    return [bare | {"type": kind} for kind in kinds if kind != "null"]


def _portable_alternative(alternative: JsonSchema, strict: bool, root: bool) -> JsonSchema:
    plain = {
        key: alternative[key] for key in _PORTABLE_KEYWORDS if alternative.get(key) is not None
    }
    choices = [alternative["const"]] if "const" in alternative else alternative.get("enum", [])
    if choices and all(isinstance(choice, str) for choice in choices):
        return plain | {"type": "string", "enum": choices}
    if root or alternative.get("properties"):
        return _closed_object(alternative, strict)
    if alternative.get("type") == "object":
        return {"type": "string", "description": "A JSON object, as text."}
    if hint := _hint(alternative, choices):
        plain["description"] = hint
    if alternative.get("type") == "array":
        return plain | {"items": _portable(alternative.get("items") or {}, strict)}
    return {"type": "string", **plain}


def _hint(alternative: JsonSchema, choices: list[Any]) -> str | None:
    """In words, what the portable subset cannot say: choices that are not text, or a date."""
    if choices:
        return f"One of {json.dumps(choices, ensure_ascii=False)}."
    return "As YYYY-MM-DD." if str(alternative.get("format")).startswith("date") else None


def _closed_object(schema: JsonSchema, strict: bool) -> JsonSchema:
    properties = {name: _portable(part, strict) for name, part in schema["properties"].items()}
    required = schema.get("required", [])
    if strict:
        properties = {n: p if n in required else _nullable(p) for n, p in properties.items()}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties if strict else required),
        "additionalProperties": False,
    }


def _nullable(schema: JsonSchema) -> JsonSchema:
    about = {key: value for key, value in schema.items() if key == "description"}
    alternative = {key: value for key, value in schema.items() if key != "description"}
    return {"anyOf": [*alternative.get("anyOf", [alternative]), {"type": "null"}], **about}


def arguments_for(arguments: dict[str, Any], schema: JsonSchema) -> dict[str, Any]:
    """A tool's arguments, as the model meant them. An unknown or missing one is refused."""
    known = schema.get("properties", {})
    values: dict[str, Any] = _as_meant(arguments, schema)
    if unknown := values.keys() - known.keys():
        name = min(unknown)
        raise UsageError(f"There is no argument '{name}'.{suggest(name, known)}", "invalid_input")
    for name in schema.get("required", []):
        if name not in values or (values[name] in (None, []) and "default" in known[name]):
            raise UsageError(f"The argument '{name}' is required.", "invalid_input")
    return values


def _as_meant(value: Any, schema: JsonSchema) -> Any:
    """What a model meant: numbers and lists may come as text, and null or "" for "not set".

    A value that cannot be read stays as it is, for validation to name.
    """
    alternatives = _alternatives(schema)
    kinds = {alternative.get("type") for alternative in alternatives}
    if isinstance(value, str):
        value = _read_text(value, schema, kinds)
    elif type(value) in (int, float) and kinds == {"string"}:
        value = str(value)
    for alternative in alternatives:
        if isinstance(value, list) and alternative.get("type") == "array":
            return [_as_meant(item, alternative.get("items") or {}) for item in value]
        if isinstance(value, dict) and alternative.get("properties"):
            return _read_fields(value, alternative)
    return value


def _read_text(text: str, schema: JsonSchema, kinds: set[str | None]) -> Any:
    """`text` as a value of `schema`. A list or a record may be spelled as Python prints it."""
    value: Any = text
    with suppress(UsageError):
        value = from_text(text, schema)
    if isinstance(value, str) and value.startswith(("[", "{")) and "string" not in kinds:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            value = json.loads(json.dumps(ast.literal_eval(value)))
    return value


def _read_fields(record: dict[str, Any], schema: JsonSchema) -> dict[str, Any]:
    """Each field as it was meant, without the optional ones that are not set."""
    required, properties = schema.get("required", []), schema["properties"]
    return {
        name: _as_meant(item, properties.get(name, {}))
        for name, item in record.items()
        if name in required or not _is_unset(item, properties.get(name))
    }


def _is_unset(value: Any, schema: JsonSchema | None) -> bool:
    """Whether a model means "not set": by null, empty text, or "null" where no text is taken."""
    if not isinstance(value, str):
        return value is None
    takes_text = any(
        alternative.get("type") in ("string", None) and "enum" not in alternative
        for alternative in _alternatives(schema)
    )
    choices = [
        choice for alternative in _alternatives(schema) for choice in alternative.get("enum", [])
    ]
    is_word = value.lower() in ("null", "none") and not takes_text and value not in choices
    return is_word or not (value if takes_text else value.strip())
