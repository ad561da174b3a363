"""One attempt at a run on workers: what its shards share, and how their reports become a result."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING

from block_runtime.cluster.database import TOO_LARGE, Database, DatabaseError
from block_runtime.cluster.journal import Draft, SharedJournal
from block_runtime.engine.report import Report
from block_runtime.engine.run import Run
from block_runtime.graph.estimate import GraphEstimate, estimate
from block_runtime.journal import Record, Request, Summary
from block_runtime.journal.codec import load
from block_runtime.journal.history import load_outcome
from block_runtime.money import ZERO, as_text
from block_runtime.results import Failure, Gap, Outcome, RunResult

if TYPE_CHECKING:
    from block_runtime.graph.model import Graph

QUEUE = WORKFLOW = "shards"
SHARDS_AT_ONCE = 4
"""On each worker, so that one shard's slowest row leaves the worker little idle."""

_READY = """SELECT cap, drawn, cancelled FROM jobs WHERE run = ? AND attempt = ? AND NOT ended
    AND CASE WHEN cancelled THEN NOT EXISTS (SELECT FROM leases WHERE run = jobs.run)
    ELSE NOT EXISTS (SELECT FROM shards WHERE run = jobs.run AND report IS NULL) END"""


@dataclass
class ShardReport:
    """What a shard leaves for the result. With a `refusal`, it could not begin."""

    outcomes: list[Outcome] = field(default_factory=list)
    errors: list[Failure] = field(default_factory=list)
    notices: list[tuple[str | None, str, str]] = field(default_factory=list)
    fired: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    elsewhere: dict[str, int] = field(default_factory=dict)
    refusal: Failure | None = None

    @classmethod
    def load(cls, data: bytes) -> ShardReport:
        saved = load(data)
        saved["outcomes"] = [load_outcome(outcome) for outcome in saved["outcomes"]]
        saved["errors"] = [Failure(**error) for error in saved["errors"]]
        saved["refusal"] = saved["refusal"] and Failure(**saved["refusal"])
        return cls(**saved)


class Job:
    def __init__(self, db: Database, run_id: str, attempt: str) -> None:
        self.db = db
        self.run_id = run_id
        self.attempt = attempt
        self.journal = SharedJournal(db)

    @cached_property
    def request(self) -> Request:
        return self.journal.request(self.run_id)

    @cached_property
    def summary(self) -> Summary:
        return self.journal.find(self.run_id)

    @cached_property
    def graph(self) -> Graph:
        return self.request.rebuilt()

    @cached_property
    def estimate(self) -> GraphEstimate:
        return estimate(self.graph, self.request.inputs, each=self.request.each)

    def price(self, rows: range) -> Decimal:
        """Their share of the estimate."""
        try:
            return self.estimate.usd * len(rows) / len(self.request.each or "1")
        except Exception:  # the shard will tell why it cannot run
            return ZERO

    def conclude(self) -> bool:
        """Write the result if no shard has more to add. Any process may try, and one gets True."""
        if not (ready := self.db.read(_READY, (self.run_id, self.attempt))):
            return False
        try:
            return self._end(self._result(*ready[0]))
        except Exception as error:  # the run must end all the same
            if isinstance(error, DatabaseError) and error.state != TOO_LARGE:
                raise
            report = Report(lambda _: None)
            for spent in self.journal.spent(self.run_id):
                report.charge(*spent)
            message = (
                f"Its result could not be made: {error} `exa-blocks runs export` has its work."
            )
            errors = [Failure(None, [], "no_result", message)]
            return self._end(RunResult(self.run_id, "failed", {}, errors, [], report.cost))

    def _result(self, cap: Decimal, drawn: Decimal, cancelled: bool) -> RunResult:
        query = "SELECT first_row, end_row, report FROM shards WHERE run = ? ORDER BY 1"
        whole = _Whole(self, cap, cancelled)
        for first, end, report in self.db.read(query, (self.run_id,)):
            if report:
                whole.add(range(first, end), ShardReport.load(report))
        return whole.result_with(drawn)

    def _end(self, result: RunResult) -> bool:
        draft = Draft(self.db)
        draft.journal.end(result)
        opening = "SELECT conclude(?, ?)", [(self.run_id, self.attempt)]
        return bool(self.db.exchange(opening, *draft.statements, ("SELECT true", [()])))


class _Whole(Run):
    """The run as if one process had done it all. It is never executed."""

    def __init__(self, job: Job, cap: Decimal, cancelled: bool) -> None:
        super().__init__(job.graph, job.request.inputs, each=job.request.each, budget=cap)
        self.id, self._cancelled = job.run_id, cancelled
        self.record = Record(job.journal, self)
        for spent in job.journal.spent(self.id):
            self.carry_over(*spent)

    def add(self, rows: range, part: ShardReport) -> None:
        report = self.report
        self._outcomes |= zip(rows, part.outcomes, strict=False)
        if refusal := part.refusal:
            self._outcomes |= dict.fromkeys(rows, self._blank(Gap.FAILED, [refusal]))
            part.errors = [] if refusal in report.errors else [refusal]
            report.skipped = dict.fromkeys(self.plan.steps, "its rows failed") | report.skipped
        for failure in part.errors:
            report.failure(failure)
        for notice in part.notices:
            report.notice(*notice)
        report.fired.update(part.fired)
        report.skipped = part.skipped | report.skipped
        for what, count in part.elsewhere.items():
            report.elsewhere[what] = report.elsewhere.get(what, 0) + count

    def result_with(self, drawn: Decimal) -> RunResult:
        if (lost := drawn - self.report.cost.usd) > 0:
            self.report.notice(
                None,
                "worker_lost",
                f"A worker was lost with ${as_text(lost)} reserved for calls that it may have "
                "sent. That counts against the cap, and is not on this bill.",
            )
        if self._cancelled:  # nodes that never fired need no other reason
            self.report.fired.update(self.plan.steps)
        return self._conclude()

    def _check(self, *, needs_keys: bool) -> None:
        """Even a graph that cannot run here gets a result."""

    def _estimate(self) -> GraphEstimate:
        return GraphEstimate()
