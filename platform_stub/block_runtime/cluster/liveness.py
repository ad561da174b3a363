"""Tells that a worker lives, notices those that do not, and watches for news of its runs.

DBOS puts a lost worker's shards back in the queue, but it has to be told which worker is lost.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from block_runtime.cluster.database import Postgres, log
from block_runtime.cluster.shard_queue import busy_workers, recover_shards

MAX_HEARTBEAT_SECONDS = 1
_NEWS_POLL_SECONDS = 0.25
_HEARTBEAT = """INSERT INTO workers VALUES (?, now(), ? * INTERVAL '1 second')
    ON CONFLICT (id) DO UPDATE SET last_heartbeat = now()"""
# After an outage everyone has been silent, so only silence that this worker witnessed counts.
_REMOVE_LOST_WORKERS = """DELETE FROM workers WHERE takeover_after < least(
    now() - last_heartbeat, now() - pg_postmaster_start_time(), ? * INTERVAL '1 second'
) RETURNING id"""
_NEWS = """SELECT leases.id, cancelled, stopped_by, markups FROM leases JOIN attempts USING (run),
    LATERAL (SELECT jsonb_object_agg(endpoint, markup ORDER BY markup::numeric) AS markups
        FROM markups WHERE run = leases.run) AS highest
    WHERE worker = ? AND (cancelled OR markups IS NOT NULL)"""


class RunNews(NamedTuple):
    """What a shard under way must hear of the rest of its run."""

    cancelled: bool
    stopped_by: list[str] | None
    """The message and code of an error, if that and no person has stopped the run."""
    markups: dict[str, str] | None


class Heartbeat:
    """It has threads and a connection of its own, so that a busy worker does not seem lost.

    Making one signs the worker on, which it must be before it takes a shard.
    """

    def __init__(
        self,
        db: Postgres,
        worker: str,
        takeover_seconds: float,
        tell: Callable[[str, RunNews], object],
    ) -> None:
        """`tell` gets each lease of this worker whose run has news, again and again."""
        self._db = db
        self._worker = worker
        self._takeover_seconds = takeover_seconds
        self._tell = tell
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._last_beat = self._steady_since = time.monotonic()
        self._beat()

    def start(self) -> None:
        """Each check has a thread, as a call to DBOS may sleep for a minute after an outage."""
        beat_seconds = min(MAX_HEARTBEAT_SECONDS, self._takeover_seconds / 5)
        for check, seconds in [
            (self._beat, beat_seconds),
            (self._recover_lost_workers, beat_seconds),
            (self._pass_on_news, _NEWS_POLL_SECONDS),
        ]:
            thread = threading.Thread(target=self._repeat, args=(check, seconds), daemon=True)
            self._threads.append(thread)
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def sign_off(self) -> None:
        """Let the others have this worker's shards at once."""
        self._db.read("DELETE FROM workers WHERE id = ?", (self._worker,))

    def _repeat(self, check: Callable[[], None], seconds: float) -> None:
        while not self._stopping.wait(seconds):
            try:
                check()
            except Exception as error:
                log.warning("A routine check failed, and will be repeated: %s", error)

    def _beat(self) -> None:
        self._db.read(_HEARTBEAT, (self._worker, self._takeover_seconds))
        now = time.monotonic()
        if now - self._last_beat > self._takeover_seconds / 2:
            self._steady_since = now
        self._last_beat = now

    def _pass_on_news(self) -> None:
        for lease, *news in self._db.read(_NEWS, (self._worker,)):
            self._tell(lease, RunNews(*news))

    def _recover_lost_workers(self) -> None:
        """Every worker does this, as DBOS recovers a shard once however many ask."""
        witnessed_seconds = self._last_beat - max(self._steady_since, self._db.connected_at)
        for (lost,) in self._db.read(_REMOVE_LOST_WORKERS, (witnessed_seconds,)):
            log.info("Worker %s is lost.", lost)
        busy = busy_workers()  # first, so that a worker that starts just now does not seem lost
        signed_on = {worker for (worker,) in self._db.read("SELECT id FROM workers")}
        if recovered := recover_shards(busy - signed_on):
            log.info("Shards back in the queue: %d.", recovered)
