"""A run's firings as the journal has them, counted by node and read on demand."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from block_runtime.events import RowPath
from block_runtime.graph.model import Graph
from block_runtime.money import ZERO
from block_runtime.results import Failure

if TYPE_CHECKING:
    from block_runtime.journal import Journal

_PAGE = 500


class Stored(BaseModel):
    """A firing with its values. Inputs too large for the journal are None."""

    id: int
    node: str
    row: RowPath
    status: str
    inputs: dict[str, Any] | None
    outputs: list[tuple[str, Any]]
    errors: list[Failure]
    notices: list[tuple[str, str]]
    usd: Decimal
    started: float
    seconds: float

    def by_pin(self) -> dict[str, list[Any]]:
        values: dict[str, list[Any]] = {}
        for pin, value in self.outputs:
            values.setdefault(pin, []).append(value)
        return values


@dataclass(slots=True)
class Mark:
    """A firing without its values, of which a run may have more than fit in memory."""

    id: int
    status: str
    counts: dict[str, int]
    """How often it gave each pin."""
    lengths: dict[str, int]
    """Of the pins on which it gave a list."""
    errors: list[Failure]
    started: float
    seconds: float


@dataclass
class NodeTally:
    marks: dict[RowPath, Mark] = field(default_factory=dict)
    """The latest firing of each row."""
    statuses: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    lengths: Counter[str] = field(default_factory=Counter)
    errors: dict[RowPath, list[Failure]] = field(default_factory=dict)
    notices: dict[tuple[str, str], None] = field(default_factory=dict)
    usd: Decimal = ZERO

    def add(self, firing: dict[str, Any]) -> None:
        """Take a firing as the journal gives it, as a `Stored` for each would slow the run."""
        row, status = tuple(firing["row"]), firing["status"]
        if old := self.marks.get(row):
            self.statuses[old.status] -= 1
            self.counts.subtract(old.counts)
            self.lengths.subtract(old.lengths)
            self.errors.pop(row, None)
        errors = [Failure(**error) for error in firing["errors"]]
        mark = Mark(firing["id"], status, {}, {}, errors, firing["started"], firing["seconds"])
        self.marks[row] = mark
        self.statuses[status] += 1
        for pin, value in firing["outputs"]:
            mark.counts[pin] = mark.counts.get(pin, 0) + 1
            self.counts[pin] += 1
            if isinstance(value, list):
                mark.lengths[pin] = len(value)
        for pin, length in mark.lengths.items():
            self.lengths[pin] += length
        if errors:
            self.errors[row] = errors
        for code, message in firing["notices"]:
            self.notices[code, message] = None
        self.usd += Decimal(firing["usd"])


class Tally:
    def __init__(self, journal: Journal, run_id: str) -> None:
        self.journal = journal
        self.run_id = run_id
        self.request = journal.request(run_id)
        self.nodes: dict[str, NodeTally] = {}
        self._last = 0
        self._lock = threading.Lock()

    @contextmanager
    def current(self) -> Iterator[Tally]:
        """Read what the journal has gained, and keep other threads from doing so meanwhile."""
        with self._lock:
            for firing in self._read(None, self._last):
                if firing["node"] not in self.nodes:
                    self.nodes[firing["node"]] = NodeTally()
                self.nodes[firing["node"]].add(firing)
                self._last = firing["id"]
            yield self

    @cached_property
    def graph(self) -> Graph:
        return Graph.from_dict(self.request.graph)

    def stored(self, node: str) -> dict[RowPath, Stored]:
        return {tuple(firing["row"]): Stored(**firing) for firing in self._read(node, 0)}

    def load(self, mark: Mark) -> Stored:
        return Stored(**self.journal.firings(self.run_id, after=mark.id - 1, limit=1)[0])

    def _read(self, node: str | None, after: int) -> Iterator[dict[str, Any]]:
        while page := self.journal.firings(self.run_id, node=node, after=after, limit=_PAGE):
            yield from page
            after = page[-1]["id"]
