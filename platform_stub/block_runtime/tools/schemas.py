"""Tool schemas that every model takes, and the arguments that models really send for them."""

import ast
import json
from contextlib import suppress
from typing import Any

from block_runtime.block import JsonSchema
from block_runtime.errors import UsageError, suggest
from block_runtime.tables.cells import from_text

_PORTABLE = ("type", "description", "minimum", "maximum", "minItems", "maxItems")


def portable_schema(schema: JsonSchema, *, strict: bool = True) -> JsonSchema:
    """The schema in the subset that OpenAI's strict mode and Gemini share.

    Neither takes an open object or a value of any type, so those are given as JSON text. Strict
    mode wants every property required, so with `strict` an optional one takes null.
    """
    plain = _subset({"type": "object", "properties": {}, **schema}, strict, root=True)
    return {key: value for key, value in plain.items() if key != "description"}


def _subset(schema: JsonSchema, strict: bool, root: bool = False) -> JsonSchema:
    forms = [_single(form, strict, root) for form in _forms(schema)] or [{"type": "string"}]
    plain = forms[0] if len(forms) == 1 else {"anyOf": forms}
    words: list[Any] = [schema.get("description"), plain.get("description")]
    if schema.get("default") not in (None, "", [], {}):
        words.append(f"Default: {json.dumps(schema['default'], ensure_ascii=False)}.")
    description = " ".join(filter(None, words))
    return plain | ({"description": description} if description else {})


def _forms(schema: Any) -> list[JsonSchema]:
    """The alternatives of a schema, each with one type at most, and without null."""
    if not isinstance(schema, dict):
        return [{}]
    if members := schema.get("anyOf") or schema.get("oneOf"):
        return [form for member in members for form in _forms(member)]
    kinds = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    bare = {key: value for key, value in schema.items() if key != "description"}
    return [bare | {"type": kind} for kind in kinds if kind != "null"]


def _single(form: JsonSchema, strict: bool, root: bool) -> JsonSchema:
    plain = {key: form[key] for key in _PORTABLE if form.get(key) is not None}
    choices = [form["const"]] if "const" in form else form.get("enum", [])
    if choices and all(isinstance(choice, str) for choice in choices):
        return plain | {"type": "string", "enum": choices}
    if choices:
        plain["description"] = f"One of {json.dumps(choices, ensure_ascii=False)}."
    elif str(form.get("format")).startswith("date"):
        plain["description"] = "As YYYY-MM-DD."
    if root or form.get("properties"):
        properties = {name: _subset(part, strict) for name, part in form["properties"].items()}
        required = form.get("required", [])
        if strict:
            properties = {n: p if n in required else _nullable(p) for n, p in properties.items()}
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties if strict else required),
            "additionalProperties": False,
        }
    if form.get("type") == "object":
        return {"type": "string", "description": "A JSON object, as text."}
    if form.get("type") == "array":
        return plain | {"items": _subset(form.get("items") or {}, strict)}
    return {"type": "string", **plain}


def _nullable(schema: JsonSchema) -> JsonSchema:
    about = {key: value for key, value in schema.items() if key == "description"}
    form = {key: value for key, value in schema.items() if key != "description"}
    return {"anyOf": [*form.get("anyOf", [form]), {"type": "null"}], **about}


def arguments_for(arguments: dict[str, Any], schema: JsonSchema) -> dict[str, Any]:
    """A tool's arguments, as `understood`. An unknown or missing one is refused."""
    known = schema.get("properties", {})
    values: dict[str, Any] = understood(arguments, schema)
    for name in values.keys() - known.keys():
        raise UsageError(f"There is no argument '{name}'.{suggest(name, known)}", "invalid_input")
    for name in schema.get("required", []):
        if name not in values or (values[name] in (None, []) and "default" in known[name]):
            raise UsageError(f"The argument '{name}' is required.", "invalid_input")
    return values


def understood(value: Any, schema: JsonSchema) -> Any:
    """What a model meant: numbers and lists may come as text, and null or "" for "not set".

    A value that cannot be read stays as it is, for validation to name.
    """
    forms = _forms(schema)
    kinds = {form.get("type") for form in forms}
    if isinstance(value, str):
        with suppress(UsageError):
            value = from_text(value, schema)
        if isinstance(value, str) and value.startswith(("[", "{")) and "string" not in kinds:
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                value = json.loads(json.dumps(ast.literal_eval(value)))  # as Python writes it
    elif type(value) in (int, float) and kinds == {"string"}:
        value = str(value)
    for form in forms:
        if isinstance(value, list) and form.get("type") == "array":
            return [understood(item, form.get("items") or {}) for item in value]
        if isinstance(value, dict) and form.get("properties"):
            required = form.get("required", [])
            return {
                name: understood(item, form["properties"].get(name, {}))
                for name, item in value.items()
                if name in required or not _is_unset(item, form["properties"].get(name))
            }
    return value


def _is_unset(value: Any, schema: JsonSchema | None) -> bool:
    """The word "null" counts too, where it cannot be meant as text."""
    if not isinstance(value, str):
        return value is None
    takes_text = any(f.get("type") in ("string", None) and "enum" not in f for f in _forms(schema))
    choices = [choice for form in _forms(schema) for choice in form.get("enum", [])]
    is_word = value.lower() in ("null", "none") and not takes_text and value not in choices
    return is_word or not (value if takes_text else value.strip())
