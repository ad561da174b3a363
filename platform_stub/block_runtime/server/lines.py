"""A node's inputs or one of its outputs as the lines of a table, each with its row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import Field

from block_runtime.errors import UsageError, suggest
from block_runtime.events import RowPath
from block_runtime.graph.wiring import RowStep
from block_runtime.results import Failure
from block_runtime.server.api_types import (
    ApiReply,
)
from block_runtime.server.outline import levels
from block_runtime.server.tally import Mark, NodeTally, Tally

BATCH = "batch"
"""The name of the outermost level in a run over a sheet."""


class ValueLine(ApiReply):
    row: list[int]
    value: Any = None
    error: str | None = None
    status: str | None = Field(default=None, description="For a row of a batch, how it ended.")


class ValuePage(ApiReply):
    total: int
    levels: list[str] = Field(description="What each number of a line's `row` counts.")
    lines: list[ValueLine]


@dataclass(frozen=True)
class Followed:
    """A row. The rows around it and within it belong to it."""

    levels: Sequence[str] = ()
    row: Sequence[int] = ()

    def meets(self, levels: Sequence[str], row: RowPath) -> bool:
        own, other = zip(self.levels, self.row, strict=False), zip(levels, row, strict=False)
        return all(a == b for a, b in zip(own, other, strict=False))


class _Place(NamedTuple):
    row: RowPath
    mark: Mark
    nth: int | None = None
    """Which of the values of an *each* pin, or which item of a list."""
    failure: Failure | None = None


class Table:
    """With no `pin`, the node's inputs. A list on a pin is spread over a line for each item."""

    def __init__(self, tally: Tally, node: str, pin: str | None, followed: Followed) -> None:
        if not (step := tally.graph.plan().steps.get(node)):
            raise UsageError(f"The run has no node '{node}'.", "not_found")
        if pin and isinstance(step, RowStep):
            pins = {*step.output_schema.get("properties", ()), *step.block.Output.model_fields}
            if pin not in {*pins, *step.wanted, "error"}:
                raise UsageError(
                    f"'{node}' has no output '{pin}'.{suggest(pin, pins)}", "not_found"
                )
        self.tally, self.pin = tally, pin
        self.is_stream = pin in step.each
        self.levels = node_levels(tally, node) + [f"{node}.{pin}"] * self.is_stream
        marks = sorted(tally.nodes.get(node, NodeTally()).marks.items())
        places = (place for row, mark in marks for place in self._places(row, mark))
        self.places = [p for p in places if not followed.row or followed.meets(self.levels, p.row)]

    def lines(self, start: int = 0, end: int | None = None) -> Iterator[ValueLine]:
        @lru_cache(1)
        def values(index: int) -> list[Any]:
            firing = self.tally.load(marks[index])
            return firing.by_pin().get(self.pin, []) if self.pin else [firing.inputs]

        marks = {place.mark.id: place.mark for place in self.places[start:end]}
        for row, mark, nth, failure in self.places[start:end]:
            if failure:
                yield ValueLine(row=list(row), error=failure.message)
            elif nth is None:
                yield ValueLine(row=list(row), value=values(mark.id)[0])
            else:
                given = values(mark.id) if self.is_stream else values(mark.id)[0]
                yield ValueLine(row=list(row), value=given[nth])

    def _places(self, row: RowPath, mark: Mark) -> Iterator[_Place]:
        if not (pin := self.pin):
            yield _Place(row, mark)
            return
        if self.is_stream:
            failures = {tuple(error.row): error for error in mark.errors}
            for nth in range(mark.counts.get(pin, 0)):
                yield _Place((*row, nth), mark, nth, failures.get((*row, nth)))
        elif pin in mark.lengths:
            yield from (_Place(row, mark, nth) for nth in range(mark.lengths[pin]))
        elif pin in mark.counts:
            yield _Place(row, mark)
        if mark.status == "failed" and mark.errors:
            yield _Place(row, mark, failure=mark.errors[-1])


def node_levels(tally: Tally, node: str) -> list[str]:
    step = tally.graph.plan().steps[node]
    outer = [] if tally.request.each is None else [BATCH]
    return outer + (levels(step) if isinstance(step, RowStep) else [node])


def trace(tally: Tally, followed: Followed) -> dict[str, str]:
    """How each node that had a part in a row fared in it: `ok`, `failed` or `skipped`."""
    fared = {}
    for node in tally.graph.plan().steps:
        own = node_levels(tally, node)
        if any(a != b for a, b in zip(own, followed.levels, strict=False)):
            continue
        marks = tally.nodes.get(node, NodeTally()).marks
        met = [mark for row, mark in marks.items() if followed.meets(own, row)]
        opens = followed.levels[len(own) : len(own) + 1]
        # A node that opened the row answers for that row alone, and not for its siblings.
        within = own + list(opens) if opens and opens[0].startswith(f"{node}.") else own
        failed = any(followed.meets(within, tuple(e.row)) for mark in met for e in mark.errors)
        fared[node] = "failed" if failed else "ok" if met else "skipped"
    return fared
