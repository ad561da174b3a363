"""A stream on its way into one list."""

from operator import itemgetter
from typing import Any

from block_runtime.events import RowPath
from block_runtime.graph.wiring import pick
from block_runtime.results import Gap


class Heap:
    __slots__ = ("broken", "items", "lost", "pending", "sound")

    def __init__(self) -> None:
        self.pending = 1
        """The streams that have not ended, and the rows whose value has not come."""
        self.items: list[tuple[RowPath, Any]] = []
        self.sound = self.lost = False
        self.broken: Gap | None = None

    def add(self, path: RowPath, value: Any, fields: tuple[str, ...]) -> None:
        if type(value) is Gap:
            self.add_gap(value)
        else:
            self.items.append((path, pick(value, fields) if fields else value))
            self.sound = True

    def add_gap(self, gap: Gap, *, at_source: bool = False) -> None:
        if gap is Gap.NOTHING:
            self.sound = True
        elif gap is Gap.CUT or at_source:
            self.broken = max(gap, self.broken or gap)
        else:
            self.lost = True

    def gap(self) -> Gap | None:
        """Why the list cannot stand for the stream: it was cut, its source failed, or all did."""
        if self.pending:
            return Gap.CUT
        return self.broken or (Gap.FAILED if self.lost and not self.sound else None)

    def values(self) -> list[Any]:
        self.items.sort(key=itemgetter(0))
        return [value for _, value in self.items]
