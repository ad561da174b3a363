"""A stream on its way into one list."""

from operator import itemgetter
from typing import Any

from block_runtime.events import RowPath
from block_runtime.graph.wiring import pick
from block_runtime.results import Gap


class Gathering:
    __slots__ = ("any_failed", "any_succeeded", "items", "pending", "whole_gap")

    def __init__(self) -> None:
        self.pending = 1
        """The streams that have not ended, and the rows whose value has not come."""
        self.items: list[tuple[RowPath, Any]] = []
        self.any_succeeded = self.any_failed = False
        self.whole_gap: Gap | None = None
        """Set if the stream was cut short or its source failed, which voids the whole list."""

    def add(self, path: RowPath, value: Any, fields: tuple[str, ...]) -> None:
        if type(value) is Gap:
            self.add_gap(value)
        else:
            self.items.append((path, pick(value, fields) if fields else value))
            self.any_succeeded = True

    def add_gap(self, gap: Gap, *, at_source: bool = False) -> None:
        if gap is Gap.NOTHING:
            self.any_succeeded = True
        elif gap is Gap.CUT or at_source:
            self.whole_gap = max(gap, self.whole_gap or gap)
        else:
            self.any_failed = True

    def gap(self) -> Gap | None:
        """Why the list cannot stand for the stream: it was cut, its source failed, or all did."""
        if self.pending:
            return Gap.CUT
        if self.whole_gap:
            return self.whole_gap
        return Gap.FAILED if self.any_failed and not self.any_succeeded else None

    def values(self) -> list[Any]:
        self.items.sort(key=itemgetter(0))
        return [value for _, value in self.items]
