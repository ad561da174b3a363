"""One try at a call: its reservation, its request and its charge."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from typing import Any

from block_runtime.calls.access import Access, Target
from block_runtime.calls.caller import Caller
from block_runtime.calls.limiter import RateLimit
from block_runtime.calls.reservation import FiringReservation
from block_runtime.calls.shared import loop_resources
from block_runtime.errors import ACCOUNT_CODES
from block_runtime.provider import Call, Reply

_WITHOUT_EFFECT = (401, 402, 403, 429)


class Exchange:
    sent = False
    """Whether the request has left. Before that it has surely cost and changed nothing."""
    streamed = False
    """Whether the block has been given a part of the reply."""

    def __init__(
        self, call: Call, call_id: str | None, caller: Caller, access: Access, target: Target
    ) -> None:
        self._call = call
        self._call_id = call_id
        self._caller = caller
        self._access = access
        self._target = target

    async def send(self, limiter: RateLimit) -> Reply:
        self._access.check_account(self._target.account)
        async with FiringReservation(self._caller, self._call.price) as reservation:
            with self._caller.waiting():
                await limiter.acquire()
            try:
                self._access.check_account(self._target.account)
                self._note_intent(True)
                reply = await self._request(limiter)
            except BaseException as error:
                status = getattr(error, "status", None)
                if not self.sent:
                    limiter.release(sent=False)
                elif status is None or status < 300:  # the provider may well have done the work
                    reservation.charge(self._call.price, estimated=True)
                if not self.sent or status in _WITHOUT_EFFECT:
                    self._note_intent(False)
                raise
            return await self._charge(reservation, reply)

    async def _request(self, limiter: RateLimit) -> Reply:
        call, target = self._call, self._target

        def on_sent() -> None:
            if not self.sent:
                self.sent = True
                limiter.release(sent=True)

        def on_event(event: Any) -> None:
            if call.on_event:
                self.streamed = True
                call.on_event(event)

        seconds = self._caller.call_timeout or self._access.credentials.timeout(call.provider)
        reply = await (await loop_resources()).transport.send(
            call,
            target.address,
            target.headers,
            seconds=seconds or call.timeout,
            key=target.key,
            guarded=target.guarded,
            on_sent=on_sent,
            on_event=on_event,
        )
        if reply.status < 300:
            return replace(reply, url="") if call.keyed else reply
        error = call.provider.refusal(reply)
        error.data = reply.data
        if error.code in ACCOUNT_CODES and not call.whole_url:
            error = self._access.refused.setdefault(target.account, error)
        raise error

    async def _charge(self, reservation: FiringReservation, reply: Reply) -> Reply:
        call, record = self._call, self._caller.record
        reported: Decimal | None = None
        keep_as = None
        try:
            reported = call.cost(reply.data) if call.cost else None
            if self._call_id and (call.side_effects or call.is_usable(reply)):
                keep_as = self._call_id
        finally:  # a reply that the block cannot read is billed too
            usd = call.price if reported is None else reported
            reply = Reply(reply.status, reply.data, reply.headers, reply.url, usd)
            estimated = reported is None or call.cost_is_estimate
            if record and keep_as:
                charge = reservation.book(usd, estimated) if usd else None
                await record.save_reply(keep_as, reply, charge)
            else:
                reservation.charge(usd, estimated)
        return reply

    def _note_intent(self, sending: bool) -> None:
        """True just before the request goes out, and False if it then surely had no effect."""
        if self._call.on_intent:
            self._call.on_intent(sending)
        if self._call.side_effects and self._call_id and (record := self._caller.record):
            if sending:
                record.save_request(self._call_id)
            else:
                record.drop_request(self._call_id)
