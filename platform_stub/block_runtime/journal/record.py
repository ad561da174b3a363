"""One run's firings, remembered replies and charges."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from block_runtime.calls.gateway import SENT_OTHERWISE
from block_runtime.engine.record import Saved
from block_runtime.errors import BlockError
from block_runtime.events import Charged, Event, Fired, RowFinished, RunFinished
from block_runtime.journal.codec import Codec
from block_runtime.journal.database import Statement, picodollars
from block_runtime.journal.delivery import Delivery
from block_runtime.journal.slots import Slots, place_of
from block_runtime.journal.wiring import Wiring, outermost
from block_runtime.results import Notice

if TYPE_CHECKING:
    from block_runtime.engine.context import Context
    from block_runtime.engine.run import Run
    from block_runtime.journal.history import History

SERVED = "served"
"""The sandbox of a run whose variables pointed to one that was served apart."""
_SHORT_INPUTS = 4096
_LONG_INPUTS = 32 << 20
"""Bytes of inputs that are not short which a run keeps to look at. One may repeat in every row."""
_FLUSH_SECONDS = 0.2
_FLUSH_BYTES = 2 << 20
_ROW_BYTES = 400
_GAVE_UP = "gave up"
_CALL_KEY = re.compile(r"[0-9a-f]{32}#\d+")

_FIRING = f"""INSERT INTO firings (run, batch_row, digest, place, slot, node, status, reusable,
    started, seconds, picodollars, inputs, data) VALUES ({", ".join("?" * 13)})"""
_MEMO = """INSERT INTO memos VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (run, slot, key)
    DO UPDATE SET lasting = excluded.lasting, value = excluded.value"""
_FORGET = "DELETE FROM memos WHERE run = ? AND slot = ? AND key = ?"
_DROP_REPLIES = "DELETE FROM memos WHERE run = ? AND slot = ? AND lasting = 0"
_MOVE_MEMOS = "UPDATE memos SET place = ? WHERE run = ? AND slot = ?"
_CHARGE = "INSERT INTO charges VALUES (?, ?, ?, ?, ?, ?, ?)"


@dataclass(slots=True)
class Entry:
    batch_row: int
    digest: bytes
    place: str
    slot: int
    inputs: bytes
    earlier: Slots | None = None
    """What its row of the batch had done before the resume, if anything."""
    moved: bool = False
    """Whether it took over the slot of another row."""
    memos: dict[str, tuple[int, bytes | None]] = field(default_factory=dict)
    """By key: whether it outlasts the firing, and its value if that is from before the resume."""


class Record:
    """It touches only the rows that `run` works on, so processes can share a run."""

    def __init__(self, journal: History, run: Run) -> None:
        self.journal = journal
        self.db = journal.db
        self.run = run
        self.codec = Codec(run)
        self.holds_delivery = False
        """If set, new items count as seen only once `deliver` is called."""
        [header] = self.db.read("SELECT sandbox, trial FROM runs WHERE run = ?", (run.id,))
        self.in_sandbox, self.trial = map(bool, header)
        self._batch = run.each is not None
        self._begun = self._rows_begun(run.indices)
        self._slot = int.from_bytes(os.urandom(7))
        self._earlier: dict[int, Slots] = {}
        self._pending: dict[str, list[tuple[Any, ...]]] = {}
        self._pending_bytes = self._long_inputs = 0
        self._timer: asyncio.TimerHandle | None = None
        self._delivery = Delivery(self)
        self._broken = False

    @cached_property
    def wiring(self) -> Wiring:
        return Wiring(self.run)

    def reuse(self, ctx: Context) -> Saved | None:
        inputs, step, row = self.codec.dump(ctx.inputs), ctx.step, ctx.row
        digest = blake2b(f"{step.name} {step.block.name} ".encode() + inputs, digest_size=16)
        self._slot += 1
        batch_row = row[0] if self._batch else 0
        entry = ctx.entry = Entry(batch_row, digest.digest(), place_of(row), self._slot, inputs)
        saved = None
        if self._begun[batch_row]:
            with self.guarded():
                saved = self._take_over(ctx, entry)
        if not step.each.isdisjoint(step.wanted):
            self._note_opening(ctx, entry, reused=saved is not None)
        return saved

    def finish(self, ctx: Context, fired: Fired) -> None:
        entry: Entry = ctx.entry
        if fired.status != "ok":
            self._delivery.note(ctx, fired)
        if fired.reused and not (entry.moved and fired.status == "ok"):
            return
        run, reusable = self.run.id, fired.status == "ok" and ctx.reusable
        inputs = self.codec.dump(fired.inputs) if ctx.step.secrets else entry.inputs
        if long := len(inputs) > _SHORT_INPUTS:
            self._long_inputs += len(inputs)
        kept, outputs = inputs, fired.outputs
        if long and self._long_inputs > _LONG_INPUTS:
            kept = b"null"
            if ctx.step.cheap:  # a list that grows in a loop would be written once a turn
                outputs, reusable = [], False
        data = self.codec.dump((outputs, fired.notices, fired.errors, ctx.elsewhere))
        self._add(
            _FIRING,
            *(run, entry.batch_row, entry.digest, entry.place, entry.slot, fired.node),
            *(fired.status, int(reusable), fired.started, fired.seconds, picodollars(fired.usd)),
            *(kept, data),
        )
        if ctx.step.optional and fired.status == "failed" and not fired.outputs and fired.errors:
            error = self.codec.dump([fired.errors[-1].message, fired.errors[-1].code])
            self._add(_MEMO, *self._where(entry), _GAVE_UP, 0, error)
        if entry.moved:
            self._add(_MOVE_MEMOS, entry.place, run, entry.slot)
        if reusable and entry.memos:
            self._add(_DROP_REPLIES, run, entry.slot)
        self._pending_bytes += len(kept) + len(data) + _ROW_BYTES
        if self._pending_bytes > _FLUSH_BYTES:
            self.write()
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self._flush)

    def recall(self, ctx: Context, key: str) -> Any:
        entry: Entry = ctx.entry
        if value := entry.memos.get(key, (0, None))[1]:
            return self.codec.load(value)
        if not (entry.earlier and _CALL_KEY.fullmatch(key)):
            return None
        if self.codec.holds_secret(entry.inputs):
            # Under a secret that has changed, a request that was sent goes by another key.
            asked = ctx.calls or ()
            for other, (lasting, value) in entry.memos.items():
                if lasting and value and _CALL_KEY.fullmatch(other) and other[:32] not in asked:
                    return True
        if entry.memos or entry.earlier.shifted(ctx.row):
            return None
        if outermost(ctx.node) in self.wiring.behind_lists:
            return None
        node, sent = self._sending(ctx)
        with self.guarded():
            return SENT_OTHERWISE if sent in entry.earlier.keys(node, ctx.row) else None

    def remember(
        self, ctx: Context, key: str | None, value: Any, charged: Charged | None = None
    ) -> None:
        entry: Entry = ctx.entry
        run = self.run.id
        if charged:
            self._add(
                _CHARGE,
                *(run, entry.batch_row, charged.node, ctx.step.block.name),
                *(date.today().isoformat(), picodollars(charged.usd), int(charged.estimated)),
            )
        if key is None:
            self.write()
        elif value is None:
            entry.memos.pop(key, None)
            keys = [key, self._sending(ctx)[1]] if _CALL_KEY.fullmatch(key) else [key]
            self.write((_FORGET, [(run, entry.slot, gone) for gone in keys]))
        else:
            # A request with side effects is noted as `True` before it is sent.
            mere_reply = isinstance(value, dict) and _CALL_KEY.fullmatch(key)
            lasting = entry.memos.get(key, (0,))[0] if mere_reply else 1
            entry.memos[key] = lasting, None
            memos = [(*self._where(entry), key, lasting, self.codec.dump(value))]
            if value is True and _CALL_KEY.fullmatch(key):
                node, sent = self._sending(ctx)
                memos += [(run, entry.batch_row, node, entry.place, entry.slot, sent, 1, b"null")]
            self.write((_MEMO, memos), synced=value is True)

    def on_event(self, event: Event) -> None:
        if type(event) is RowFinished:
            self._earlier.pop(event.index, None)
            self._delivery.end_row(event.index)
        elif type(event) is Notice and event.code == "sandbox" and not self.in_sandbox:
            self.in_sandbox = True
            label = "UPDATE runs SET sandbox = ? WHERE run = ?", [(SERVED, self.run.id)]
            self.write(label, self._delivery.served_here())
        elif type(event) is RunFinished:
            with self.unless_told():
                self.write()
                if not self.holds_delivery:
                    self.deliver()

    def is_new(self, ctx: Context, key: str) -> bool:
        """Whether this firing may pass an item: no other run delivered it, nor has another row."""
        with self.guarded():
            return self._delivery.claim(ctx, key)

    def deliver(self) -> None:
        """Count as seen the new items whose rows succeeded. Call it once the run has ended."""
        if not self.trial and (statements := self._delivery.confirmations()):
            self.write(*statements)

    def close(self) -> None:
        """Let go of a run that has ended. With `holds_delivery`, call it after `deliver`."""

    def write(self, *statements: Statement, synced: bool = False) -> None:
        """Write the firings that have ended too, as what follows may rest on their outputs."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._pending or statements:
            with self.guarded():
                self.db.write(*self._pending.items(), *statements, synced=synced)
            self._pending, self._pending_bytes = {}, 0

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A run that cannot keep its journal must not go on spending."""
        try:
            yield
        except BlockError as error:
            if not self._broken and not self.run.result:
                self._broken = True
                way_on = f"The run has stopped. Go on with `exa-blocks resume {self.run.id}`."
                self.run.abort(BlockError(f"{error.message} {way_on}", error.code))
            raise

    def unless_told(self) -> AbstractContextManager[None]:
        """Keeps a journal that cannot be written from being reported twice."""
        return suppress(BlockError) if self._broken else nullcontext()

    def _where(self, entry: Entry) -> tuple[Any, ...]:
        return self.run.id, entry.batch_row, entry.digest, entry.place, entry.slot

    def _sending(self, ctx: Context) -> tuple[bytes, str]:
        """The digest and key that tell, whatever its inputs were, that a node has sent for a row.

        A row of a batch whose cells were mended is another row.
        """
        row = self.run.each[ctx.row[0]] if self.run.each else None
        cells = sorted(row.items()) if isinstance(row, Mapping) else None
        digest = blake2b(self.codec.dump(cells), digest_size=8).hexdigest()
        return f"sent {ctx.node}".encode(), f"sent {digest}"

    def _add(self, sql: str, *values: Any) -> None:
        if sql in self._pending:
            self._pending[sql].append(values)
        else:
            self._pending[sql] = [values]

    def _flush(self) -> None:
        with suppress(BlockError):  # the run has been told
            self.write()

    def _rows_begun(self, rows: range) -> bytearray:
        """A flag for each row of the batch, which takes far less memory than a set."""
        within = "run = ? AND batch_row >= ? AND batch_row < ?"
        found = self.db.read(
            f"""SELECT batch_row FROM firings WHERE {within} AND reusable = 1
            UNION SELECT batch_row FROM memos WHERE {within}""",
            (self.run.id, rows.start, rows.stop) * 2,
        )
        begun = bytearray(rows.stop)
        for (row,) in found:
            begun[row] = True
        return begun

    def _take_over(self, ctx: Context, entry: Entry) -> Saved | None:
        if entry.batch_row not in self._earlier:
            self._earlier[entry.batch_row] = Slots(self.db, self.run.id, ctx.row[: self._batch])
        earlier = entry.earlier = self._earlier[entry.batch_row]
        if not (found := earlier.take(entry.digest, ctx.row)):
            earlier.taken.add(entry.slot)
            return None
        entry.slot, entry.moved = found.number, found.place != entry.place
        if found.firing is not None:
            [(data,)] = self.db.read("SELECT data FROM firings WHERE id = ?", (found.firing,))
            outputs, notices, _, elsewhere = self.codec.load(data)
            return Saved(outputs, notices, elsewhere)
        query = "SELECT key, lasting, value FROM memos WHERE run = ? AND slot = ?"
        memos = self.db.read(query, (self.run.id, entry.slot))
        entry.memos = {key: (lasting, value) for key, lasting, value in memos}
        if (error := entry.memos.get(_GAVE_UP, (0, None))[1]) and earlier.has_sent(ctx.row):
            return Saved((), (), error=BlockError(*self.codec.load(error)))
        return None

    def _note_opening(self, ctx: Context, entry: Entry, *, reused: bool) -> None:
        """Keep what a firing opens rows for, so that a resume can tell whether they have shifted.

        Only `flow.each` is sure to give the same rows when it fires anew on the same inputs.
        """
        if ctx.step.block.name == "flow.each":
            items = entry.digest.hex()
        else:
            items = str(entry.slot if reused else self._slot)
        node = ctx.node.encode()
        with self.guarded():
            if not entry.earlier or entry.earlier.open(node, ctx.row, items):
                self._slot += 1
                where = self.run.id, entry.batch_row, node, entry.place, self._slot
                self._add(_MEMO, *where, items, 1, b"null")
