"""Sends one call, within its rate limit and with retries."""

from __future__ import annotations

import random
from itertools import count
from urllib.parse import urlsplit

import anyio

from block_runtime.calls.access import Access, Target
from block_runtime.calls.caller import Caller
from block_runtime.calls.exchange import Exchange
from block_runtime.calls.limiter import Limiter
from block_runtime.calls.shared import loop_resources
from block_runtime.errors import ProviderError, UsageError
from block_runtime.provider import Call, Reply

RETRIES = "EXA_BLOCKS_RETRIES"
MAX_WAIT_SECONDS = 120
"""A call is not retried if the provider asks for a longer wait."""
_TRANSIENT = ("rate_limited", "provider_error", "network_error")


class OutgoingCall:
    def __init__(self, call: Call, caller: Caller, access: Access) -> None:
        self.call = call
        self.caller = caller
        self._access = access
        self._digest = call.digest()
        self._target: Target | None = None
        self.id: str | None = None
        """Its id in the journal. A free call that is never cached, such as a poll, has none."""
        if caller.record and (call.price or call.cache or call.side_effects):
            self.id = caller.record.name_call(self._digest)

    @property
    def target(self) -> Target:
        """Looked up only now, as a reply from the journal or a recording needs no key."""
        self._target = self._target or Target(self.call, self.caller.credential, self._access)
        return self._target

    def cache_key(self) -> str:
        return f"{self.target.account}:{self.target.guarded:d}:{self._digest}"

    async def send(self) -> Reply:
        limiter = await self._limiter()
        for retries in count():
            exchange = Exchange(self.call, self.id, self.caller, self._access, self.target)
            try:
                return await exchange.send(limiter)
            except ProviderError as error:
                pause = self._pause_before_retry(error, exchange, retries)
                if pause is None:
                    raise
                if error.code == "rate_limited":
                    limiter.pause(pause)
            with self.caller.waiting():
                await anyio.sleep(pause)
        raise AssertionError

    def _pause_before_retry(
        self, error: ProviderError, exchange: Exchange, retries: int
    ) -> float | None:
        """None where a retry is of no use, or could repeat an effect or streamed text."""
        safe = not self.call.side_effects or not exchange.sent or error.status == 429
        if error.code not in _TRANSIENT or not safe or exchange.streamed:
            return None
        allowed = self._access.credentials.setting(RETRIES) or "4"
        if not allowed.isdecimal():
            raise UsageError(f"{RETRIES} is '{allowed}'. Give a whole number, such as 4.")
        asked = error.retry_after or 0
        if retries >= int(allowed) or asked > MAX_WAIT_SECONDS:
            return None
        first = 0.5 if error.code == "rate_limited" else 0.2
        return max(asked, min(30, first * 2.0**retries)) + random.uniform(0, first)

    async def _limiter(self) -> Limiter:
        call = self.call
        endpoint = call.endpoint or (urlsplit(call.path).netloc if call.whole_url else call.path)
        limiters = self._access.limiters or (await loop_resources()).limiter
        qps = self._access.credentials.qps(call.provider) * call.rate
        return limiters(f"{self.target.account}:{endpoint}", qps)
