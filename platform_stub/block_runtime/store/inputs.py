"""A firing's inputs in the journal: a digest that a resume finds it by, and a copy to look at.

A large value that is linked into many rows is hashed and stored once. It is known by its identity,
as rows share values and change none.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import blake2b, sha256
from typing import Any

from block_runtime.graph.plan import Step
from block_runtime.json_bytes import dump_json
from block_runtime.store.values import MIN_LONG_CHARACTERS
from block_runtime.store.writer import RunWriter

MAX_SMALL_BYTES = 4096
MAX_LARGE_BYTES_KEPT = 32 << 20
"""Of large inputs in one attempt. Later ones are not kept, as nothing but people reads them."""
MAX_FIELDS = 64
"""The fields of a smaller record count as parts, since dotted links fill it anew in each row."""
MAX_RECENT_BYTES = 8 << 20
MIN_RECENT_PARTS = 8


@dataclass(slots=True)
class _LargePart:
    value: Any
    size: int
    digest: str
    reference: str | None = None


class InputStore:
    def __init__(self, writer: RunWriter, *, whole_digests: bool) -> None:
        """`whole_digests` is for a run from format 1, which hashed all inputs as one text."""
        self._writer = writer
        self._whole_digests = whole_digests
        self._steps_with_large_parts: set[Step] = set()
        self._recent: dict[int, _LargePart] = {}
        """By identity, the latest last."""
        self._recent_bytes = self._large_bytes = 0

    def digest(self, step: Step, inputs: dict[str, Any]) -> tuple[bytes, bytes | None]:
        """The digest of the node and its inputs, and their JSON if that is small."""
        hidden, head = self._writer.secrets.hidden, f"{step.name} {step.block.name} ".encode()
        whole = None if step in self._steps_with_large_parts else dump_json(hidden(inputs))
        if whole is not None and len(whole) <= MAX_SMALL_BYTES:
            return blake2b(head + whole, digest_size=16).digest(), whole
        digests: list[tuple[tuple[str, ...], str]] = []

        def left_out(path: tuple[str, ...], part: _LargePart) -> None:
            digests.append((path, part.digest))

        small_parts = self._replacing_large_parts(inputs, left_out, lambda value: value)
        if digests and not self._whole_digests:
            self._steps_with_large_parts.add(step)
            hashed = dump_json([hidden(small_parts), digests])
        else:
            hashed = whole or dump_json(hidden(inputs))
        small = hashed if not digests and len(hashed) <= MAX_SMALL_BYTES else None
        return blake2b(head + hashed, digest_size=16).digest(), small

    def stored(self, inputs: dict[str, Any], small_json: bytes | None) -> bytes | None:
        """The copy to look at. None once the attempt has kept its share of large inputs."""
        writer = self._writer
        if small_json is not None:
            return small_json if len(small_json) < MIN_LONG_CHARACTERS else writer.dump(inputs)
        if self._large_bytes > MAX_LARGE_BYTES_KEPT:
            return None

        def reference(path: tuple[str, ...], part: _LargePart) -> str:
            if not part.reference:
                part.reference = writer.values.reference_to(writer.secrets.hidden(part.value))
                self._large_bytes += part.size
            return part.reference

        def outline(value: Any) -> Any:
            return writer.values.outline(writer.secrets.hidden(value))

        parts = self._replacing_large_parts(inputs, reference, outline)
        return writer.values.dump_outline(parts, has_references=True)

    def _replacing_large_parts(
        self,
        inputs: dict[str, Any],
        for_large: Callable[[tuple[str, ...], _LargePart], Any],
        for_small: Callable[[Any], Any],
    ) -> dict[str, Any]:
        def replaced(path: tuple[str, ...], value: Any) -> Any:
            if len(path) < 3 and self._has_parts(value):
                return {name: replaced((*path, name), part) for name, part in value.items()}
            part = self._large_part(value)
            return for_large(path, part) if part else for_small(value)

        return {pin: replaced((pin,), value) for pin, value in inputs.items()}

    def _has_parts(self, value: Any) -> bool:
        if type(value) is not dict or len(value) > MAX_FIELDS:
            return False
        return not self._writer.secrets.holds_secret(list(value))  # names are copied as they are

    def _large_part(self, value: Any) -> _LargePart | None:
        if not (part := self._recent.pop(id(value), None)):
            if not value or not isinstance(value, str | list | dict):
                return None
            data = dump_json(self._writer.secrets.hidden(value))
            if len(data) <= MAX_SMALL_BYTES:
                return None
            part = _LargePart(value, len(data), sha256(data).hexdigest())
            self._recent_bytes += part.size
        self._recent[id(value)] = part
        while self._recent_bytes > MAX_RECENT_BYTES and len(self._recent) > MIN_RECENT_PARTS:
            self._recent_bytes -= self._recent.pop(next(iter(self._recent))).size
        return part
