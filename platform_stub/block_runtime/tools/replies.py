"""Fits data into a reply of limited size, and keeps the rest for the agent to read on."""

import json
import re
import secrets
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from block_runtime.errors import UsageError
from block_runtime.text import word_end
from block_runtime.tools.untrusted import defused, wrap_untrusted

DEFAULT_REPLY_CHARACTERS = 8000
MIN_REPLY_CHARACTERS = 1000
MIN_TEXT_CHARACTERS = 160  # rather than cut texts below this, lists lose their last items
_CUT_NOTE_CHARACTERS = 50  # about what it takes to say that a text was cut
MAX_KEPT_CHARACTERS = 50_000_000
_URL = re.compile(r"https?://\S{1,2000}")


class WebText(str):
    """Text that is wrapped as untrusted, once it has been cut."""


class SpareText(WebText):
    """Web text that is cut first: it gets only the room that the rest of the reply leaves."""


def compact_json(data: Any) -> str:
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace").decode()  # half a surrogate pair is valid only in JSON


class Replies:
    """Makes replies of at most `size` characters of JSON.

    Texts are all cut at the same length, so that short ones stay whole. URLs are never cut. A
    reply's `cut` has the path of each cut, which is also the cursor for `read_on`.
    """

    def __init__(self, size: int = DEFAULT_REPLY_CHARACTERS) -> None:
        if size < MIN_REPLY_CHARACTERS:
            raise UsageError(f"A reply needs a size of at least {MIN_REPLY_CHARACTERS} characters.")
        self.size = size
        self._kept: dict[str, tuple[Any, int]] = {}

    def fitted(self, data: dict[str, Any], footer: dict[str, Any]) -> str:
        """`data` cut to size, followed by the whole of a short `footer`."""
        name = secrets.token_hex(3)
        reply = self._fit(data, name, 0, footer)
        if reply is None:  # too many keys, or too deep: page through it as text
            data = {"json": compact_json(data)}
            reply = self._fit(data, name, 0, footer)
        assert reply
        if f'"{name}/' in reply:
            self._keep(name, data)
        return reply

    def read_on(self, cursor: str, footer: dict[str, Any]) -> str:
        """A reply with what was left out at `cursor`."""
        path, _, start = cursor.strip().partition("@")
        name, *keys = path.split("/")
        try:
            value = self._kept[name][0]
            for key in keys:
                value = value[int(key) if isinstance(value, list) else unquote(key)]
            offset = int(start or 0)
            if offset < 0 or not isinstance(value, str | list):
                raise ValueError
        except (LookupError, ValueError, TypeError):
            message = "That cursor is unknown or has expired. Copy a key of `cut` from a reply."
            raise UsageError(message, "invalid_cursor") from None
        reply = self._fit(value, path, offset, footer)
        return reply or self.fitted({"json": compact_json(value[offset:])}, footer)

    def _keep(self, name: str, data: Any) -> None:
        self._kept[name] = data, len(compact_json(data))
        total = sum(size for _, size in self._kept.values())
        for oldest in list(self._kept)[:-1]:
            if total <= MAX_KEPT_CHARACTERS:
                break
            total -= self._kept.pop(oldest)[1]

    def _fit(self, value: Any, path: str, offset: int, footer: dict[str, Any]) -> str | None:
        """The fullest reply with `value` from `offset` on, or None if not even one item fits.

        Room goes first to more items, then to inner items, longer texts and last to spare texts.
        """

        def render(items: int, inner: int, length: int, spare: int) -> str:
            cutter = _ReplyCutter(items, inner, length, spare)
            shown = cutter.cut(value, path, offset)
            body = shown if isinstance(shown, dict) else {"more": shown}
            return compact_json(body | ({"cut": cutter.cuts} if cutter.cuts else {}) | footer)

        def greatest(least: int, reply: Callable[[int], str]) -> int:
            """The greatest limit from `least` up at which the reply fits, else one below it."""
            for most in (min(size, least + 16), min(size, least + 512), size):  # cheap tries first
                if len(reply(most)) > size:
                    tries = range(least, most)
                    return least - 1 + bisect_left(tries, True, key=lambda n: len(reply(n)) > size)
                least = most
            return size

        size = self.size
        items = greatest(1, lambda n: render(n, 1, MIN_TEXT_CHARACTERS, 0))
        if not items:
            return None
        inner = greatest(1, lambda n: render(items, n, MIN_TEXT_CHARACTERS, 0))
        length = greatest(MIN_TEXT_CHARACTERS, lambda n: render(items, inner, n, 0))
        spare = greatest(0, lambda n: render(items, inner, length, n))
        return render(items, inner, length, spare)


@dataclass
class _ReplyCutter:
    """Copies a value within four limits, and notes where it cut."""

    items: int
    """The most items of an outermost list."""
    inner: int
    """The most items of a list within a list, such as a result's highlights."""
    length: int
    """The most characters of a text."""
    spare: int
    """The most characters of a `SpareText`."""
    cuts: dict[str, str] = field(default_factory=dict)
    """How much is left out at each cursor."""

    def cut(self, value: Any, path: str, start: int = 0, nested: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                defused(key): self.cut(
                    item, f"{path}/{quote(key, safe='', errors='replace')}", nested=nested
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            end = self._end(value, path, start + (self.inner if nested else self.items), "items")
            return [self.cut(value[n], f"{path}/{n}", nested=True) for n in range(start, end)]
        if not isinstance(value, str):
            return value
        room = self.spare if isinstance(value, SpareText) else self.length
        if len(value) - start <= room + _CUT_NOTE_CHARACTERS or _URL.fullmatch(value):
            text = value[start:]
        else:
            end = self._end(value, path, word_end(value, start, room), "characters")
            text = f"{value[start:end]}…" if end > start else ""
        return wrap_untrusted(text) if isinstance(value, WebText) else defused(text)

    def _end(self, value: str | list[Any], path: str, end: int, unit: str) -> int:
        """Where `value` ends in the reply. If that is before its own end, the cut is noted."""
        if end < len(value):
            self.cuts[f"{path}@{end}"] = f"{len(value) - end} more {unit}"
        return min(end, len(value))
