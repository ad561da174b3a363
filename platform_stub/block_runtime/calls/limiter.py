"""Keeps the calls of one key to one endpoint within the provider's rate."""

import re
import threading
import time
from asyncio import get_running_loop
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import anyio

# Requests do not arrive as evenly as they leave, and the provider counts arrivals.
_MARGIN_SECONDS = 0.05
_POLL_SECONDS = 0.01
_ANSWERS_PER_STEP_UP = 10
_CALM_SECONDS = 5
"""After so long without a 429, a learned limit doubles in each window."""
MIN_REFUSALS_OF_A_LIMIT = 3
"""So many 429s within a second show where the limit lies. Fewer may be chance."""


class RateLimit(Protocol):
    """What one try at a call needs of a `Limiter`."""

    async def acquire(self) -> None: ...

    def release(self, sent: bool) -> None: ...


class Limiter:
    """A sliding window: a call holds a permit until a whole window after it was sent.

    A limiter belongs to one event loop. Those with the same `name` share their permits. `qps` is
    the most that it allows. It allows less where the server states or enforces less.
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

    def answered(self, headers: Mapping[str, str]) -> None:
        if "x-ratelimit-limit" in headers and (stated := _stated_qps(headers)):
            self._permits.state_limit(round(stated * (self._window - _MARGIN_SECONDS)))
        self._permits.answered()

    def refused(self) -> None:
        """Learn from a 429."""
        self._permits.refused(self._permits.taken)

    def _seconds_to_wait(self) -> float:
        """Take a permit and give 0, or else give the seconds after which to try again."""
        return max(0, self._paused_until - self._loop.time()) or self._permits.take()


def _stated_qps(headers: Mapping[str, str]) -> int | None:
    """A limit with no window is for a second only as the first of several, as Brave gives it."""
    if policy := headers.get("x-ratelimit-policy"):
        found = re.search(r"\b(\d{1,6}); ?w=1\b", policy)
    else:
        found = re.match(r"(\d{1,6}), ?\d", headers["x-ratelimit-limit"])
    return int(found[1]) if found else None


@dataclass(slots=True)
class _UsedPermit:
    until: float


class _Permits:
    def __init__(self, count: int) -> None:
        self._count = count
        self._ceiling = count
        """The count, or the lower limit that the server states."""
        self.allowed: float = count
        """The ceiling, or the lower limit that 429s have shown."""
        self.taken = 0
        self._refusals: deque[float] = deque()
        """The time of the latest 429, and of those in the second before it."""
        self._used: deque[_UsedPermit] = deque()
        self._lock = threading.Lock()

    def take(self) -> float:
        """Take a permit and give 0, or else give the seconds after which to try again."""
        with self._lock:
            now = time.monotonic()
            while self._used and self._used[0].until <= now:
                self._used.popleft()
                self.taken -= 1
            if self.taken + 1 > self.allowed:
                return self._used[0].until - now if self._used else _POLL_SECONDS
            self.taken += 1
            return 0

    def give_back(self, used: _UsedPermit | None) -> None:
        with self._lock:
            if used:
                self._used.append(used)
            else:
                self.taken -= 1

    def state_limit(self, count: int) -> None:
        with self._lock:
            self._ceiling = max(1, min(self._count, count))
            self.allowed = min(self.allowed, self._ceiling)

    def answered(self) -> None:
        if self.allowed < self._ceiling:
            with self._lock:
                calm = not self._refusals or time.monotonic() - self._refusals[-1] > _CALM_SECONDS
                step = 1 if calm else 1 / _ANSWERS_PER_STEP_UP
                self.allowed = min(self._ceiling, self.allowed + step)

    def refused(self, taken: int) -> None:
        """`taken` is how many permits were in use, those of the refused calls included."""
        with self._lock:
            self._refusals.append(now := time.monotonic())
            while self._refusals[0] < now - 1:
                self._refusals.popleft()
            allowed = self.allowed - 1
            if len(self._refusals) >= MIN_REFUSALS_OF_A_LIMIT:
                allowed = min(allowed, taken - len(self._refusals))
            self.allowed = max(1, allowed)


@lru_cache(4096)
def _permits_of(name: str, count: int) -> _Permits:
    return _Permits(count)
