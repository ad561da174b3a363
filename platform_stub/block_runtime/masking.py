"""Puts a mark wherever one of a run's secret inputs stands in a value, and the secret back."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, takewhile
from typing import Any
from urllib.parse import quote_plus

from block_runtime.json_bytes import dump_json, load_json

_MIN_LONG_SECRET_CHARACTERS = 8
"""A shorter secret is found only as a whole word."""


class SecretMarks:
    """A mark names the input, so a resumed run puts in the secret that it was given anew.

    It holds the run's id too, so that no web page can ask for a secret by spelling its mark.
    """

    def __init__(
        self,
        run_id: str = "",
        names: Sequence[str] = (),
        inputs: Mapping[str, Any] | None = None,
        each: Iterable[object] | None = None,
    ) -> None:
        """`names` are the secret ones among `inputs` and the rows of `each`."""
        self.names = names
        self._secrets: dict[str, Any] = {}
        rows = [("", inputs), *enumerate(each or ())] if names else []
        for row, given in rows:
            for name in names if isinstance(given, Mapping) else ():
                for index, form in enumerate(_forms(_as_json(given, name))):
                    self._secrets[f"<secret {name} {run_id}:{row}:{index}>"] = form
        self._marks = {secret: mark for mark, secret in reversed(self._secrets.items())}
        if self._marks:
            self._compile(run_id)

    def hidden(self, value: Any) -> Any:
        """The value with a mark for each secret."""
        if self._marks and self._in_json.search((data := dump_json(value)).decode()):
            return _changed(load_json(data), self._hide)
        return value

    def revealed(self, value: Any) -> Any:
        """The value with a secret for each mark."""
        return _changed(value, self._reveal) if self._marks else value

    def masked(self, value: Any, mask: str) -> Any:
        """The value with `mask` for each secret, where it is never to be put back."""
        if not self._marks:
            return value
        return _changed(
            load_json(dump_json(self.hidden(value))),
            lambda leaf: self._mark.sub(mask, leaf) if type(leaf) is str else leaf,
        )

    def holds_secret(self, value: Any) -> bool:
        return bool(self._marks) and b"<secret " in dump_json(self.hidden(value))

    def _compile(self, run_id: str) -> None:
        texts = [secret for secret in self._marks if type(secret) is str]
        long = _any_of(text for text in texts if len(text) >= _MIN_LONG_SECRET_CHARACTERS)
        short = _any_of(text for text in texts if len(text) < _MIN_LONG_SECRET_CHARACTERS)
        self._in_text = re.compile(rf"{long}|(?<!\w){short}(?!\w)")
        self._in_json = re.compile(_any_of(_spellings(texts)))
        self._mark = re.compile(rf"<secret [^<>]+ {run_id}:\d*:\d+>")

    def _hide(self, leaf: Any) -> Any:
        if type(leaf) is str:
            return self._in_text.sub(lambda found: self._marks[found[0]], leaf)
        return self._marks.get(leaf, leaf) if type(leaf) in (int, float) else leaf

    def _reveal(self, leaf: Any) -> Any:
        if type(leaf) is not str or leaf in self._secrets:
            return self._secrets.get(leaf, leaf)
        return self._mark.sub(lambda found: str(self._secrets.get(found[0], found[0])), leaf)


def _as_json(given: Any, name: str) -> Any:
    return load_json(dump_json(given.get(name)))


def _forms(value: Any) -> Iterator[Any]:
    """Each text and number in a secret, as it is and as it reads in a text or a URL."""
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _forms(part)
    elif type(value) in (int, float):
        yield from (value, str(value))
    elif type(value) is str and value:
        yield value
        yield from (quote_plus(value, safe, errors="replace") for safe in ("", "/?:@!$'()*,"))


def _any_of(texts: Iterable[str]) -> str:
    """A pattern for the longest of them. It shares their common beginnings, as
    each row of a batch may bring a secret, and a flat list of choices would be slow.
    """
    if not (ordered := sorted(set(texts))):
        return "(?!)"
    ends = zip(ordered[0], ordered[-1], strict=False)
    stem = "".join(letter for letter, _ in takewhile(lambda pair: pair[0] == pair[1], ends))
    rests = groupby((text[len(stem) :] for text in reversed(ordered)), lambda rest: rest[:1])
    branches = [_any_of(alike) if first else "" for first, alike in rests]
    return re.escape(stem) + (f"(?:{'|'.join(branches)})" if len(branches) > 1 else "")


def _spellings(texts: Iterable[str]) -> set[str]:
    return {form[1:-1] for text in texts for form in (dump_json(text).decode(), json.dumps(text))}


def _changed(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {change(key): _changed(part, change) for key, part in value.items()}
    if isinstance(value, list):
        return [_changed(part, change) for part in value]
    return change(value)
