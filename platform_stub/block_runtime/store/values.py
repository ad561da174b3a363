"""Values as the journal stores them: each long text once in a run, and compressed.

A page's text stands in a reply, in outputs, in the next node's inputs and in its row's outcome.
So a stored value is an *outline*: its JSON, with a reference in place of each long text. The texts
lie end to end in *packs*, in the table `texts`, as they compress better together.

An outline that is short and has no reference is stored as plain JSON, and any other as zstd.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from block_runtime.errors import BlockError
from block_runtime.json_bytes import dump_json, load_json
from block_runtime.store.damage import damaged_entry
from block_runtime.store.database import Database

if TYPE_CHECKING:
    from zstandard import ZstdCompressor, ZstdDecompressor

MIN_LONG_CHARACTERS = 256
MIN_COMPRESSED_BYTES = 1024
MAX_PACK_CHARACTERS = 1 << 18
"""A pack is closed once it has so many, as a reader unpacks the whole of it for one text."""
MAX_OPEN_PACKS = 32
MAX_KNOWN_TEXTS = 30_000
"""A text that comes again after twice so many others is stored again, to keep memory flat."""
ADD_PACK = "INSERT INTO texts VALUES (?, ?, ?)"

_READ_PACK = "SELECT data FROM texts WHERE run = ? AND pack = ?"
_ZSTD = b"\x28\xb5\x2f\xfd"
# A text that begins like a reference goes into a pack however short it is, so none can be forged.
_MARK = "\0"
_REFERENCE = re.compile(rf"{_MARK}(json:)?([0-9a-f]+):(\d+):(\d+)")
_CONTAINERS = (dict, list, tuple)


class ValueReader:
    def __init__(self, db: Database, run_id: str) -> None:
        self._db = db
        self._run_id = run_id
        self._packs: dict[int, str] = {}
        """Those that were read last, the latest last."""

    def load(self, data: bytes, *, texts: bool = True) -> Any:
        """Without `texts` it gives the outline, which is quick, and has the value's shape."""
        try:
            if bytes(data[:4]) != _ZSTD:
                return load_json(data)
            outline = load_json(self._decompressor.decompress(data))
            return self._filled([outline])[0] if texts else outline
        except BlockError:
            raise
        except Exception as error:
            raise damaged_entry(self._run_id) from error

    def text_of(self, reference: re.Match[str]) -> str:
        return self._pack(int(reference[2], 16))[int(reference[3]) : int(reference[4])]

    def _pack(self, pack_id: int) -> str:
        if (pack := self._packs.pop(pack_id, None)) is None:
            [(data,)] = self._db.read(_READ_PACK, (self._run_id, pack_id))
            pack = self._decompressor.decompress(data).decode(errors="surrogatepass")
        self._packs[pack_id] = pack
        if len(self._packs) > MAX_OPEN_PACKS:
            del self._packs[next(iter(self._packs))]
        return pack

    @cached_property
    def _decompressor(self) -> ZstdDecompressor:
        from zstandard import ZstdDecompressor

        return ZstdDecompressor()

    def _filled(self, outline: Any) -> Any:
        for key, part in outline.items() if type(outline) is dict else enumerate(outline):
            if type(part) is str:
                if part[:1] == _MARK and (reference := _REFERENCE.fullmatch(part)):
                    text = self.text_of(reference)
                    is_json = reference[1]
                    outline[key] = self._filled([load_json(text.encode())])[0] if is_json else text
            elif part and type(part) in _CONTAINERS:
                self._filled(part)
        return outline


class ValueWriter(ValueReader):
    """`add_pack` gets each pack with its id. Call `close_pack` before any outline is written."""

    def __init__(self, db: Database, run_id: str, add_pack: Callable[[int, bytes], None]) -> None:
        super().__init__(db, run_id)
        self.plain_size = 0
        """Of all that it has dumped, before compression and with repeated texts included."""
        self._add_pack = add_pack
        self._pack_id = int.from_bytes(os.urandom(7))
        self._texts: list[str] = []
        self._pack_length = 0
        # By the text's keyed 64-bit hash and its length, as holding the text would keep it alive.
        self._known: dict[tuple[int, int], str] = {}
        self._known_earlier: dict[tuple[int, int], str] = {}

    def dump(self, value: Any) -> bytes:
        outline = self.outline(value)
        return self.dump_outline(outline, has_references=outline is not value)

    def dump_outline(self, outline: Any, *, has_references: bool) -> bytes:
        data = dump_json(outline)
        self.plain_size += len(data)
        if has_references or len(data) >= MIN_COMPRESSED_BYTES:
            return self._compressor.compress(data)
        return data

    def outline(self, value: Any) -> Any:
        """The very same object, if it holds no long text."""
        if type(value) in _CONTAINERS:
            return self._outline(value)
        return self._outline([value])[0]

    def reference_to(self, value: Any) -> str:
        """What stands for a whole value in any number of outlines."""
        if type(value) is str:
            return self._reference(value)
        reference = self._reference(dump_json(self.outline(value)).decode())
        return f"{_MARK}json:{reference[1:]}"

    def text_of(self, reference: re.Match[str]) -> str:
        """A text that a resume has read need not be stored again."""
        text = super().text_of(reference)
        if not reference[1]:
            self._remember(text, reference[0])
        return text

    def close_pack(self) -> None:
        if self._texts:
            data = "".join(self._texts).encode(errors="surrogatepass")
            self._add_pack(self._pack_id, self._compressor.compress(data))
            self._pack_id += 1
            self._texts, self._pack_length = [], 0

    def _outline(self, value: Any) -> Any:
        outline = value
        for key, part in value.items() if type(value) is dict else enumerate(value):
            kind = type(part)
            if kind is str:
                if len(part) < MIN_LONG_CHARACTERS and part[:1] != _MARK:
                    continue
                changed = self._reference(part)
            elif kind not in _CONTAINERS or not part or (changed := self._outline(part)) is part:
                continue
            if outline is value:
                outline = value.copy() if type(value) is dict else list(value)
            outline[key] = changed
        return outline

    def _reference(self, text: str) -> str:
        self.plain_size += len(text)
        key = hash(text), len(text)
        if reference := self._known.get(key):
            return reference
        reference = self._known_earlier.get(key) or self._add(text)
        self._remember(text, reference)
        return reference

    def _add(self, text: str) -> str:
        if self._pack_length >= MAX_PACK_CHARACTERS:
            self.close_pack()
        start = self._pack_length
        self._texts.append(text)
        self._pack_length += len(text)
        return f"{_MARK}{self._pack_id:x}:{start}:{self._pack_length}"

    def _remember(self, text: str, reference: str) -> None:
        if len(self._known) >= MAX_KNOWN_TEXTS:
            self._known_earlier, self._known = self._known, {}
        self._known[hash(text), len(text)] = reference

    @cached_property
    def _compressor(self) -> ZstdCompressor:
        from zstandard import ZstdCompressor

        return ZstdCompressor(level=1)
