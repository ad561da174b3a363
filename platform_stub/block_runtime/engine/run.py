"""One run of a graph, on one set of inputs or on each row of a batch."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from block_runtime.calls.credentials import Credentials
from block_runtime.calls.gateway import Gateway, Tape
from block_runtime.engine import cap
from block_runtime.engine.lanes import Lane
from block_runtime.engine.report import Report
from block_runtime.engine.scheduler import GRACE, MAX_ROWS, Scheduler
from block_runtime.errors import BlockError, GraphError, UsageError
from block_runtime.events import Event, RowFinished, RunFinished, RunStarted
from block_runtime.results import Failure, Gap, Outcome, RunResult, has_output, joined, status_of

if TYPE_CHECKING:
    from block_runtime.block import Block
    from block_runtime.calls.cache import Cache
    from block_runtime.calls.limiter import Limiter
    from block_runtime.engine.context import Context
    from block_runtime.engine.matcher import Matcher
    from block_runtime.engine.record import Record, Recorder
    from block_runtime.graph.estimate import GraphEstimate
    from block_runtime.graph.model import Graph

CAPACITY = 128


class Options(TypedDict, total=False):
    each: Iterable[Mapping[str, Any] | BlockError] | None
    """The rows of a batch, each laid over `inputs`. An error stands for a row that is unusable."""
    credentials: Credentials | None
    budget: cap.Budget
    cache: Cache | None
    journal: Recorder | None
    tape: Tape | None
    replace: Mapping[str, type[Block]] | None
    """Blocks to use in place of others, by node or by block name."""
    listeners: Iterable[Callable[[Event], None]]
    capacity: int
    """The most busy rows of each level."""
    limiters: Callable[[str, float], Limiter] | None
    """Gives the rate limiter for a name and a rate, where processes have to share them."""


class Run:
    """Making one checks the graph, inputs and keys, and raises `UsageError`. It spends nothing."""

    wants_all = False
    """Whether blocks give even the outputs that no link reads, for a person to look at."""

    def __init__(
        self, graph: Graph, inputs: Mapping[str, Any] | None = None, **options: Unpack[Options]
    ) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"A run has no option '{unknown.pop()}'.")
        each, tape = options.get("each"), options.get("tape")
        self.graph = graph
        self.inputs = dict(inputs or {})
        self.each = None if each is None else list(each)
        self.credentials = options.get("credentials") or Credentials()
        self.capacity = max(1, options.get("capacity", CAPACITY))
        self.listeners = list(options.get("listeners", ()))
        self.plan = graph.plan(options.get("replace"))
        self.indices = range(1 if self.each is None else len(self.each))
        """The rows of the batch to work on: all, but in a shard."""
        self._check(needs_keys=not (tape and tape.offline))
        self.estimate = self._estimate()
        self.ledger = cap.ledger_for(options.get("budget"), graph.budget)

        self.now = (tape and tape.now) or datetime.now(UTC)
        self.id = os.urandom(6).hex()
        self.gateway = Gateway(options.get("cache"), tape, options.get("limiters"))
        self.report = Report(self.publish)
        self.scheduler = Scheduler(self)
        self.record: Record | None = None
        self.result: RunResult | None = None
        self.undos: dict[Callable[[], Awaitable[None]], Context] = {}
        self.block_state: dict[object, Any] = {}
        self._journal = options.get("journal")
        self._lanes: dict[object, Lane] = {}
        self._active: dict[Matcher, int] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._changed = asyncio.Event()
        self._cancelled = False
        self._fault: Exception | None = None

    async def execute(self) -> RunResult:
        """Run to the end. If the task is cancelled, `result` holds what was finished."""
        if self._journal:
            self.record = self._journal.open(self)
            self.listeners.insert(0, self.record.on_event)
        try:
            self._announce()
            await self._drive()
        except asyncio.CancelledError:
            self.cancel()
            raise
        finally:
            try:
                await self.scheduler.close()
                if self._cancelled:
                    await asyncio.gather(*(self._undo(*item) for item in self.undos.items()))
            finally:
                self.result = self._conclude()
                self.publish(RunFinished(self.result))
        if self._fault:
            raise self._fault
        return self.result

    def cancel(self) -> None:
        """Stop soon, and let `execute` give what was finished. Call it on the run's loop."""
        self._cancelled |= not self.scheduler.stopped
        self._stop()

    def abort(self, error: Exception) -> None:
        """Stop, as the run itself cannot go on. An error that is no `BlockError` is raised."""
        if not isinstance(error, BlockError) or self.result:
            self._fault = self._fault or error
        elif not self.scheduler.stopped:
            self._stop()
            self.report.failure(Failure(None, [], error.code, error.message))
        self._stop()

    def carry_over(self, node: str, usd: Decimal, estimated: bool) -> None:
        """Count what was spent before a resume, in the bill and against the cap."""
        self.ledger.spent += usd
        self.report.charge(node, usd, estimated)

    def publish(self, event: Event) -> None:
        for listener in self.listeners:
            try:
                listener(event)
            except Exception as error:
                self.abort(error)

    def lane(self, level: object) -> Lane:
        if level not in self._lanes:
            self._lanes[level] = Lane(partial(self._room, level))
        return self._lanes[level]

    def _check(self, *, needs_keys: bool) -> None:
        if problems := self.plan.check(self.credentials if needs_keys else None):
            raise GraphError(problems)
        if len(self.indices) > MAX_ROWS:
            raise UsageError(f"A batch has at most {MAX_ROWS:,} rows. Split it.", "too_many_rows")

    def _estimate(self) -> GraphEstimate:
        return self.plan.estimate(self.inputs, self.each)

    async def _undo(self, undo: Callable[[], Awaitable[None]], ctx: Context) -> None:
        try:
            await asyncio.wait_for(undo(), GRACE)
        except Exception as error:
            message = f"Its remote work could not be stopped, and may go on: {error}"
            self.report.failure(Failure(ctx.node, list(ctx.row), "not_stopped", message))

    def _stop(self) -> None:
        self.scheduler.stop()
        self._changed.set()

    def _announce(self) -> None:
        self.publish(RunStarted(self.id))
        if self.credentials.sandbox:
            self.report.label_as_sandbox()
        if self.estimate.usd > self.ledger.cap:
            warning = cap.may_stop(self.estimate.usd, self.ledger.cap)
            self.report.notice(None, "estimate_over_budget", warning)

    def _room(self, level: object) -> int:
        return cap.room(self.ledger, self.capacity, self.estimate.row_prices.get(level))

    async def _drive(self) -> None:
        for index in self.indices:
            if len(self._active) >= self._room(None):
                await self._until(lambda: len(self._active) < self._room(None))
            if self.scheduler.stopped:
                return
            self._begin(index, {} if self.each is None else self.each[index])
        await self._until(lambda: not self._active)

    async def _until(self, ready: Callable[[], bool]) -> None:
        while not (ready() or self.scheduler.stopped):
            self._changed.clear()
            await self._changed.wait()

    def _begin(self, index: int, row: Mapping[str, Any] | BlockError) -> None:
        path = () if self.each is None else (index,)
        try:
            inputs = self.graph.bind_row(self.inputs, row)
        except BlockError as error:
            failure = Failure(None, list(path), error.code, error.message)
            self.report.failure(failure)
            self._keep(index, self._blank(Gap.FAILED, [failure]))
            return
        matcher = self.plan.matcher(self, path, self._finished, None)
        self._active[matcher] = index
        matcher.start(inputs)

    def _finished(self, matcher: Matcher) -> None:
        self._keep(self._active.pop(matcher), matcher.outcome())
        self._changed.set()

    def _keep(self, index: int, outcome: Outcome) -> None:
        self._outcomes[index] = outcome
        if self.each is not None and self.listeners:
            self.publish(RowFinished(index, outcome))

    def _blank(self, gap: Gap, errors: Sequence[Failure] = ()) -> Outcome:
        names, lists = self.graph.outputs, self.plan.list_outputs
        outputs: dict[str, Any] = {name: [] if name in lists else None for name in names}
        status = status_of(False, failed=True, cut=False, cancelled=gap is Gap.CUT)
        return Outcome(status, outputs, errors, dict.fromkeys(names, gap))

    def _conclude(self) -> RunResult:
        report, outcomes = self.report, self._outcomes
        outcomes |= {i: matcher.outcome(cancelled=True) for matcher, i in self._active.items()}
        rows = [outcomes.get(index) or self._blank(Gap.CUT) for index in self.indices]
        if self.each is None:
            outputs = rows[0].outputs
        else:
            outputs = joined(rows, self.graph.outputs, self.plan.list_outputs)
        gave = any(row.status == "ok" or has_output(row.outputs) for row in rows)
        cut = any(row.status == "over_budget" for row in rows)
        if cut and (self.ledger.exhausted or not report.has_notice("nested_budget")):
            said = cap.has_stopped(
                self.ledger.cap, self.graph.budget, self.id if self.record else None
            )
            report.notice(None, "over_budget", said)
        if not self._active and outcomes:
            for node, reason in self.plan.never_fired(report):
                report.notice(node, "never_fired", f"It never ran, because {reason}.")
        return RunResult(
            self.id,
            status_of(gave, failed=bool(report.errors), cut=cut, cancelled=self._cancelled),
            outputs,
            sorted(report.errors, key=lambda failure: failure.row),
            report.notices,
            report.cost,
            None if self.each is None else rows,
        )
