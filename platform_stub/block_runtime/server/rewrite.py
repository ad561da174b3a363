"""Brings a YAML file in line with new data, changing only what must change and losing no comment.

A round trip through a YAML library would respace the whole file, and put a new key below the
comment that introduces the next one.
"""

from __future__ import annotations

import json
import re
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from textwrap import indent
from typing import Any

from block_runtime.errors import GraphError, UsageError
from block_runtime.graph.files import GraphFile
from block_runtime.server.yaml_text import Part, block, comments, inline, parse

LEFT_OVER = "# Comments on parts that were removed or rewritten:"
_MERGE = "<<"
_UNKNOWN = object()


def rewritten(text: str, data: dict[str, Any]) -> str:
    """`text` with its layout, reading as `data`. A comment that lost its place goes to the end."""
    text = text.removesuffix("\n") + "\n"
    said = comments(text)
    with suppress(GraphError):
        if isinstance(old := _read(text), dict):
            draft = _with_all(said, _Editor(text, said).document(old, data))
            if same(_read(draft), data):
                return draft
    draft = _with_all(said, block(data))
    if not same(_read(draft), data):
        raise UsageError("This graph cannot be written as YAML. Save it as .json.", "invalid_graph")
    return draft


def _with_all(said: dict[int, str], draft: str) -> str:
    if not said:
        return draft
    kept, lost = Counter(comments(draft).values()), []
    for comment in said.values():
        kept[comment] -= 1
        if kept[comment] < 0:
            lost.append(f"{comment}\n")
    heading = f"\n{LEFT_OVER}\n" if lost and LEFT_OVER not in said.values() else ""
    if heading and draft.endswith("\n\n"):
        heading = heading[1:]
    return draft + heading + "".join(lost)


def same(old: Any, new: Any) -> bool:
    """Equal, in order too, but for what a browser does to numbers and to keys that are numbers."""
    if isinstance(old, dict) and isinstance(new, dict):
        old = _keyed(old)
        ordered = [[key for key in keys if not key.isdecimal()] for keys in (old, new)]
        return (
            old.keys() == new.keys()
            and ordered[0] == ordered[1]
            and all(same(old[key], new[key]) for key in new)
        )
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(same, old, new))
    if {type(old), type(new)} <= {int, float}:
        return bool(old == new) or Decimal(repr(float(str(old)))) == Decimal(repr(new))
    return type(old) is type(new) and bool(old == new)


@dataclass(eq=False)
class _Entry:
    """A key with its value, or an item of a list."""

    key: Part | None
    value: Part
    start: int
    end: int = 0
    """In a block, behind its last line and the comments indented under it."""
    above: str = ""
    """The comments and empty lines before it."""
    after: str = ""
    """Between brackets, the rest of its line if it is the last there, without the comma."""
    old: Any = _UNKNOWN


_Plan = list[tuple[str | None, Any, _Entry | None]]
"""Each key to write, with its value and the entry that it takes the place of."""


class _Editor:
    """It works through the file in its new order, so it knows what each anchor means by then."""

    def __init__(self, text: str, said: dict[int, str]) -> None:
        self.text, self.said = text, said
        self.bare = re.sub("#.*", lambda m: self._blanked(m.start(), m[0]), text)
        """The text with spaces for its comments."""
        self.anchors: dict[str | None, Any] = {}

    def document(self, old: dict[str, Any], new: dict[str, Any]) -> str:
        root, text = parse(self.text), self.text
        if root.flow:
            return text[: root.start] + self._inline(root, old, new) + text[root.end :]
        entries = self._entries(root, old)
        top = self._line_start(entries[0].start)
        return text[:top] + self._block(entries, top, len(text), old, new)

    def _block(self, entries: list[_Entry], top: int, end: int, old: Any, new: Any) -> str:
        margin = " " * (entries[0].start - self._line_start(entries[0].start))
        under = re.compile(rf".*\n(\n*{margin} +#.*\n)*")
        for entry in entries:
            entry.above = self.text[top : self._line_start(entry.start)]
            match = under.match(self.text, entry.value.end, end)
            top = entry.end = match.end() if match else end
        parts = []
        for key, value, found in self._plan(entries, old, new):
            if found:
                parts.append(found.above + self._lines(found, key, value, margin))
            else:
                parts.append(indent(block([value] if key is None else {key: value}), margin))
        return "".join(parts) + self.text[top:end]

    def _lines(self, entry: _Entry, key: str | None, new: Any, margin: str) -> str:
        part, text, old = entry.value, self.text, entry.old
        behind = entry.key.end if entry.key else entry.start + 1
        head = margin + self._key(entry, key, "-")
        if self._stands(part, old, new):
            return head + text[behind : entry.end]
        is_alike = part.kind is type(old) is type(new)
        if is_alike and new and not part.flow:
            entries = self._entries(part, old)
            top = text.find("\n", behind, entries[0].start) + 1
            body = self._block(entries, top or entries[0].start, entry.end, old, new)
            self.anchors[part.anchor] = new
            if top:
                return head + text[behind:top] + body
            gap = text[behind : entries[0].start]  # it starts on the line of its dash
            is_bare = body.lstrip(" ")[0] not in "#\n"
            return head + (gap + body.lstrip(" ") if is_bare else f"\n{body}")
        fresh = block([new] if key is None else {key: new})
        fits = fresh.count("\n") == 1 and not (part.kind and not part.flow)
        if (part.items and part.flow and is_alike) or (fits and self._is_line(part)):
            spelled = self._inline(part, old, new) if part.kind or part.linked else None
            if spelled is None:
                fresh = block([new] if key is None else {"k": new})
                spelled = self._quoted_like(part, new) or fresh[2:].strip()
            gap = text[behind : part.start] + " " * (part.start == part.end)
            return head + gap + spelled + text[part.end : entry.end]
        # What was said on its first line stays there, and what was said within it goes above it.
        line_end = text.index("\n", behind)
        first, rest = self._said(behind, line_end), self._said(line_end, entry.end)
        fresh = fresh.replace("\n", "".join(f"  {c}" for c in first) + "\n", 1)
        return indent("".join(f"{c}\n" for c in rest) + fresh, margin)

    def _inline(self, part: Part, old: Any, new: Any) -> str:
        if self._stands(part, old, new):
            return self.text[part.start : part.end]
        if not (part.kind is type(old) is type(new) and part.items and part.inside > part.start):
            return self._quoted_like(part, new) or inline(new)
        entries = self._entries(part, old)
        gaps = zip(
            [part.inside, *(entry.value.end for entry in entries)],
            [*(entry.start for entry in entries), part.end - 1],
            strict=True,
        )
        # Each gap, without its comma: the rest of a line, whole lines, and the start of a line.
        split = [_split(re.sub("(#.*)|,", r"\1", self.text[start:end])) for start, end in gaps]
        for index, entry in enumerate(entries):
            entry.above, entry.after = split[index][1], split[index + 1][0]
        margin = next((start for rest, _, start in split if rest), "")
        ends_in_comma = "," in self.bare[entries[-1].value.end : part.end]
        out = self.text[part.start : part.inside] + (split[0][0] or split[0][2])
        plan = self._plan(entries, old, new)
        for index, (key, value, found) in enumerate(plan):
            above, after = (found.above, found.after) if found else ("", "\n" * bool(split[-1][0]))
            out += "\n" * (bool(above) and out[-1] != "\n") + above
            out += margin if out[-1] == "\n" else " " * bool(index)
            out += self._pair(found, key, value)
            out += "," * (ends_in_comma or index < len(plan) - 1) + after
        rest, lines, start = split[-1]
        if rest and out[-1] != "\n":
            out += "\n"
        self.anchors[part.anchor] = new
        closing = lines + (margin if out[-1] == "\n" and not rest else start)
        return out + closing + self.text[part.end - 1]

    def _pair(self, entry: _Entry | None, key: str | None, new: Any) -> str:
        spelled = self._inline(entry.value, entry.old, new) if entry else inline(new)
        if key is None:
            return spelled
        if not entry or not entry.key:
            return f"{inline(key)}: {spelled}"
        gap = self.text[entry.key.end : entry.value.start]
        return self._key(entry, key) + (gap if gap[-1:].isspace() else ": ") + spelled

    def _stands(self, part: Part, old: Any, new: Any) -> bool:
        """Whether the part's text can stay as it is."""
        if new is _UNKNOWN:  # a merge that `_merged` has allowed
            return True
        if part.alias:
            return same(self.anchors.get(part.alias, _UNKNOWN), new)
        if stands := not (part.items and part.linked) and same(old, new):
            self.anchors[part.anchor] = new
        return stands

    def _entries(self, part: Part, old: Any) -> list[_Entry]:
        if part.kind is dict:
            old = _keyed(old)
            return [
                _Entry(k, v, k.start, old=old.get(k.text, _UNKNOWN)) for k, v in part.items if k
            ]
        return [
            _Entry(None, v, v.start if part.flow else self.bare.rfind("-", 0, v.start), old=was)
            for (_, v), was in zip(part.items, old, strict=True)
        ]

    def _plan(self, entries: list[_Entry], old: Any, new: Any) -> _Plan:
        if isinstance(new, list):
            return _matched_items(entries, new)
        named = {entry.key.text: entry for entry in entries if entry.key}
        merged = self._merged(named.get(_MERGE), new)
        gone = [entry for key, entry in named.items() if key not in new]
        # Neither a merged key nor, from a browser, a number tells by its place where it stood.
        fixed = {k for k in named if k in new and (k in merged or k.isdecimal())}
        plan: _Plan = []
        for key, value in new.items():
            if key in fixed or (key in merged and same(merged[key], value)):
                continue
            entry = named.get(key)
            if not entry and (entry := next((e for e in gone if _alike(e.old, value)), None)):
                gone.remove(entry)
            plan.append((key, value, entry))
        for index, (key, entry) in enumerate(named.items()):
            if key in fixed or (key == _MERGE and merged):
                plan.insert(index, (key, new.get(key, _UNKNOWN), entry))
        return plan

    def _merged(self, entry: _Entry | None, new: dict[str, Any]) -> dict[str, Any]:
        """What a `<<` brings in, if it can stay."""
        merged: dict[str, Any] = {}
        for _, part in reversed(entry.value.items or [(None, entry.value)]) if entry else ():
            if not part.alias or not isinstance(brought := self.anchors.get(part.alias), dict):
                return {}
            merged |= brought
        return merged if list(new)[: len(merged)] == list(merged) else {}

    def _key(self, entry: _Entry, key: str | None, dash: str = "") -> str:
        if not entry.key:
            return dash
        return self.text[entry.start : entry.key.end] if key == entry.key.text else inline(key)

    def _quoted_like(self, part: Part, new: Any) -> str:
        is_quoted = self.text[part.start] in "'\"" and isinstance(new, str) and new.isprintable()
        mark = self.text[part.start]
        return f"{mark}{new}{mark}" if is_quoted and not {mark, "\\"} & set(new) else ""

    def _is_line(self, part: Part) -> bool:
        spelled = self.text[part.start : part.end]
        return "\n" not in spelled and not self._said(part.start, part.end)

    def _said(self, start: int, end: int) -> list[str]:
        marks = (start + match.start() for match in re.finditer("#", self.text[start:end]))
        return [self.said[at] for at in marks if at in self.said]

    def _blanked(self, start: int, rest: str) -> str:
        at = next((n for n in range(len(rest)) if start + n in self.said), len(rest))
        return rest[:at].ljust(len(rest))

    def _line_start(self, at: int) -> int:
        return self.text.rfind("\n", 0, at) + 1


def _matched_items(entries: list[_Entry], new: list[Any]) -> _Plan:
    """Each item takes the entry that held it, or else the unused one where it stands."""
    waiting: dict[str, deque[int]] = {}
    for index, entry in enumerate(entries):
        waiting.setdefault(repr(entry.old), deque()).append(index)
    held = [queue.popleft() if (queue := waiting.get(repr(value))) else None for value in new]
    unused, at = set(range(len(entries))).difference(held), -1
    plan: _Plan = []
    for value, found in zip(new, held, strict=True):
        if found is None and at + 1 in unused:
            unused.remove(found := at + 1)
        at = at if found is None else found
        plan.append((None, value, None if found is None else entries[found]))
    return plan


def _split(gap: str) -> tuple[str, str, str]:
    first, last = gap.find("\n") + 1, gap.rfind("\n") + 1
    return gap[:first], gap[first:last], gap[last:]


def _alike(old: Any, new: Any) -> bool:
    """Whether a value under a new key is the old one: the same, or a node of the same block."""
    if isinstance(old, dict) and isinstance(new, dict) and "block" in old:
        return bool(old["block"] == new.get("block"))
    return same(old, new)


def _keyed(data: dict[Any, Any]) -> dict[str, Any]:
    """With keys such as `1` and `true` as JSON spells them."""
    return {k if isinstance(k, str) else json.dumps(k, default=str): v for k, v in data.items()}


def _read(text: str) -> Any:
    return GraphFile(text.encode()).data()
