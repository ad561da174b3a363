"""The server's runs. The journal makes and keeps them, here or on workers."""

from __future__ import annotations

import asyncio
import logging
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from block_runtime.engine.run import Run
from block_runtime.errors import UsageError
from block_runtime.results import RunResult
from block_runtime.server.state import Activity, RunState, run_state
from block_runtime.server.tally import Tally

if TYPE_CHECKING:
    from block_runtime.journal import Journal


@dataclass
class _Live:
    run: Run
    activity: Activity
    task: asyncio.Task[RunResult]


class Runs:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.closing = False
        """Set as the server stops, for streams of events to end."""
        self._live: dict[str, _Live] = {}
        self._tasks: set[asyncio.Task[RunResult]] = set()
        """Of the live runs, and of those about to begin."""
        self._tally = lru_cache(8)(lambda run_id, ended: Tally(journal, run_id))
        self._result = lru_cache(2)(lambda run_id, ended: journal.result(run_id))

    async def start(self, run: Run) -> str:
        """Returns once the journal has the run, or raises why it could not begin."""
        if self.closing:
            raise UsageError("The server is stopping. Start it again.", "stopping")
        begun, activity = asyncio.Event(), Activity()
        run.wants_all = True
        run.listeners += [activity, lambda event: begun.set()]
        task = asyncio.create_task(run.execute())
        task.add_done_callback(lambda task: begun.set())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        await begun.wait()
        if task.done():
            task.result()
        self._live[run.id] = _Live(run, activity, task)
        task.add_done_callback(partial(self._ended, run.id))
        return run.id

    async def cancel(self, run_id: str) -> None:
        summary = await asyncio.to_thread(self.journal.find, run_id)
        if live := self._live.get(summary.run_id):
            live.run.cancel()
        elif summary.status == "running":
            await asyncio.to_thread(self.journal.cancel, summary.run_id)

    def tally(self, run_id: str) -> Tally:
        """Workers' firings can land out of order, so they are read anew at the run's end."""
        summary = self.journal.find(run_id)
        return self._tally(summary.run_id, self.journal.remote and summary.ended)

    def result(self, run_id: str) -> RunResult:
        summary = self.journal.find(run_id)
        result: RunResult | None = self._result(summary.run_id, summary.ended)
        if not result or summary.status in ("running", "interrupted"):
            raise UsageError("The run has not ended. Wait for it, or resume it.", "run_in_use")
        return result

    def state(self, run_id: str) -> RunState:
        summary = self.journal.find(run_id)
        live = self._live.get(summary.run_id)
        status = "running" if live else summary.status
        result = None if status in ("running", "interrupted") else self.result(run_id)
        with self.tally(run_id).current() as tally:
            return run_state(tally, status, result, live.activity if live else Activity())

    async def close(self) -> None:
        """Runs in this process end as cancelled, and can be resumed. Those on workers go on."""
        self.closing, tasks = True, list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _ended(self, run_id: str, task: asyncio.Task[RunResult]) -> None:
        if (live := self._live.get(run_id)) and live.task is task:  # else a resume has begun
            del self._live[run_id]
        if not task.cancelled() and (error := task.exception()):
            logging.getLogger(__name__).error("Run %s broke off.", run_id, exc_info=error)
