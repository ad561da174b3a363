"""Sends one call: its key, reservation, rate limit, retries and charge."""

from __future__ import annotations

import asyncio
import random
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from hashlib import sha256
from itertools import count
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from block_runtime.calls.guard import ALLOW_PRIVATE
from block_runtime.calls.ledger import Reservation
from block_runtime.calls.shared import shared
from block_runtime.errors import ACCOUNT_CODES, ProviderError, UsageError
from block_runtime.provider import Call, Reply

if TYPE_CHECKING:
    from block_runtime.calls.limiter import Limiter
    from block_runtime.engine.context import Context

RETRIES = "EXA_BLOCKS_RETRIES"
LONGEST_WAIT = 120
_TRANSIENT = ("rate_limited", "provider_error", "network_error")
_WITHOUT_EFFECT = (401, 402, 403, 429)


class Request:
    _sent = _streamed = False

    def __init__(self, call: Call, ctx: Context) -> None:
        self.call = call
        self.ctx = ctx
        self.memo: str | None = None
        """Its key in the journal. A free call that is never cached, such as a poll, has none."""
        if ctx.run.record and (call.price or call.cache or call.side_effects):
            made = ctx.calls = ctx.calls or {}
            made[self._digest] = made.get(self._digest, 0) + 1
            self.memo = f"{self._digest}#{made[self._digest]}"

    def cache_key(self) -> str:
        return f"{self._account}:{self._guarded:d}:{self._digest}"

    def is_usable(self, reply: Reply) -> bool:
        return not self.call.usable or self.call.usable(reply.data)

    async def send(self) -> Reply:
        limiter = await self._limiter()
        for attempt in count():
            try:
                return await self._attempt(limiter)
            except ProviderError as error:
                pause = self._pause_before_retry(error, attempt)
                if pause is None:
                    raise
                if error.code == "rate_limited":
                    limiter.pause(pause)
            with self.ctx.waiting():
                await asyncio.sleep(pause)
        raise AssertionError

    async def _attempt(self, limiter: Limiter) -> Reply:
        call, ctx = self.call, self.ctx
        self._sent = False
        self._check_account()
        async with Reservation(ctx, call.price) as bill:
            with ctx.waiting():
                await limiter.acquire()
            try:
                self._check_account()
                self._note_intent(True)
                reply = await self._exchange(limiter)
            except BaseException as error:
                status = getattr(error, "status", None)
                if not self._sent:
                    limiter.release(sent=False)
                elif status is None or status < 300:  # the provider may well have done the work
                    bill.charge(call.price, estimated=True)
                if not self._sent or status in _WITHOUT_EFFECT:
                    self._note_intent(None)
                raise
            return self._charge(bill, reply)

    async def _exchange(self, limiter: Limiter) -> Reply:
        call, ctx, key = self.call, self.ctx, self._key
        base, mark, query = self._base.partition("?")

        def on_sent() -> None:
            if not self._sent:
                self._sent = True
                limiter.release(sent=True)

        def on_event(event: Any) -> None:
            if call.on_event:
                self._streamed = True
                call.on_event(event)

        address, headers = base + call.path + mark + query, dict(call.headers or {})
        if call.keyed and key:
            address = address.replace("{key}", quote(key, safe="/:"))
            headers = {name: value.replace("{key}", key) for name, value in headers.items()}
        else:
            headers = call.provider.headers(key) | headers
        reply = await (await shared()).transport.send(
            call,
            address,
            headers,
            seconds=ctx.step.timeout or ctx.run.credentials.timeout(call.provider) or call.timeout,
            key=key,
            guarded=self._guarded,
            on_sent=on_sent,
            on_event=on_event,
        )
        if reply.status < 300:
            return replace(reply, url="") if call.keyed else reply
        error = call.provider.refusal(reply)
        error.data = reply.data
        if error.code in ACCOUNT_CODES and not call.whole_url:
            error = ctx.run.gateway.refused.setdefault(self._account, error)
        raise error

    def _charge(self, bill: Reservation, reply: Reply) -> Reply:
        call = self.call
        reported: Decimal | None = None
        kept = False
        try:
            reported = call.cost(reply.data) if call.cost else None
            kept = bool(self.memo) and (call.side_effects or self.is_usable(reply))
        finally:  # a reply that the block cannot read is billed too
            reply = replace(reply, usd=call.price if reported is None else reported)
            bill.charge(
                reply.usd,
                estimated=reported is None or call.cost_is_estimate,
                key=self.memo if kept else None,
                value=reply.to_dict() if kept else None,
            )
        return reply

    def _pause_before_retry(self, error: ProviderError, attempt: int) -> float | None:
        """None where a retry is of no use, or could repeat an effect or streamed text."""
        safe = not self.call.side_effects or not self._sent or error.status == 429
        if error.code not in _TRANSIENT or not safe or self._streamed:
            return None
        retries = self.ctx.setting(RETRIES) or "4"
        if not retries.isdecimal():
            raise UsageError(f"{RETRIES} is '{retries}'. Give a whole number, such as 4.")
        asked = error.retry_after or 0
        if attempt >= int(retries) or asked > LONGEST_WAIT:
            return None
        first = 0.5 if error.code == "rate_limited" else 0.2
        return max(asked, min(30, first * 2.0**attempt)) + random.uniform(0, first)

    def _note_intent(self, sending: bool | None) -> None:
        if self.call.on_intent:
            self.call.on_intent(bool(sending))
        if self.call.side_effects and self.memo:
            self.ctx.remember(self.memo, sending)

    def _check_account(self) -> None:
        if error := self.ctx.run.gateway.refused.get(self._account):
            raise ProviderError(error.message, error.code, error.status)

    async def _limiter(self) -> Limiter:
        call, run = self.call, self.ctx.run
        endpoint = call.endpoint or (urlsplit(call.path).netloc if call.whole_url else call.path)
        limiters = run.gateway.limiters or (await shared()).limiter
        qps = run.credentials.qps(call.provider) * call.rate
        return limiters(f"{self._account}:{endpoint}", qps)

    @cached_property
    def _digest(self) -> str:
        return self.call.digest()

    @cached_property
    def _base(self) -> str:
        return "" if self.call.whole_url else self.ctx.run.credentials.base_url(self.call.provider)

    @cached_property
    def _key(self) -> str | None:
        if self.call.whole_url and not self.call.keyed:
            return None
        credentials, name = self.ctx.run.credentials, self.ctx.step.credential
        key = credentials.key(self.call.provider, name)
        if not key and (missing := credentials.missing(self.call.provider, name)):
            raise missing
        return key

    @cached_property
    def _account(self) -> str:
        """Stands for the service and the key, without telling the key."""
        service = self.ctx.run.credentials.sandbox or self._base
        return sha256(f"{self.call.provider.name} {service} {self._key}".encode()).hexdigest()[:24]

    @cached_property
    def _guarded(self) -> bool:
        return self.call.whole_url and self.ctx.setting(ALLOW_PRIVATE) != "1"
