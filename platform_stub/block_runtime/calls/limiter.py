"""Keeps the calls of one key to one endpoint within the provider's rate."""

import threading
import time
from asyncio import get_running_loop
from collections import deque
from dataclasses import dataclass
from functools import lru_cache

import anyio

# Requests do not arrive as evenly as they leave, and the provider counts arrivals.
_MARGIN_SECONDS = 0.05
_POLL_SECONDS = 0.01


class Limiter:
    """A sliding window: a call holds a permit until a whole window after it was sent.

    A limiter belongs to one event loop. Those with the same `name` share their permits.
    """

    def __init__(self, qps: float, name: str = "") -> None:
        count = max(1, int(qps))
        self._window = count / qps + _MARGIN_SECONDS
        self._permits = _permits_of(name, count)
        self._turn = anyio.Lock(fast_acquire=True)
        self._loop = get_running_loop()
        self._paused_until = 0.0

    async def acquire(self) -> None:
        if not self._turn.locked() and not self._seconds_to_wait():
            return
        async with self._turn:
            while wait := self._seconds_to_wait():
                await anyio.sleep(wait)

    def release(self, sent: bool) -> None:
        """Call this once for each `acquire`: as the request leaves, or when it never will."""
        if not sent:
            self._permits.give_back(None)
            return
        self._permits.give_back(used := _UsedPermit(time.monotonic() + self._window))

        def written() -> None:
            used.until = time.monotonic() + self._window

        # The request is written in the loop's next round, which other work can make late.
        self._loop.call_soon(written)

    def pause(self, seconds: float) -> None:
        """Hold every call back, as the provider asked."""
        self._paused_until = max(self._paused_until, self._loop.time() + seconds)

    def _seconds_to_wait(self) -> float:
        """Take a permit and give 0, or else give the seconds after which to try again."""
        return max(0, self._paused_until - self._loop.time()) or self._permits.take()


@dataclass(slots=True)
class _UsedPermit:
    until: float


class _Permits:
    def __init__(self, count: int) -> None:
        self._free = count
        self._used: deque[_UsedPermit] = deque()
        self._lock = threading.Lock()

    def take(self) -> float:
        """Take a permit and give 0, or else give the seconds after which to try again."""
        with self._lock:
            now = time.monotonic()
            while self._used and self._used[0].until <= now:
                self._used.popleft()
                self._free += 1
            if not self._free:
                return self._used[0].until - now if self._used else _POLL_SECONDS
            self._free -= 1
            return 0

    def give_back(self, used: _UsedPermit | None) -> None:
        with self._lock:
            if used:
                self._used.append(used)
            else:
                self._free += 1


@lru_cache(4096)
def _permits_of(name: str, count: int) -> _Permits:
    return _Permits(count)
