"""One timer for all the deadlines on an event loop.

A timer for each call and each run would take a sixth of a search's CPU. This one also leaves out
the time in which the loop stood still, so that a suspended process does not time out its calls.
"""

from __future__ import annotations

import time
from asyncio import AbstractEventLoop, CancelledError, current_task, get_running_loop
from collections.abc import Callable
from weakref import WeakKeyDictionary

TICK_SECONDS = 0.05
MAX_TICK_SECONDS = 0.5
"""A longer wait for a tick counts as only this long."""


class Clock:
    def __init__(self) -> None:
        self._listeners: set[Callable[[], None]] = set()
        self._seconds = 0.0
        self._last_tick: float | None = None
        """None while nobody listens, and so no timer is set."""

    def now(self) -> float:
        if self._last_tick is None:
            return self._seconds
        return self._seconds + min(time.monotonic() - self._last_tick, MAX_TICK_SECONDS)

    def add(self, on_tick: Callable[[], None]) -> None:
        self._listeners.add(on_tick)
        if self._last_tick is None:
            self._set_timer()

    def discard(self, on_tick: Callable[[], None]) -> None:
        self._listeners.discard(on_tick)

    def _set_timer(self) -> None:
        self._last_tick = time.monotonic()
        get_running_loop().call_later(TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        self._seconds, self._last_tick = self.now(), None
        if self._listeners:
            self._set_timer()
        for on_tick in list(self._listeners):
            on_tick()


_clocks: WeakKeyDictionary[AbstractEventLoop, Clock] = WeakKeyDictionary()


def loop_clock(loop: AbstractEventLoop) -> Clock:
    return _clocks.get(loop) or _clocks.setdefault(loop, Clock())


class Deadline:
    """Raises `TimeoutError` from its `with` after so many seconds of the loop's clock.

    anyio's cancel scope would add 6% to a search's CPU, and `asyncio.timeout` 2%.
    """

    _expired = False

    def __init__(self, loop: AbstractEventLoop, seconds: float) -> None:
        self._loop = loop
        self._clock = loop_clock(loop)
        self._ends = self._clock.now() + seconds

    def __enter__(self) -> None:
        task = current_task(self._loop)
        assert task
        self._task, self._earlier_cancels = task, task.cancelling()
        self._clock.add(self._on_tick)

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._clock.discard(self._on_tick)
        only_cause = self._expired and self._task.uncancel() <= self._earlier_cancels
        if only_cause and kind is CancelledError:
            raise TimeoutError

    def _on_tick(self) -> None:
        if self._clock.now() >= self._ends:
            self._clock.discard(self._on_tick)
            self._expired = True
            self._task.cancel()
