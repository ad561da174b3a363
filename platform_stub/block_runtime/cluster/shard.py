"""Some rows of a run, on the same engine as any run, under a lease."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Unpack

from pydantic_core import to_json

from block_runtime.cluster.job import ShardReport
from block_runtime.cluster.journal import SharedJournal
from block_runtime.cluster.lease import Lease
from block_runtime.engine.report import Report
from block_runtime.engine.run import Options, Run
from block_runtime.errors import UsageError
from block_runtime.events import Event
from block_runtime.graph.estimate import GraphEstimate
from block_runtime.journal import Record
from block_runtime.journal.request import base_urls
from block_runtime.results import Gap

_TELL_OTHERS = """UPDATE jobs SET exhausted = exhausted OR ?, refused = refused || ?::jsonb
    WHERE run = ?"""


class Shard(Run):
    """Making one reads from the database, and raises `UsageError` if it cannot run here."""

    def __init__(self, lease: Lease, **options: Unpack[Options]) -> None:
        self._lease, job = lease, lease.job
        self._winding_down = self._left_rows = False
        options["each"], options["journal"] = job.request.each, self
        super().__init__(job.graph, job.request.inputs, **options)
        job.journal.check_sandbox(job.summary, self.plan, self.credentials)
        for name in {*job.request.on_loopback} - {*base_urls(self.plan, self.credentials)}:
            raise UsageError(
                f"It would call the real {name}, but the submitter's base URL for that is local. "
                'Unset it there, or add --sandbox, or run without workers: --database "".',
                "wrong_sandbox",
            )
        self.id, self.now, self.indices = job.run_id, job.summary.started, lease.rows
        self.report = self._report = _Report(self.publish)
        self._record = Record(SharedJournal(job.db, lease), self)
        self._record.holds_delivery = True

    def open(self, run: Run) -> Record:
        return self._record

    def wind_down(self, seconds: float) -> None:
        """Begin no more rows, and give those under way so long to end."""
        self._winding_down = True
        self._changed.set()
        asyncio.get_running_loop().call_later(seconds, self._give_up)

    def hand_in(self) -> bool:
        """Leave its report, and what other shards should know. False if it has rows left."""
        if self._left_rows and not self._cancelled:
            self._lease.hand_back()
            return False
        self._record.deliver()
        report = self._report
        refused = {k: (e.message, e.code, e.status) for k, e in self.gateway.refused.items()}
        learnt = self.ledger.exhausted, to_json(refused).decode().replace("\\u0000", ""), self.id
        self._lease.finish(
            ShardReport(
                [self._outcomes.get(index) or self._blank(Gap.CUT) for index in self.indices],
                report.errors,
                list(report.said),
                list(report.fired),
                report.skipped,
                report.elsewhere,
            ),
            (_TELL_OTHERS, [learnt] if self.ledger.exhausted or refused else []),
        )
        return True

    def _give_up(self) -> None:
        if not self.scheduler.stopped:
            self._left_rows = True
            self._stop()

    async def _until(self, ready: Callable[[], bool]) -> None:
        await super()._until(lambda: not self._active if self._winding_down else ready())
        if self._winding_down and len(self._outcomes) < len(self.indices):
            self._give_up()

    def _estimate(self) -> GraphEstimate:
        return self._lease.job.estimate


class _Report(Report):
    """Keeps every notice, for the whole run to count. Only that can tell how it all ended."""

    def __init__(self, publish: Callable[[Event], None]) -> None:
        super().__init__(publish)
        self.said: dict[tuple[str | None, str, str], None] = {}

    def notice(self, node: str | None, code: str, message: str) -> None:
        if code not in ("never_fired", "over_budget"):
            self.said[node, code, message] = None
        super().notice(node, code, message)
