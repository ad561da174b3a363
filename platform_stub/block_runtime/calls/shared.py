"""What all the runs on one event loop share: connections, rate limits and calls in flight."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from block_runtime.calls.limiter import Limiter

if TYPE_CHECKING:
    from block_runtime.errors import ProviderError
    from block_runtime.provider import Reply


class Shared:
    def __init__(self) -> None:
        from block_runtime.calls.transport import Transport

        self.transport = Transport()
        self.in_flight: dict[str, asyncio.Future[Reply | ProviderError | None]] = {}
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
            del _shared[asyncio.get_running_loop()]
            await self.transport.close()


_shared: dict[asyncio.AbstractEventLoop, Shared] = {}


async def shared() -> Shared:
    loop = asyncio.get_running_loop()
    if loop not in _shared:
        _shared[loop] = Shared()
        await anext(_shared[loop].lifetime)
    return _shared[loop]
