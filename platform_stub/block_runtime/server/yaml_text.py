"""Where the values and comments of a YAML text lie, and how new values are spelled."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString
from yaml import CSafeLoader, YAMLError, events, scan
from yaml import parse as events_of

_COMMENT = re.compile("#.*")
_PARAGRAPHS = re.compile(r"\S.*(\n+ *\S.*)+\n?")


@dataclass(eq=False)
class YamlSpan:
    """The range of characters in which a value is written."""

    start: int
    end: int
    kind: type | None = None
    """`dict` or `list`, if it is written out as one."""
    is_flow: bool = False
    """True if it is a collection between brackets."""
    content_start: int = 0
    """The position after its opening bracket."""
    text: str = ""
    """What a scalar says, without its quotes and escapes."""
    anchor: str | None = None
    alias: str | None = None
    has_anchor_or_alias: bool = False
    """True also if one lies somewhere within it."""
    items: list[tuple[YamlSpan | None, YamlSpan]] = field(default_factory=list)
    """The key and the value of each entry. An item of a list has no key."""


def parse(text: str) -> YamlSpan:
    """The outermost value of a document, which must be valid and not empty."""
    stream = events_of(text, CSafeLoader)
    return _read_span(next(e for e in stream if isinstance(e, events.NodeEvent)), stream, text)


def _read_span(event: Any, stream: Iterator[Any], text: str) -> YamlSpan:
    span = YamlSpan(
        event.start_mark.index, event.end_mark.index, has_anchor_or_alias=bool(event.anchor)
    )
    if isinstance(event, events.AliasEvent):
        span.alias = event.anchor
        return span
    span.anchor = event.anchor
    if isinstance(event, events.ScalarEvent):
        span.text, spelled = event.value, text[span.start : span.end]
        if event.style in ("|", ">"):  # its range takes in the empty lines after it
            keeps_empty_lines = event.value.endswith("\n\n")
            span.end = span.start + len(spelled[:-1] if keeps_empty_lines else spelled.rstrip("\n"))
        return span
    span.kind = dict if isinstance(event, events.MappingStartEvent) else list
    span.is_flow, span.content_start = bool(event.flow_style), span.end
    while not isinstance(event := next(stream), events.CollectionEndEvent):
        key, value = None, _read_span(event, stream, text)
        if span.kind is dict:
            key, value = value, _read_span(next(stream), stream, text)
            if value.start == value.end:  # the parser puts a missing value at the next token
                value.start = value.end = text.find(":", key.end, value.end) + 1 or key.end
        span.items.append((key, value))
        span.has_anchor_or_alias |= value.has_anchor_or_alias
    closing: Any = event.end_mark
    span.end = closing.index if span.is_flow else span.items[-1][1].end
    return span


def find_comments(text: str) -> dict[int, str]:
    """Each comment, by where it starts. Past a fault of syntax, every `#` counts as one."""
    between_tokens, end = [], 0
    token: Any
    with suppress(YAMLError):
        for token in scan(text, CSafeLoader):
            start = token.start_mark.index
            if getattr(token, "style", None) in ("|", ">"):  # its first line may end in one
                start = text.find("\n", start)
            if token.end_mark.index > token.start_mark.index:
                between_tokens.append((end, start))
                end = token.end_mark.index
    found = (
        match
        for stretch in [*between_tokens, (end, len(text))]
        for match in _COMMENT.finditer(text, *stretch)
    )
    return {match.start(): match[0].rstrip() for match in found}


def flow_yaml(value: Any) -> str:
    """A value on one line, in a form that is valid both in a block and between brackets."""
    return _dump(_styled({"k": value}, flow=True)).removeprefix("{k: ").removesuffix("}\n")


def block_yaml(data: dict[str, Any] | list[Any]) -> str:
    """A mapping or a list, with a line or more for each entry."""
    styled = _styled(data, flow=False)
    styled.fa.set_block_style()
    return _dump(styled)


def _dump(styled: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1 << 30
    yaml.dump(styled, text)
    return text.getvalue()


def _styled(value: Any, flow: bool) -> Any:
    """`value` marked for the YAML writer: short lists on one line, and paragraphs after a `|`."""
    styled: CommentedMap | CommentedSeq
    if isinstance(value, dict):
        styled = CommentedMap(
            (_quoted_if_needed(key), _styled(item, flow)) for key, item in value.items()
        )
    elif isinstance(value, list):
        flow = flow or (len(repr(value)) < 60 and not any(isinstance(v, dict) for v in value))
        styled = CommentedSeq(_styled(item, flow) for item in value)
    elif not isinstance(value, str):
        return value
    elif not flow and _PARAGRAPHS.fullmatch(value) and value.replace("\n", "").isprintable():
        return LiteralScalarString(value)
    else:
        return _quoted_if_needed(value)
    if flow:
        styled.fa.set_flow_style()
    return styled


def _quoted_if_needed(text: str) -> str:
    """Odd text gets double quotes, as the library's other styles do not always read back."""
    is_plain = text[:1].isalnum() and text.isprintable() and ":?" not in f"{text}?"
    return text if is_plain else DoubleQuotedScalarString(text)
