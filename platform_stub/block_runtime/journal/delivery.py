"""Which items a graph has delivered, for `flow.only_new`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING

from block_runtime.journal.codec import dump
from block_runtime.journal.database import Statement
from block_runtime.journal.request import base_urls
from block_runtime.journal.wiring import outermost

if TYPE_CHECKING:
    from block_runtime.engine.context import Context
    from block_runtime.events import Fired, RowPath
    from block_runtime.journal.record import Entry, Record

_CLAIMS = """SELECT run, node, holder, delivered, trial FROM seen JOIN runs USING (run)
    WHERE item = ?"""
_HOLDER = "SELECT holder FROM seen WHERE item = ? AND run = ? AND node = ?"
_CLAIM = """INSERT INTO seen SELECT ?, ?, ?, ?, 0
    WHERE (SELECT coalesce(sum(1 + delivered), 0) FROM seen WHERE item = ? AND run <> ?) = ?
    ON CONFLICT (item, run, node) DO NOTHING"""
"""It takes effect only if other runs' claims are still as they were read."""
_SET = """INSERT INTO seen VALUES (?, ?, ?, ?, ?) ON CONFLICT (item, run, node) DO UPDATE
    SET holder = excluded.holder, delivered = seen.delivered | excluded.delivered"""
_TWIN = "twin"


class Delivery:
    """An item is claimed as it passes, and delivered once the run has ended well for its row.

    A claim keeps the item from runs that overlap with this one. It names the firing that holds it,
    so that the same one of several twins passes after a resume.
    """

    def __init__(self, record: Record) -> None:
        self._record = record
        self._run = record.run
        self._claims: dict[str, dict[str, tuple[RowPath, bytes]]] = defaultdict(dict)
        """By node and key: the row that passed it, and the claim's holder."""
        self._troubles: list[tuple[str, RowPath, bool]] = []
        """The top-level node and the row of each failure, and whether it was the cap's doing."""
        self._ended: set[int] = set()
        self._gone: set[str] = set()

    def claim(self, ctx: Context, key: str) -> bool:
        entry: Entry = ctx.entry
        if key in self._claims[ctx.node]:
            ctx.remember(_TWIN, 1)
            return False
        db, run = self._record.db, self._run.id
        item = self._item(key, self._record.in_sandbox or self._served_before)
        claim, holder = (item, run, ctx.node), f"{entry.place} {entry.digest.hex()}".encode()
        claims = db.read(_CLAIMS, (item,))
        others = [
            (other, delivered, trial) for other, _, _, delivered, trial in claims if other != run
        ]
        if any(delivered for _, delivered, _ in others):
            return False
        held = []
        if not any(not trial and self._is_under_way(other) for other, _, trial in others):
            claiming = _CLAIM, [(*claim, holder, item, run, len(others))]
            self._record.write(*self._record.journal.in_turn(item), claiming)
            held = db.read(_HOLDER, claim)
        if not held:
            ctx.notice(
                "claimed", "Some items are left to another run of this graph, under way now."
            )
            return False
        if (first := bytes(held[0][0])) != holder:
            if not _succeeds(ctx, first.split()[0].decode()):
                return False
            self._record.write((_SET, [(*claim, holder, 0)]))
        if ctx.recall(_TWIN):
            ctx.remember(_TWIN, None)
        self._claims[ctx.node][key] = ctx.row, holder
        return True

    def served_here(self) -> Statement:
        """Note that a sandbox answers at the run's base URLs, for the runs that follow."""
        return _SET, [(self._address, self._run.id, "", b"", 1)]

    def note(self, ctx: Context, fired: Fired) -> None:
        node = outermost(fired.node)
        if fired.status == "cut":
            self._troubles.append((node, fired.row, True))
        if not ctx.step.optional:
            self._troubles += [(node, tuple(error.row), False) for error in fired.errors]

    def end_row(self, index: int) -> None:
        if self._claims:
            self._ended.add(index)

    def confirmations(self) -> list[Statement]:
        if not self._claims:
            return []
        sandbox, statements = self._record.in_sandbox, list[Statement]()
        if not sandbox and self._served_before:
            sandbox = not self._run.ledger.spent  # else a reply came, and not from a sandbox
            statements += [("DELETE FROM seen WHERE item = ?", [(self._address,)] * (not sandbox))]
        delivered = [
            (self._item(key, sandbox), self._run.id, node, claims[key][1], 1)
            for node, claims in self._claims.items()
            for key in self._delivered(node)
        ]
        return [*statements, (_SET, delivered)]

    def _item(self, key: str, sandbox: bool) -> bytes:
        return _hashed(sandbox, self._run.graph.name, key)

    @cached_property
    def _address(self) -> bytes:
        return _hashed(sorted(base_urls(self._run.plan, self._run.credentials).items()))

    @cached_property
    def _served_before(self) -> bool:
        """A run learns only from a reply that it is in a served sandbox, and may need none."""
        moved = base_urls(self._run.plan, self._run.credentials)
        return bool(moved and self._record.db.read(f"{_CLAIMS} LIMIT 1", (self._address,)))

    def _is_under_way(self, run_id: str) -> bool:
        if run_id not in self._gone and not self._record.journal.is_alive(run_id):
            self._gone.add(run_id)
        return run_id not in self._gone

    def _delivered(self, node: str) -> Iterable[str]:
        """A row has not succeeded if there was trouble in it, around it or below it.

        Behind a collect the rows are others, so any trouble there holds back all the items.
        Before a collect, trouble can only have kept items away. Another branch has other rows.
        """
        depth = int(self._run.each is not None)
        before, behind = self._record.wiring.beyond_collects(node)
        if any(len(row) > depth for row, _ in self._claims[node].values()):
            before |= self._run.plan.steps.keys() - self._record.wiring.related(node)
        struck = {
            row[:depth] if at in behind or (cut and behind) else row
            for at, row, cut in self._troubles
            if at not in before
        }
        around = {row[:end] for row in struck for end in range(len(row) + 1)}
        for key, (row, _) in self._claims[node].items():
            sound = row not in around and struck.isdisjoint(row[:n] for n in range(len(row)))
            if sound and self._has_ended(row):
                yield key

    def _has_ended(self, row: RowPath) -> bool:
        if self._run.each is not None:
            return row[0] in self._ended
        result = self._run.result
        return bool(result and result.status != "cancelled" and all(e.node for e in result.errors))


def _succeeds(ctx: Context, place: str) -> bool:
    """Whether a firing stands for the one that passed its item at `place`, before the resume."""
    entry: Entry = ctx.entry
    if entry.earlier and (within := entry.earlier.shifted(ctx.row)):
        return place.startswith(within) and not ctx.recall(_TWIN)
    return place == entry.place


def _hashed(*parts: object) -> bytes:
    return blake2b(dump(parts), digest_size=16).digest()
