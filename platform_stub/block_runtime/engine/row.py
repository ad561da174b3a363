"""One row of one level: its values so far, and what its nodes still wait for."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from block_runtime.engine.firing import Firing
from block_runtime.engine.gathering import Gathering
from block_runtime.engine.row_limiter import Need, RowLimiter
from block_runtime.events import RowPath
from block_runtime.graph.wiring import Gather, Level, RowStep, Slot

PENDING: Any = object()
"""In a slot whose value has not come."""


class Row:
    __slots__ = (
        "above",
        "busy",
        "gatherings",
        "limiter",
        "may_spend",
        "missing_links",
        "need",
        "parked",
        "path",
        "values",
        "waiting",
    )

    def __init__(
        self,
        level: Level,
        above: tuple[Row, ...],
        path: RowPath,
        limiter: RowLimiter | None,
        may_spend: bool,
    ) -> None:
        self.above = above
        """The rows that it lies within, outermost first."""
        self.path = path
        self.limiter = limiter
        self.may_spend = may_spend
        self.values: list[Any] = [PENDING] * level.size
        self.missing_links = level.link_counts.copy()
        """For each step of the level, how many of its links have no value yet."""
        self.waiting: dict[Slot, list[tuple[Row, RowStep]]] = {}
        """The steps of inner rows that wait for a value of this row."""
        self.gatherings: dict[Gather, Gathering] = {}
        self.parked: list[Firing] | None = None
        """The firings that wait for this row to get room."""
        self.need: Need | None = None
        self.busy = 0 if limiter else 1

    def at(self, depth: int) -> Row:
        return self.above[depth] if depth < len(self.above) else self

    def submit(self, firing: Firing) -> None:
        """Start a firing of this row, as soon as the row and those around it have room."""
        if not self.busy:
            for row in (*self.above, self):
                limiter = row.limiter
                if limiter and not row.busy and (row.parked or limiter.busy >= limiter.room()):
                    if not row.parked:
                        row.parked = []
                        limiter.waiting.append(row._unpark)
                    row.parked.append(firing)
                    return
        self.hold()
        firing.matcher.submit(firing)

    def hold(self) -> None:
        self.busy += 1
        if self.busy == 1 and self.limiter:
            self.limiter.busy += 1
            self.above[-1].hold()

    def release(self) -> None:
        self.busy -= 1
        if not self.busy and (limiter := self.limiter):
            limiter.busy -= 1
            if limiter.recent_need:
                limiter.note_ended(self.need)
            if limiter.waiting:
                limiter.wake()
            self.above[-1].release()

    def note_need(self, usd: Decimal) -> None:
        """This row, and so each of those around it, has spent or reserved so much more."""
        if self.limiter:
            self.need = self.need or Need()
            self.need.add(usd, self.limiter)
            self.above[-1].note_need(usd)

    def _unpark(self) -> None:
        parked, self.parked = self.parked or [], None
        for firing in parked:
            firing.owner.submit(firing)
