"""A process that takes shards from DBOS's queue and runs them."""

from __future__ import annotations

import asyncio
import math
import os
import socket
from contextvars import Context
from functools import lru_cache, partial

from dbos import DBOS

from block_runtime.cluster.attempt import QUEUE, SHARDS_AT_ONCE, WORKFLOW, Attempt
from block_runtime.cluster.database import LEASE_LOST, Address, DatabaseError, Postgres, log
from block_runtime.cluster.lease import Lease
from block_runtime.cluster.liveness import Pulse, clear_queue
from block_runtime.cluster.shard import Shard
from block_runtime.cluster.sharing import SharedLimiters
from block_runtime.engine.scheduler import GRACE_SECONDS
from block_runtime.engine.state import CAPACITY
from block_runtime.errors import UsageError
from block_runtime.money import as_text
from block_runtime.results import Failure

TAKEOVER = 15
"""Seconds of silence after which a worker counts as lost."""
_VERSION = "1"
"""Of the workflow's arguments. DBOS's default, a hash of its source, strands shards on upgrades."""
_POLL = 0.2


class Worker:
    """One to a process. It reads its keys anew for each shard, so a mended one needs no restart."""

    def __init__(
        self,
        address: Address,
        *,
        capacity: int = CAPACITY,
        takeover: float = TAKEOVER,
        allow_private: bool = False,
    ) -> None:
        self.id = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(2).hex()}"
        self._address = address
        self._allow_private = allow_private
        self._capacity = capacity
        self._takeover = takeover
        self._journal_db, self._limits_db = self._connect(), self._connect()
        self._limiters = SharedLimiters(self._limits_db)
        self._attempt = lru_cache(2 * SHARDS_AT_ONCE)(partial(Attempt, self._journal_db))
        self._shards: dict[str, Shard] = {}
        self._busy: set[asyncio.Task[bool]] = set()
        self._stopping = asyncio.Event()

    async def serve(self) -> None:
        """Work until `stop`."""
        loop = asyncio.get_running_loop()

        def cancel(lease_id: str) -> None:
            if shard := self._shards.get(lease_id):
                loop.call_soon_threadsafe(shard.cancel)

        pulse = Pulse(self._connect(), self.id, self._takeover, cancel)
        await self._launch()
        pulse.start()
        log.info("Worker %s is ready, on %s.", self.id, self._address)
        await self._stopping.wait()
        log.info(
            "Stopping: rows under way get %d s to end. A second Ctrl-C ends it now.", GRACE_SECONDS
        )
        for shard in self._shards.values():
            shard.wind_down(GRACE_SECONDS)
        await asyncio.gather(*self._busy)
        await asyncio.to_thread(pulse.end)
        await asyncio.to_thread(DBOS.destroy)
        pulse.sign_off()

    def stop(self) -> None:
        self._stopping.set()

    def _connect(self) -> Postgres:
        return Postgres(self._address, patience=math.inf)

    async def _launch(self) -> None:
        DBOS(
            config={
                "name": "exa-blocks",
                "system_database_url": self._address.for_dbos(),
                "executor_id": self.id,
                "application_version": _VERSION,
                "sys_db_pool_size": 3,
                "log_level": "ERROR",
            }
        )

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        async def shard(run_id: str, attempt_id: str, first: int, end: int) -> None:
            # In a context of its own, as its checkpoints are the journal's, and not DBOS's steps.
            work = self._see_through(self._attempt(run_id, attempt_id), range(first, end))
            self._busy.add(task := asyncio.create_task(work, context=Context()))
            task.add_done_callback(self._busy.discard)
            if not await task:
                await asyncio.Future()  # it stays pending, for another worker
            task.get_loop().call_later(0.02, self._look_for_more, context=Context())

        DBOS.launch()
        await DBOS.register_queue_async(
            QUEUE, worker_concurrency=SHARDS_AT_ONCE, polling_interval_sec=_POLL
        )

    def _look_for_more(self) -> None:
        if not self._stopping.is_set():
            DBOS.wake_queue(QUEUE)

    async def _see_through(self, attempt: Attempt, rows: range) -> bool:
        """True once the shard needs no more work, and False if this worker stops first."""
        while not self._stopping.is_set():
            lease = Lease(attempt, rows)
            try:
                price = await asyncio.to_thread(attempt.price, rows)
                verdict = await asyncio.to_thread(lease.take, self.id, price)
                if verdict == "wait":
                    await asyncio.sleep(_POLL)
                    continue
                if verdict == "go" and not await self._run(lease):
                    continue
                if await asyncio.to_thread(attempt.conclude):
                    log.info("Run %s has ended.", attempt.run_id)
                if verdict == "over":
                    await asyncio.to_thread(clear_queue, attempt)
                return True
            except Exception as error:
                if isinstance(error, DatabaseError) and error.state == LEASE_LOST:
                    log.info("%s: given up, as this worker was silent too long.", lease)
                else:
                    log.exception("%s: it failed, and will be tried again.", lease)
                    await asyncio.sleep(1)
                await asyncio.to_thread(lease.drop)
        return False

    async def _run(self, lease: Lease) -> bool:
        """Whether the shard has ended."""
        try:
            shard = await asyncio.to_thread(
                Shard, lease, self._limiters, self._capacity, self._allow_private
            )
        except UsageError as error:
            log.warning("%s: %s", lease, error.message)
            message = f"On the worker {socket.gethostname()}: {error.message}"
            report = {"refusal": Failure(None, [], error.code, message)}
            await asyncio.to_thread(lease.finish, report)
            return True
        if self._stopping.is_set():
            await asyncio.to_thread(lease.hand_back)
            return False
        self._shards[lease.id] = shard
        try:
            result = await shard.execute()
        finally:
            del self._shards[lease.id]
        ended = await asyncio.to_thread(shard.hand_in)
        status = result.status if ended else "handed back"
        log.info("%s: %s, $%s.", lease, status, as_text(result.cost.usd))
        return ended
