"""Tells that a worker lives, and gives the shards of lost workers back to the queue.

DBOS recovers a process's workflows only when a process with the same id starts again.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from dbos import DBOS, WorkflowStatus

from block_runtime.cluster.attempt import WORKFLOW, Attempt
from block_runtime.cluster.database import Postgres, log

_BEAT = """INSERT INTO workers VALUES (?, now(), ? * INTERVAL '1 second')
    ON CONFLICT (id) DO UPDATE SET seen = now()"""
# After an outage everyone has been silent, so only silence that this worker witnessed counts.
_GIVE_UP = """DELETE FROM workers WHERE silence < least(
    now() - seen, now() - pg_postmaster_start_time(), ? * INTERVAL '1 second'
) RETURNING id"""
_FIRST = "SELECT min(id) FROM workers WHERE seen + silence > now()"
_CANCELLED = "SELECT leases.id FROM leases JOIN attempts USING (run) WHERE worker = ? AND cancelled"
_SWEEP = 10_000


class Pulse:
    """It has threads and a connection of its own, so that a busy worker does not seem lost."""

    def __init__(
        self, db: Postgres, worker: str, silence: float, cancel: Callable[[str], object]
    ) -> None:
        """`cancel` gets each lease of this worker whose run has been cancelled."""
        self._db = db
        self._worker = worker
        self._silence = silence
        self._cancel = cancel
        self._ending = threading.Event()
        self._threads: list[threading.Thread] = []
        self._last_beat = self._steady_since = time.monotonic()
        self._beat()

    def start(self) -> None:
        """Each duty has a thread, as a call to DBOS may sleep for a minute after an outage."""
        beat = min(1, self._silence / 5)
        duties = {self._beat: beat, self._recover: beat, self._pass_on_cancels: 0.25, _sweep: 60}
        for duty in duties.items():
            self._threads.append(threading.Thread(target=self._repeat, args=duty, daemon=True))
            self._threads[-1].start()

    def end(self) -> None:
        self._ending.set()
        for thread in self._threads:
            thread.join()

    def sign_off(self) -> None:
        """Let the others have this worker's shards at once."""
        self._db.read("DELETE FROM workers WHERE id = ?", (self._worker,))

    def _repeat(self, duty: Callable[[], None], seconds: float) -> None:
        while not self._ending.wait(seconds):
            try:
                duty()
            except Exception as error:
                log.warning("A routine check failed, and will be repeated: %s", error)

    def _beat(self) -> None:
        self._db.read(_BEAT, (self._worker, self._silence))
        now = time.monotonic()
        if now - self._last_beat > self._silence / 2:
            self._steady_since = now
        self._last_beat = now

    def _pass_on_cancels(self) -> None:
        for (lease,) in self._db.read(_CANCELLED, (self._worker,)):
            self._cancel(lease)

    def _recover(self) -> None:
        if self._db.read(_FIRST) != [(self._worker,)]:  # one is enough, and two would race
            return
        witnessed = self._last_beat - max(self._steady_since, self._db.since)
        for (lost,) in self._db.read(_GIVE_UP, (witnessed,)):
            log.info("Worker %s is lost.", lost)
        begun = _shards(status="PENDING")
        known = {worker for (worker,) in self._db.read("SELECT id FROM workers")}
        if orphans := [shard.workflow_id for shard in begun if shard.executor_id not in known]:
            DBOS.resume_workflows(orphans)
            log.info("Shards back in the queue: %d.", len(orphans))


def _sweep() -> None:
    """The journal is the record of a run. DBOS's is kept only until lost workers may have woken."""
    before = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    if ended := _shards(status=["SUCCESS", "CANCELLED"], completed_before=before, limit=_SWEEP):
        DBOS.delete_workflows([shard.workflow_id for shard in ended])


def clear_queue(attempt: Attempt) -> None:
    """The shards of a cancelled run would each be taken, only to end at once."""
    if queued := _shards(status="ENQUEUED", workflow_id_prefix=f"{attempt.run_id}-{attempt.id}-"):
        DBOS.cancel_workflows([shard.workflow_id for shard in queued])


def _shards(**which: Any) -> list[WorkflowStatus]:
    return DBOS.list_workflows(name=WORKFLOW, load_input=False, load_output=False, **which)
