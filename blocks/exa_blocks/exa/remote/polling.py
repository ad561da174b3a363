"""Waits for work at Exa."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from block_runtime import BlockError
from block_runtime.plugin import ProviderError

if TYPE_CHECKING:
    from block_runtime import Context

State = TypeVar("State")
LONGEST_WAIT = 10_800
_PASSING = ("rate_limited", "provider_error", "network_error", "timeout")


class Poll:
    """Turns that come less and less often, until the loop is left or `timeout` has passed."""

    def __init__(
        self, ctx: Context, timeout: float, interval: float = 0.5, longest: float = 30
    ) -> None:
        self._ctx = ctx
        self._timeout = timeout
        self._interval = interval
        self._longest = max(interval, longest)
        self._began = time.monotonic()
        self._shown = ""
        self.timed_out = False

    @property
    def elapsed(self) -> float:
        return round(time.monotonic() - self._began, 3)

    async def __aiter__(self) -> AsyncIterator[None]:
        self._began = time.monotonic()
        yield
        while (left := self._timeout - self.elapsed) > 0:
            await asyncio.sleep(min(self._interval, left))
            self._interval = min(1.5 * self._interval, self._longest)
            yield
        self.timed_out = True

    async def looks(self, look: Callable[[], Awaitable[State]]) -> AsyncIterator[State]:
        """What `look` finds at each turn. Once Exa has answered, an outage only costs time."""
        answered = False
        async for _ in self:
            try:
                state = await look()
            except ProviderError as error:
                if not answered or error.code not in _PASSING:
                    raise
                self.show(f"Still waiting. {error.message}")
            else:
                answered = True
                yield state

    def show(self, state: str) -> None:
        if state != self._shown:
            self._ctx.progress(f"{state}\n")
        self._shown = state

    def check(self, what: str) -> None:
        """Fail the firing if the time ran out."""
        if self.timed_out:
            message = f"Stopped waiting for {what} after {self._timeout:g} s. It goes on at Exa:"
            raise BlockError(f"{message} resume the run to wait for it again.", "timeout")
