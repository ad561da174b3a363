"""Back-pressure: each level has room for so many busy rows.

A row is busy while a firing in it or below it is under way. A row that only waits, say for a
collect of its own stream, takes no room. So whoever waits for room waits for work that can go on,
and no capacity can deadlock.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from block_runtime.engine.context import Context
    from block_runtime.engine.heap import Heap
    from block_runtime.events import RowPath
    from block_runtime.graph.wiring import Gather, Level, RowStep, Slot

PENDING: Any = object()


class Lane:
    """The busy rows of one level, over the whole run."""

    def __init__(self, room: Callable[[], int]) -> None:
        self.room = room
        self.busy = 0
        self.waiting: deque[Callable[[], None]] = deque()
        self._waking = False

    def when_free(self, open_row: Callable[[], None]) -> asyncio.Future[None]:
        opened = asyncio.get_running_loop().create_future()

        def admit() -> None:
            if not opened.done():
                opened.set_result(None)
                open_row()

        self.waiting.append(admit)
        return opened

    def wake(self) -> None:
        if not self._waking:
            self._waking = True
            while self.waiting and self.busy < self.room():
                self.waiting.popleft()()
            self._waking = False


class Scope:
    """One row of one level: its values so far, and what its nodes still wait for."""

    __slots__ = (
        *("above", "busy", "heaps", "lane", "may_spend"),
        *("parked", "path", "values", "waiting", "waits"),
    )

    def __init__(
        self,
        level: Level,
        above: tuple[Scope, ...],
        path: RowPath,
        lane: Lane | None,
        may_spend: bool,
    ) -> None:
        self.above = above
        """The rows that it lies within, outermost first."""
        self.path = path
        self.lane = lane
        self.may_spend = may_spend
        self.values: list[Any] = [PENDING] * level.size
        self.waits = level.waits.copy()
        self.waiting: dict[Slot, list[tuple[Scope, RowStep]]] = {}
        self.heaps: dict[Gather, Heap] = {}
        self.parked: list[Context] | None = None
        self.busy = 0 if lane else 1

    def at(self, depth: int) -> Scope:
        return self.above[depth] if depth < len(self.above) else self

    def submit(self, ctx: Context) -> None:
        """Start a firing of this row, as soon as the row and those around it have room."""
        if not self.busy:
            for scope in (*self.above, self):
                lane = scope.lane
                if lane and not scope.busy and (scope.parked or lane.busy >= lane.room()):
                    if not scope.parked:
                        scope.parked = []
                        lane.waiting.append(scope._unpark)
                    scope.parked.append(ctx)
                    return
        self.hold()
        ctx.run.scheduler.submit(ctx)

    def hold(self) -> None:
        self.busy += 1
        if self.busy == 1 and self.lane:
            self.lane.busy += 1
            self.above[-1].hold()

    def release(self) -> None:
        self.busy -= 1
        if not self.busy and (lane := self.lane):
            lane.busy -= 1
            if lane.waiting:
                lane.wake()
            self.above[-1].release()

    def _unpark(self) -> None:
        parked, self.parked = self.parked or [], None
        for ctx in parked:
            ctx.scope.submit(ctx)
