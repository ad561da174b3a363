"""Answers a call from the cheapest place: journal, recording, cache, a twin in flight, provider."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from block_runtime.calls.request import Request
from block_runtime.calls.shared import shared
from block_runtime.errors import BlockError, ProviderError
from block_runtime.provider import Call, Provider, Reply

if TYPE_CHECKING:
    from datetime import datetime

    from block_runtime.calls.cache import Cache
    from block_runtime.calls.limiter import Limiter
    from block_runtime.engine.context import Context
    from block_runtime.engine.run import Run

RESEND = "EXA_BLOCKS_RESEND"
SENT_OTHERWISE = "sent otherwise"
"""What a journal recalls of a request that this node sent for this row with other values."""


class Tape(Protocol):
    """Records calls, or replays them."""

    @property
    def now(self) -> datetime | None:
        """When the recording was made, if the run is to take that as its time."""

    @property
    def offline(self) -> bool:
        """True if it never sends, so that no key is needed."""

    def holds(self, provider: Provider) -> bool:
        """Whether the recorded run called this provider, and so had its key."""

    async def play(self, call: Call, send: Callable[[], Awaitable[Reply]], run: Run) -> Reply: ...


class Gateway:
    """The way out of one run."""

    def __init__(
        self,
        cache: Cache | None,
        tape: Tape | None,
        limiters: Callable[[str, float], Limiter] | None,
    ) -> None:
        self.cache = cache
        self.tape = tape
        self.limiters = limiters
        self.refused: dict[str, ProviderError] = {}
        """The accounts that were rejected or are out of credit."""

    async def call(self, call: Call, ctx: Context) -> Reply:
        request = Request(call, ctx)
        reply = _recall(request)
        if reply is None:
            if self.tape:
                reply = await self.tape.play(call, lambda: self._fetch(request), ctx.run)
            else:
                reply = await self._fetch(request)
            if request.memo and reply.cached and request.is_usable(reply):
                ctx.remember(request.memo, reply.to_dict())
        if reply.cached and call.on_event and isinstance(reply.data, list):
            for event in reply.data:
                call.on_event(event)
        if "x-sandbox" in reply.headers:
            ctx.run.report.label_as_sandbox()
        return reply

    async def _fetch(self, request: Request) -> Reply:
        if not request.call.cache or request.call.side_effects:
            return await request.send()
        key, in_flight = request.cache_key(), (await shared()).in_flight
        while twin := in_flight.get(key):
            with request.ctx.waiting():
                outcome = await asyncio.shield(twin)
            if isinstance(outcome, ProviderError):
                raise outcome
            if outcome:
                return replace(outcome, cached=True)
        if self.cache and (kept := self.cache.get(key)):
            return kept
        in_flight[key] = twin = asyncio.get_running_loop().create_future()
        outcome = None  # after a cancel or a refusal by this run's cap, a twin asks for itself
        try:
            outcome = await request.send()
            if self.cache and request.is_usable(outcome):
                self.cache.put(key, outcome)
            return outcome
        except ProviderError as error:
            outcome = error
            raise
        finally:
            del in_flight[key]
            twin.set_result(outcome)


def _recall(request: Request) -> Reply | None:
    """The reply that this firing got before the run was resumed."""
    saved = request.ctx.recall(request.memo) if request.memo else None
    if isinstance(saved, dict):
        return Reply.from_dict(saved)
    if not saved or request.ctx.setting(RESEND) == "1":
        return None
    if saved == SENT_OTHERWISE:
        raise BlockError(
            "A request for this row went out before the resume, with other values, so no second "
            "one was sent. Use `resume --resend` if you want it.",
            "maybe_sent",
        )
    raise BlockError(
        "This request may have taken effect before the run stopped, so it was not sent again. "
        "Check the other side, and use `resume --resend` if it did not.",
        "maybe_sent",
    )
