"""What all the runs on one event loop share: connections, rate limits and calls in flight."""

from __future__ import annotations

from asyncio import AbstractEventLoop, get_running_loop
from collections.abc import AsyncIterator

import anyio

from block_runtime.calls.limiter import Limiter
from block_runtime.errors import ProviderError
from block_runtime.provider import Reply


class CallInFlight:
    """Lets identical calls wait for this one's reply, in place of paying for their own."""

    outcome: Reply | ProviderError | None = None
    _ended: anyio.Event | None = None

    async def reply(self) -> Reply | None:
        """None if it was cancelled or its run's cap refused it. The waiter then asks for itself."""
        self._ended = self._ended or anyio.Event()
        await self._ended.wait()
        if isinstance(self.outcome, ProviderError):
            raise self.outcome
        return self.outcome

    def end(self) -> None:
        if self._ended:
            self._ended.set()


class LoopResources:
    def __init__(self) -> None:
        from block_runtime.calls.transport import Transport

        self.transport = Transport()
        self.in_flight: dict[str, CallInFlight] = {}
        self._limiters: dict[tuple[str, float], Limiter] = {}
        self.lifetime = self._until_the_loop_ends()

    def limiter(self, name: str, qps: float) -> Limiter:
        if (name, qps) not in self._limiters:
            self._limiters[name, qps] = Limiter(qps, name)
        return self._limiters[name, qps]

    async def _until_the_loop_ends(self) -> AsyncIterator[None]:
        """A loop has no hook for its end, but it closes the async generators left on it."""
        try:
            yield
        finally:
            del _by_loop[get_running_loop()]
            await self.transport.close()


_by_loop: dict[AbstractEventLoop, LoopResources] = {}


async def loop_resources() -> LoopResources:
    loop = get_running_loop()
    if loop not in _by_loop:
        _by_loop[loop] = LoopResources()
        await anext(_by_loop[loop].lifetime)
    return _by_loop[loop]
