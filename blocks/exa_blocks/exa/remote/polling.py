"""Waits for work at Exa."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

import anyio

from block_runtime import BlockError
from block_runtime.plugin import ProviderError

if TYPE_CHECKING:
    from block_runtime import Context

State = TypeVar("State")
MAX_WAIT_SECONDS = 10_800
_TEMPORARY_ERRORS = ("rate_limited", "provider_error", "network_error", "timeout")


class Poll:
    """The timer of a polling loop, whose pauses grow from `interval` to `max_interval` seconds.

    `async for` over it goes round at once and after each pause, until `timeout` has passed.
    """

    def __init__(
        self, ctx: Context, timeout: float, interval: float = 0.5, max_interval: float = 30
    ) -> None:
        self._ctx = ctx
        self._timeout = timeout
        self._interval = interval
        self._max_interval = max(interval, max_interval)
        self._started_at = time.monotonic()
        self._shown = ""
        self.timed_out = False

    @property
    def elapsed(self) -> float:
        return round(time.monotonic() - self._started_at, 3)

    async def __aiter__(self) -> AsyncIterator[None]:
        self._started_at = time.monotonic()
        yield
        while (left := self._timeout - self.elapsed) > 0:
            await anyio.sleep(min(self._interval, left))
            self._interval = min(1.5 * self._interval, self._max_interval)
            yield
        self.timed_out = True

    async def states(self, read: Callable[[], Awaitable[State]]) -> AsyncIterator[State]:
        """What `read` returns in each round. After its first reply, outages are waited out."""
        answered = False
        async for _ in self:
            try:
                state = await read()
            except ProviderError as error:
                if not answered or error.code not in _TEMPORARY_ERRORS:
                    raise
                self.show(f"Still waiting. {error.message}")
            else:
                answered = True
                yield state

    def show(self, state: str) -> None:
        """Report `state` as progress, if it has changed."""
        if state != self._shown:
            self._ctx.progress(f"{state}\n")
        self._shown = state

    def check(self, what: str) -> None:
        """Fail the firing if the time ran out."""
        if self.timed_out:
            message = f"Stopped waiting for {what} after {self._timeout:g} s. It goes on at Exa:"
            raise BlockError(f"{message} resume the run to wait for it again.", "timeout")
