"""Hands runs to the workers, follows them and cancels them."""

from __future__ import annotations

import asyncio
import json
import os
import time
from collections.abc import Mapping
from math import ceil
from typing import TYPE_CHECKING, Any

from block_runtime.calls.gateway import RESEND
from block_runtime.calls.guard import ALLOW_PRIVATE
from block_runtime.calls.ledger import Ledger
from block_runtime.cluster.database import RUN_IN_USE, DatabaseError
from block_runtime.cluster.job import QUEUE, SHARDS_AT_ONCE, WORKFLOW, Job, ShardReport
from block_runtime.cluster.journal import Draft, SharedJournal
from block_runtime.cluster.sharing import SharedLimiters
from block_runtime.engine.run import Run
from block_runtime.errors import BlockError
from block_runtime.events import Charged, RowFinished, RunFinished, RunStarted
from block_runtime.graph.model import Graph
from block_runtime.journal import Summary
from block_runtime.journal.journal import Opening, in_use
from block_runtime.journal.record import SERVED
from block_runtime.money import ZERO
from block_runtime.results import Outcome, RunResult

if TYPE_CHECKING:
    from block_runtime.calls.credentials import Credentials
    from block_runtime.graph.plan import Plan

SHARD_ROWS = 64
"""The most rows of a shard."""
_POLL = 0.1
_ALIVE = "SELECT id FROM workers WHERE seen + silence > now()"
# Just after a restart of the database, every worker has been silent.
_ANY_WORKER = """SELECT id FROM workers
    WHERE greatest(seen, pg_postmaster_start_time()) + silence > now() LIMIT 1"""
_DROP_LOST = f"DELETE FROM leases WHERE run = ? AND worker NOT IN ({_ALIVE})"
_CANCEL = "UPDATE jobs SET cancelled = true WHERE run = ? AND NOT ended RETURNING attempt"
# A run's first shards go before the later shards of all others, so a small run need not wait.
_ENQUEUE = f"""SELECT dbos.enqueue_workflow(
    '{WORKFLOW}', '{QUEUE}',
    ARRAY[to_json(run), to_json(attempt), to_json(first_row), to_json(end_row)],
    workflow_id => concat_ws('-', run, attempt, first_row), priority => first_row / ? + 1
) FROM jobs JOIN shards USING (run) WHERE run = ?"""


class RemoteRun(Run):
    """`execute` submits it and follows it. If that task or process ends, the run goes on.

    Its events are `RunStarted`, `Notice`, `Charged` (by node), `RowFinished` and `RunFinished`.
    """

    async def submit(self) -> None:
        """Put it in the queue, and return at once."""
        assert isinstance(self._journal, Opening)
        assert isinstance(self._journal.journal, ClusterJournal)
        self._cluster = self._journal.journal
        self._job = Job(self._cluster.server, self.id, os.urandom(4).hex())
        await asyncio.to_thread(self._enqueue, self._journal)
        self._announce()
        await self._tell_of_no_workers()

    async def execute(self) -> RunResult:
        await self.submit()
        try:
            result = await self._follow()
        except DatabaseError as error:
            message = f"{error.message} The run {self.id} is kept, and goes on when that is mended."
            raise BlockError(message, error.code) from None
        self.publish(RunFinished(result))
        if self._fault:
            raise self._fault
        return result

    async def _follow(self) -> RunResult:
        told: set[int] = set()
        while True:
            began = time.monotonic()
            self.result = await asyncio.to_thread(self._look)
            await self._tell_progress(told)
            if self.result:
                return self.result
            await self._tell_of_no_workers()
            await asyncio.sleep(max(_POLL, min(2, 5 * (time.monotonic() - began))))

    def _check(self, *, needs_keys: bool) -> None:
        super()._check(needs_keys=False)

    def _enqueue(self, opening: Opening) -> None:
        assert opening.request
        db, cache, header = self._job.db, self.gateway.cache, Draft(self._job.db)
        header.journal.begin(self, opening.request)
        workers = len(db.read(_ALIVE))
        count = len(self.indices) or 1
        size = min(SHARD_ROWS, ceil(count / SHARDS_AT_ONCE / max(1, workers)))
        shards = [(self.id, n, min(n + size, len(self.indices))) for n in range(0, count, size)]
        settings = {
            "sandbox": bool(self.credentials.sandbox),
            "cache_seconds": cache.ttl if cache else 0,
            "wants_all": self.wants_all,
            "resend": self.credentials.setting(RESEND) == "1",
            "allow_private": self.credentials.setting(ALLOW_PRIVATE) == "1",
        }
        job = (self.id, self._job.attempt, json.dumps(settings), self.ledger.cap, self.ledger.spent)
        try:
            db.write(
                ("SELECT submit(?, ?, ?, ?, ?)", [job]),
                *header.statements,
                ("INSERT INTO shards VALUES (?, ?, ?)", shards),
                (_ENQUEUE, [(size, self.id)]),
            )
        except DatabaseError as error:
            raise in_use(self.id) if error.state == RUN_IN_USE else error from None

    def _look(self) -> RunResult | None:
        """The result, if there is one by now."""
        if self.scheduler.stopped:
            self._cluster.cancel(self.id)
        query = "SELECT 1 FROM runs WHERE run = ? AND status = 'running'"
        return None if self._job.db.read(query, (self.id,)) else self._cluster.result(self.id)

    async def _tell_of_no_workers(self) -> None:
        if not await asyncio.to_thread(self._job.db.read, _ANY_WORKER):
            message = "No worker is running, so the run waits. Start one with `exa-blocks worker`."
            self.report.notice(None, "no_workers", message)

    async def _tell_progress(self, told: set[int]) -> None:
        for node, spent, estimated in await asyncio.to_thread(self._cluster.spent, self.id):
            if usd := spent - self.report.by_node.get(node, ZERO):
                self.carry_over(node, usd, estimated)
                self.publish(Charged(node, (), usd, estimated))
        if self.each is not None and self.listeners:
            for index, outcome in await asyncio.to_thread(self._ended_rows, told):
                told.add(index)
                if outcome.status != "cancelled":
                    self.publish(RowFinished(index, outcome))

    def _ended_rows(self, told: set[int]) -> list[tuple[int, Outcome]]:
        if self.result:
            return [row for row in enumerate(self.result.rows or ()) if row[0] not in told]
        db, ended = self._job.db, "FROM shards WHERE run = ? AND report IS NOT NULL"
        new = [n for (n,) in db.read(f"SELECT first_row {ended}", (self.id,)) if n not in told]
        query = f"SELECT first_row, report {ended} AND first_row = ANY(?::integer[])"
        return [
            row
            for first, report in db.read(query, (self.id, new))
            for row in enumerate(ShardReport.load(report).outcomes, first)
        ]


class ClusterJournal(SharedJournal):
    remote = True
    run_class = RemoteRun

    def new_run(self, graph: Graph, inputs: Mapping[str, Any] | None = None, **options: Any) -> Run:
        """A run that needs something of this process stays in it, under the shared rate limits."""
        if not (reason := _why_not_on_workers(graph, options)):
            return super().new_run(graph, inputs, **options)
        options.setdefault("limiters", SharedLimiters(self.server))
        run = SharedJournal(self.server).new_run(graph, inputs, **options)
        message = f"This run stays in this process and uses its keys, because {reason}."

        def tell(event: object) -> None:
            if type(event) is RunStarted:
                run.report.notice(None, "runs_here", message)

        run.listeners.append(tell)
        return run

    def cancel(self, run_id: str) -> None:
        """Have every worker stop. The run ends, with what was finished, once they all have."""
        run_id = self.find(run_id).run_id
        if marked := self.server.exchange((_DROP_LOST, [(run_id,)]), (_CANCEL, [(run_id,)])):
            Job(self.server, run_id, marked[0][0]).conclude()
        else:
            super().cancel(run_id)

    def check_sandbox(self, summary: Summary, plan: Plan, credentials: Credentials) -> None:
        """Whether the variables point to a served sandbox is for each worker to check."""
        if summary.sandbox != SERVED or credentials.sandbox:
            super().check_sandbox(summary, plan, credentials)


def _why_not_on_workers(graph: Graph, options: Mapping[str, Any]) -> str | None:
    if secrets := graph.plan().secret_inputs():
        return f"its input '{secrets[0]}' is secret, and so cannot go through the database"
    if graph.blocks and Graph.from_dict(graph.to_dict()).blocks.keys() != graph.blocks.keys():
        return "its graph brings blocks of its own"
    reasons = {
        "it pins or replaces nodes": options.get("replace"),
        "it records or replays calls": options.get("tape"),
        "its sandbox searches files of this machine": (options.get("details") or {}).get("docs"),
        "it shares a cap or rate limits with other runs here": options.get("limiters")
        or isinstance(options.get("budget"), Ledger),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)
