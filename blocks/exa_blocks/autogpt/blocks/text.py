"""Templates, patterns and tags."""

import json
import re
from collections.abc import Mapping
from copy import deepcopy
from itertools import islice
from typing import Any

from block_runtime import BlockError
from block_runtime.plugin import ENTRY_BYTES
from exa_blocks.autogpt.blocks.utility import PinValues, utility
from exa_blocks.autogpt.value_limits import check_collection_bytes, check_text_length

MAX_MATCHES = 1000
MAX_MATCH_SECONDS = 5
MAX_TAG_DEPTH = 64
_TAG = re.compile(r"<(/?)([^<>]*)>")

_MAY_CHANGE = re.compile(r"[(|]|\{%")
"""A call, a filter or a statement can change a value, which other rows may share."""


def fill_template(template: str, values: Mapping[str, Any], escape: bool = False) -> str:
    """Fill a template as AutoGPT does: in plain Jinja, but with `value | format(pattern)`."""
    from block_runtime.plugin import PlainJinja, render_template

    own = deepcopy(values) if _MAY_CHANGE.search(template) else values
    return render_template(template, own, PlainJinja(escape, (("format", _format),)))


def _format(value: Any, pattern: str = "") -> Any:
    if re.search(r"\d{5}", pattern):
        raise ValueError("the pattern of `format` is too wide")
    return pattern % float(value) if pattern else value


@utility("db7d8f02-2f44-4c55-ab7a-eae0941f0c30", "output")
def fill_text_template(values: dict[str, Any], format: str, escape_html: bool = False) -> PinValues:
    """Fill a Jinja template. A name that is not among the values gives no text."""
    yield "output", fill_template(format, values, escape_html)


@utility("e30a4d42-7b7d-4e6a-b36e-1f9b8e3b7d85", "output")
def combine_texts(input: list[str], delimiter: str = "") -> PinValues:
    """Join texts."""
    check_text_length(sum(map(len, input)) + len(delimiter) * (len(input) - 1))
    yield "output", delimiter.join(input)


@utility("d5ea33c8-a575-477a-b42f-2fe3be5055ec", "texts")
def split_text(text: str, delimiter: str, strip: bool = True) -> PinValues:
    """Cut a text at each delimiter."""
    if text and not delimiter:
        raise BlockError("The delimiter is empty. Give one.", "invalid_input")
    check_collection_bytes(text.count(delimiter) * ENTRY_BYTES)
    parts = text.split(delimiter) if text else []
    yield "texts", [part.strip() for part in parts] if strip else parts


@utility("7e7c87ab-3469-4bcc-9abe-67705091b713", "output")
def replace_text(text: str, old: str, new: str) -> PinValues:
    """Replace each `old` with `new`."""
    check_text_length(len(text) + text.count(old) * (len(new) - len(old)))
    yield "output", text.replace(old, new)


def _matches(pattern: str, text: Any, case_sensitive: bool, dot_all: bool, limit: int) -> list[Any]:
    import regex

    flags = (0 if case_sensitive else regex.IGNORECASE) | (regex.DOTALL if dot_all else 0)
    try:
        return list(
            islice(regex.finditer(pattern, _as_text(text), flags, timeout=MAX_MATCH_SECONDS), limit)
        )
    except regex.error as error:
        raise BlockError(f"The pattern is not valid: {error}.", "invalid_pattern") from None
    except TimeoutError:
        message = f"The pattern took over {MAX_MATCH_SECONDS} s. Simplify it."
        raise BlockError(message, "timeout") from None


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@utility("3060088f-6ed9-4928-9ba7-9c92823a7ccd", "positive negative")
def match_text_pattern(
    text: Any, match: str, data: Any, case_sensitive: bool = True, dot_all: bool = True
) -> PinValues:
    """Send `data`, or else the text, to one branch by whether a pattern is found."""
    found = _matches(match, text, case_sensitive, dot_all, 1)
    yield "positive" if found else "negative", data or text


@utility("3146e4fe-2cdd-4f29-bd12-0c9d5bb4deb0", "positive* negative matched_results matched_count")
def extract_text(
    text: Any,
    pattern: str,
    group: int = 0,
    case_sensitive: bool = True,
    dot_all: bool = True,
    find_all: bool = False,
) -> PinValues:
    """Give a group of a pattern's first match, or of each."""
    try:
        found = _matches(pattern, text, case_sensitive, dot_all, MAX_MATCHES if find_all else 1)
    except BlockError as error:
        if error.code != "invalid_pattern":
            raise
        found = []
    found = [match for match in found if 0 <= group <= match.re.groups]
    check_collection_bytes(sum(match.end(group) - match.start(group) for match in found))
    parts = [part for match in found if (part := match[group]) is not None]
    yield from (("positive", part) for part in parts)
    if not parts:
        yield "negative", text
    yield "matched_results", parts
    yield "matched_count", len(parts)


@utility("286380af-9529-4b55-8be0-1d7c854abdb5", "parsed_xml")
def parse_tags(input_xml: str) -> PinValues:
    """Read loose tags, as a language model writes them, into a dictionary."""
    check_collection_bytes(input_xml.count("<") * 3 * ENTRY_BYTES)  # as `_TAG` splits it
    before, *parts = _TAG.split(re.sub(r"(?s)<!--.*?(?:-->|$)", "", input_xml).strip())
    open_tags: list[tuple[str, list[tuple[str, Any]]]] = [("", [])]
    text, outside = "", before
    for closes, tag, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        name = tag.strip().lower().replace(" ", "_")
        if not closes and len(open_tags) <= MAX_TAG_DEPTH:
            open_tags.append((name, []))
        elif closes and name == open_tags[-1][0] and len(open_tags) > 1:
            children = open_tags.pop()[1]
            open_tags[-1][1].append((name, _tag_contents(children) if children else text.strip()))
        else:
            raise BlockError(f"The tag <{closes}{tag[:80]}> is out of place.", "invalid_input")
        text, outside = after, outside + (after if len(open_tags) == 1 else "")
    if len(open_tags) > 1 or len(open_tags[0][1]) != 1 or outside.strip():
        raise BlockError("The text must be one closed tag with all within it.", "invalid_input")
    yield "parsed_xml", dict(open_tags[0][1])


def _tag_contents(children: list[tuple[str, Any]]) -> Any:
    """The tags within a tag as a dictionary, or as a list of them if a name is repeated."""
    named = dict(children)
    return named if len(named) == len(children) else [dict([child]) for child in children]
