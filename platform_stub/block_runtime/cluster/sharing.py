"""The cap and the rate limits, kept in the database so that they hold across workers."""

from __future__ import annotations

import asyncio
import os
import random
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from decimal import Decimal
from typing import Generic, TypeVar

from block_runtime.calls.ledger import Ledger
from block_runtime.calls.limiter import Limiter
from block_runtime.cluster.database import Postgres
from block_runtime.cluster.lease import Lease
from block_runtime.money import ZERO

T = TypeVar("T")
_POLL = 0.1
_JITTER = 0.02
"""So that the worker nearest to the database does not get every slot that comes free."""


class _Line(Generic[T]):
    """Callers who wait for the database. All that gathers during a round trip goes in the next."""

    def __init__(self, exchange: Callable[[], Awaitable[float]], undo: Callable[[T], None]) -> None:
        """`exchange` makes a round trip, and gives the seconds until another may be of use."""
        self._exchange = exchange
        self._undo = undo
        self._waiting: deque[tuple[T, asyncio.Future[None]]] = deque()
        self._news = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def wait(self, want: T) -> None:
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append((want, answer))
        self.nudge()
        try:
            await answer
        except asyncio.CancelledError:
            if not answer.cancelled() and not answer.exception():
                self._undo(want)
            raise

    def waiting(self) -> list[tuple[T, asyncio.Future[None]]]:
        self._waiting = deque(entry for entry in self._waiting if not entry[1].done())
        return list(self._waiting)

    def grant(self, want: T, answer: asyncio.Future[None]) -> None:
        if answer.done():
            self._undo(want)
        else:
            answer.set_result(None)

    def nudge(self) -> None:
        self._news.set()
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._serve())

    async def drain(self) -> None:
        if self._task:
            await self._task

    async def _serve(self) -> None:
        try:
            while self._news.is_set() or self.waiting():
                self._news.clear()
                pause = await self._exchange()
                if self.waiting():
                    with suppress(TimeoutError):
                        async with asyncio.timeout(pause):
                            await self._news.wait()
        except Exception as error:
            for _, answer in self.waiting():
                answer.set_exception(error)


class SharedLedger(Ledger):
    """A shard's part in its run's cap. `reserved` and `spent` are the shard's own."""

    def __init__(self, lease: Lease, cap: Decimal, gone: Decimal) -> None:
        super().__init__(cap)
        self._lease = lease
        self._gone_elsewhere = gone
        self._line = _Line[Decimal](self._exchange, lambda usd: self.settle(usd, ZERO))

    @property
    def left(self) -> Decimal:
        return max(ZERO, self.cap - self._gone_elsewhere - self.spent)

    async def reserve(self, usd: Decimal) -> None:
        await self._line.wait(usd)

    def settle(self, reserved: Decimal, usd: Decimal) -> None:
        self.spent += usd
        self.reserved -= reserved
        self._line.nudge()

    async def drain(self) -> None:
        """Wait until no round trip is under way."""
        await self._line.drain()

    async def _exchange(self) -> float:
        waiting = self._line.waiting()
        [(verdicts, self._gone_elsewhere)] = await asyncio.to_thread(
            self._lease.read,
            "SELECT * FROM draw(?, ?, ?, ?::numeric[])",
            (self._lease.id, self.reserved, self.spent, [usd for usd, _ in waiting]),
        )
        for (usd, answer), granted in zip(waiting, verdicts, strict=True):
            if granted:
                self.reserved += usd
                self._line.grant(usd, answer)
            elif granted is False and not answer.done():
                answer.set_exception(self.refusal(usd))
        return _POLL


class SharedLimiter(Limiter):
    """The sliding window of `Limiter`, over the calls of every worker, by the database's clock."""

    def __init__(self, db: Postgres, name: str, qps: float) -> None:
        super().__init__(qps)
        self._db = db
        self._rule = (name, max(1, int(qps)), self._window)
        self._holder = os.urandom(8).hex()
        self._held = self._sent = 0
        self._line = _Line[None](self._exchange, lambda _: self.release(sent=False))

    async def acquire(self) -> None:
        await self._line.wait(None)

    def release(self, sent: bool) -> None:
        self._held -= 1
        self._sent += sent
        self._line.nudge()

    def pause(self, seconds: float) -> None:
        super().pause(seconds)
        self._line.nudge()

    async def _exchange(self) -> float:
        waiting, sent, self._sent = self._line.waiting(), self._sent, 0
        pause = max(0.0, self._paused_until - self._loop.time())
        [(granted, seconds)] = await asyncio.to_thread(
            self._db.read,
            "SELECT * FROM pace(?, ?, ?, ?, ?, ?, ?, ?)",
            (*self._rule, self._holder, self._held, sent, len(waiting), pause),
        )
        self._held += granted
        for entry in waiting[:granted]:
            self._line.grant(*entry)
        return float(seconds) + random.uniform(0, _JITTER)


class SharedLimiters:
    """Pass one to runs on one event loop, as `limiters`."""

    def __init__(self, db: Postgres) -> None:
        self._db = db
        self._made: dict[tuple[str, float], SharedLimiter] = {}

    def __call__(self, name: str, qps: float) -> SharedLimiter:
        if (name, qps) not in self._made:
            self._made[name, qps] = SharedLimiter(self._db, name, qps)
        return self._made[name, qps]
