"""A block's inputs as a command's flags, derived from its schema."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import click

from block_runtime import UsageError

if TYPE_CHECKING:
    from block_runtime.plugin import JsonSchema

_SHORT = {"--number-of-results": ["-n"]}
_METAVARS = {"integer": "N", "number": "N", "object": "JSON"}
_SEPARATOR = "__"


class BlockCommand(click.Command):
    """Its first parameter is one of the block's inputs, and it gets a flag for each other.

    The block is loaded only once the command is used, so that the list of commands is quick.
    """

    def __init__(self, *args: Any, block: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self._block = block

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        argument, *options = super().get_params(ctx)
        return [argument, *self._block_flags, *options]

    @cached_property
    def _block_flags(self) -> list[click.Parameter]:
        """`contents.text.max_characters` is `--text.max-characters`."""
        from block_runtime.plugin import find_block, json_schema

        pins = json_schema(find_block(self._block).Input)["properties"]
        others = [pin for pin in pins if pin != self.params[0].name]
        return [flag for pin in others for flag in _flags([pin], pins[pin])]


def flag_values(given: Mapping[str, Any]) -> dict[str, Any]:
    """The block's inputs, from what Click gives for a `BlockCommand`."""
    inputs: dict[str, Any] = {}
    for name, value in sorted(given.items()):
        if value is None or value == ():
            continue
        *outer, last = name.split(_SEPARATOR)
        place = inputs
        for key in outer:
            if place.get(key) is False:
                raise UsageError(f"--no-{key} cannot go with a --{key}.… flag. Drop one.")
            if not isinstance(place.get(key), dict):
                place[key] = {}
            place = place[key]
        place[last] = list(value) if isinstance(value, tuple) else value
    return inputs


def _flags(path: list[str], schema: JsonSchema) -> Iterator[click.Option]:
    forms = {form.get("type"): form for form in schema.get("anyOf", [schema])}
    flag = "--" + ".".join(path).removeprefix("contents.").replace("_", "-")
    name, about = _SEPARATOR.join(path), schema.get("description", "")
    if schema.get("default"):
        about += f" Default: {str(schema['default']).lower()}."
    inner = forms.get("object", {}).get("properties", {})
    if "boolean" in forms:
        negative = f"/--no-{flag[2:]}" if schema.get("default") is not False else ""
        yield click.Option([flag + negative, name], is_flag=True, default=None, help=about)
    elif "array" in forms:
        yield click.Option([flag, name], multiple=True, help=f"{about} Repeatable.")
    elif not inner:
        if choices := forms.get("string", {}).get("enum"):
            about += f" One of: {', '.join(choices)}."
        kind, form = next(iter(forms.items()))
        yield click.Option(
            [*_SHORT.get(flag, []), flag, name],
            callback=partial(_read, schema),
            metavar="DATE" if "format" in form else _METAVARS.get(kind),
            help=about,
        )
    for key, part in inner.items():
        yield from _flags([*path, key], part)


def _read(schema: JsonSchema, ctx: click.Context, flag: click.Parameter, text: str | None) -> Any:
    """A value, read as `-i` and a spreadsheet's cells are."""
    if text is None:
        return None
    from block_runtime.plugin import from_text

    try:
        return from_text(text, schema)
    except UsageError as error:
        raise click.BadParameter(error.message) from None
