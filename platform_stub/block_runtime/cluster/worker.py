"""A process that takes shards from DBOS's queue and runs them."""

from __future__ import annotations

import math
import os
import socket
from asyncio import get_running_loop
from functools import lru_cache, partial
from typing import NamedTuple

import anyio
from anyio import to_thread

from block_runtime.cluster.attempt import MAX_SHARDS_PER_WORKER, Attempt
from block_runtime.cluster.database import LEASE_LOST, Address, DatabaseError, Postgres, log
from block_runtime.cluster.lease import Lease
from block_runtime.cluster.liveness import Heartbeat, RunNews
from block_runtime.cluster.shard import Shard
from block_runtime.cluster.shard_queue import (
    cancel_queued_shards,
    join_queue,
    leave_queue,
    look_for_shards,
)
from block_runtime.cluster.sharing import SharedLimiters
from block_runtime.engine.scheduler import GRACE_SECONDS
from block_runtime.engine.state import CAPACITY
from block_runtime.errors import UsageError
from block_runtime.money import as_text
from block_runtime.results import Failure

TAKEOVER_SECONDS = 15
"""The silence after which a worker counts as lost."""
_LEASE_POLL_SECONDS = 0.2
_RETRY_SECONDS = 1
_WORKFLOW_END_SECONDS = 0.02
"""About how long DBOS takes to note that a workflow has ended, and so that there is room."""


class _DequeuedShard(NamedTuple):
    attempt: Attempt
    rows: range
    ended: anyio.Event


class Worker:
    """One to a process. It reads its keys anew for each shard, so a mended one needs no restart."""

    def __init__(
        self,
        address: Address,
        *,
        capacity: int = CAPACITY,
        takeover_seconds: float = TAKEOVER_SECONDS,
        allow_private: bool = False,
    ) -> None:
        self.id = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(2).hex()}"
        self._address = address
        self._allow_private = allow_private
        self._capacity = capacity
        self._takeover_seconds = takeover_seconds
        self._limiters = SharedLimiters(self._connect())
        self._attempt = lru_cache(2 * MAX_SHARDS_PER_WORKER)(partial(Attempt, self._connect()))
        self._shards: dict[str, Shard] = {}
        """Those under way, by the id of their lease."""
        self._stopping = False
        self._to_run, self._dequeued = anyio.create_memory_object_stream[_DequeuedShard](math.inf)

    async def serve(self) -> None:
        """Work until `stop`. Raises `UsageError` if the database cannot be reached at the start."""
        loop = get_running_loop()

        def tell(lease_id: str, news: RunNews) -> None:
            """Called on another thread, which must not wait for a busy event loop."""
            if shard := self._shards.get(lease_id):
                loop.call_soon_threadsafe(shard.hear, news)

        heartbeat = Heartbeat(self._connect(), self.id, self._takeover_seconds, tell)
        await join_queue(self._address, self.id, self._workflow)
        heartbeat.start()
        log.info("Worker %s is ready, on %s.", self.id, self._address)
        async with anyio.create_task_group() as deadline:
            async with anyio.create_task_group() as shards, self._dequeued:
                async for dequeued in self._dequeued:
                    shards.start_soon(self._work_on, dequeued)
                deadline.start_soon(self._wind_down)
            deadline.cancel_scope.cancel()
        await to_thread.run_sync(heartbeat.stop)
        await leave_queue()
        heartbeat.sign_off()

    def stop(self) -> None:
        log.info(
            "Stopping: rows under way get %d s to end. A second Ctrl-C ends it now.", GRACE_SECONDS
        )
        self._stopping = True
        self._to_run.close()

    def _connect(self) -> Postgres:
        return Postgres(self._address, max_outage_seconds=math.inf)

    async def _wind_down(self) -> None:
        for shard in self._shards.values():
            shard.wind_down()
        await anyio.sleep(GRACE_SECONDS)
        for shard in self._shards.values():
            shard.control.stop()

    async def _workflow(self, run_id: str, attempt_id: str, rows: range) -> None:
        """Return once the shard has ended. If this worker stops first, it stays for another.

        The shard runs in a task of `serve`, outside the workflow's context, as its checkpoints are
        the journal's and not DBOS's steps.
        """
        ended = anyio.Event()
        if not self._stopping:
            self._to_run.send_nowait(_DequeuedShard(self._attempt(run_id, attempt_id), rows, ended))
        await ended.wait()

    async def _work_on(self, shard: _DequeuedShard) -> None:
        """Try until the shard needs no more work, or this worker stops."""
        while not (self._stopping or shard.ended.is_set()):
            lease = Lease(shard.attempt, shard.rows)
            try:
                if await self._try_shard(lease):
                    shard.ended.set()
            except Exception as error:
                if isinstance(error, DatabaseError) and error.state == LEASE_LOST:
                    log.info("%s: given up, as this worker was silent too long.", lease)
                else:
                    log.exception("%s: it failed, and will be tried again.", lease)
                    await anyio.sleep(_RETRY_SECONDS)
                await to_thread.run_sync(lease.drop)
        await anyio.sleep(_WORKFLOW_END_SECONDS)
        if not self._stopping:
            look_for_shards()

    async def _try_shard(self, lease: Lease) -> bool:
        """Whether the shard needs no more work. If it was the last, this ends its run too."""
        attempt = lease.attempt
        estimate = await to_thread.run_sync(attempt.estimate_for, lease.rows)
        answer = await to_thread.run_sync(lease.take, self.id, estimate)
        if answer == "wait":
            await anyio.sleep(_LEASE_POLL_SECONDS)
            return False
        if answer == "granted" and not await self._run_shard(lease):
            return False
        if await to_thread.run_sync(attempt.conclude):
            log.info("Run %s has ended.", attempt.run_id)
        if answer == "attempt_over":
            await to_thread.run_sync(cancel_queued_shards, attempt)
        return True

    async def _run_shard(self, lease: Lease) -> bool:
        """Whether the shard has ended."""
        try:
            shard = await to_thread.run_sync(
                Shard, lease, self._limiters, self._capacity, self._allow_private
            )
        except UsageError as error:
            log.warning("%s: %s", lease, error.message)
            message = f"On the worker {socket.gethostname()}: {error.message}"
            report = {"refusal": Failure(None, [], error.code, message)}
            await to_thread.run_sync(lease.finish, report)
            return True
        if self._stopping:
            await to_thread.run_sync(lease.hand_back)
            return False
        self._shards[lease.id] = shard
        try:
            result = await shard.execute()
        finally:
            del self._shards[lease.id]
        ended = await to_thread.run_sync(shard.end_lease)
        status = result.status if ended else "handed back"
        log.info("%s: %s, $%s.", lease, status, as_text(result.cost.usd))
        return ended
