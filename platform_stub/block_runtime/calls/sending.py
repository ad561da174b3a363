"""Sends one call: its key, reservation, rate limit, retries and charge."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from hashlib import sha256
from itertools import count
from typing import Any
from urllib.parse import quote, urlsplit

import anyio

from block_runtime.calls.caller import Caller
from block_runtime.calls.limiter import Limiter
from block_runtime.calls.reservation import FiringReservation
from block_runtime.calls.shared import loop_resources
from block_runtime.credentials import Credentials
from block_runtime.errors import ACCOUNT_CODES, ProviderError, UsageError
from block_runtime.provider import Call, Provider, Reply

RETRIES = "EXA_BLOCKS_RETRIES"
MAX_WAIT_SECONDS = 120
"""A call is not retried if the provider asks for a longer wait."""
_TRANSIENT = ("rate_limited", "provider_error", "network_error")
_WITHOUT_EFFECT = (401, 402, 403, 429)

Limiters = Callable[[str, float], Limiter]
"""Gives the rate limiter for a name and a rate."""


@dataclass
class Access:
    """Whom one run may call, and with which keys."""

    credentials: Credentials
    sandboxed: bool
    allow_private: bool
    limiters: Limiters | None
    """Given where processes have to share their rate limits."""
    refused: dict[str, ProviderError] = field(default_factory=dict)
    """The accounts that were rejected or are out of credit."""

    def can_call(self, provider: Provider, credential: str | None) -> bool:
        if self.credentials.missing(provider, credential):
            return False
        return not (self.sandboxed and self.credentials.is_billed(provider, credential))

    def key(self, provider: Provider, credential: str | None) -> str | None:
        """Raises `UsageError` if a key is needed and missing, or would pay a real provider."""
        key = self.credentials.key(provider, credential)
        if not key and (missing := self.credentials.missing(provider, credential)):
            raise missing
        if self.sandboxed and self.credentials.is_billed(provider, credential):
            raise UsageError(
                f"This is a sandbox run, so it does not call the real {provider.title}. "
                f"Point {provider.url_variable} at the sandbox too.",
                "not_in_sandbox",
            )
        return key


class OutgoingCall:
    _sent = _streamed = False

    def __init__(self, call: Call, caller: Caller, access: Access) -> None:
        self.call = call
        self.caller = caller
        self._access = access
        self._digest = call.digest()
        self._target: _Target | None = None
        self.id: str | None = None
        """Its id in the journal. A free call that is never cached, such as a poll, has none."""
        if caller.record and (call.price or call.cache or call.side_effects):
            self.id = caller.record.name_call(self._digest)

    @property
    def target(self) -> _Target:
        """Looked up only now, as a reply from the journal or a recording needs no key."""
        self._target = self._target or _Target(self.call, self.caller.credential, self._access)
        return self._target

    def cache_key(self) -> str:
        return f"{self.target.account}:{self.target.guarded:d}:{self._digest}"

    def is_usable(self, reply: Reply) -> bool:
        return not self.call.usable or self.call.usable(reply.data)

    async def send(self) -> Reply:
        limiter = await self._limiter()
        for retries in count():
            try:
                return await self._try_once(limiter)
            except ProviderError as error:
                pause = self._pause_before_retry(error, retries)
                if pause is None:
                    raise
                if error.code == "rate_limited":
                    limiter.pause(pause)
            with self.caller.waiting():
                await anyio.sleep(pause)
        raise AssertionError

    async def _try_once(self, limiter: Limiter) -> Reply:
        self._sent = False
        self._check_account()
        async with FiringReservation(self.caller, self.call.price) as reservation:
            with self.caller.waiting():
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
                    reservation.charge(self.call.price, estimated=True)
                if not self._sent or status in _WITHOUT_EFFECT:
                    self._note_intent(False)
                raise
            return await self._charge(reservation, reply)

    async def _exchange(self, limiter: Limiter) -> Reply:
        call, target = self.call, self.target

        def on_sent() -> None:
            if not self._sent:
                self._sent = True
                limiter.release(sent=True)

        def on_event(event: Any) -> None:
            if call.on_event:
                self._streamed = True
                call.on_event(event)

        seconds = self.caller.call_timeout or self._access.credentials.timeout(call.provider)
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
        call, record = self.call, self.caller.record
        reported: Decimal | None = None
        keep_as = None
        try:
            reported = call.cost(reply.data) if call.cost else None
            if self.id and (call.side_effects or self.is_usable(reply)):
                keep_as = self.id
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

    def _pause_before_retry(self, error: ProviderError, retries: int) -> float | None:
        """None where a retry is of no use, or could repeat an effect or streamed text."""
        safe = not self.call.side_effects or not self._sent or error.status == 429
        if error.code not in _TRANSIENT or not safe or self._streamed:
            return None
        allowed = self._access.credentials.setting(RETRIES) or "4"
        if not allowed.isdecimal():
            raise UsageError(f"{RETRIES} is '{allowed}'. Give a whole number, such as 4.")
        asked = error.retry_after or 0
        if retries >= int(allowed) or asked > MAX_WAIT_SECONDS:
            return None
        first = 0.5 if error.code == "rate_limited" else 0.2
        return max(asked, min(30, first * 2.0**retries)) + random.uniform(0, first)

    def _note_intent(self, sending: bool) -> None:
        """True just before the request goes out, and False if it then surely had no effect."""
        if self.call.on_intent:
            self.call.on_intent(sending)
        if self.call.side_effects and self.id and (record := self.caller.record):
            if sending:
                record.save_request(self.id)
            else:
                record.drop_request(self.id)

    def _check_account(self) -> None:
        if error := self._access.refused.get(self.target.account):
            raise ProviderError(error.message, error.code, error.status)

    async def _limiter(self) -> Limiter:
        call = self.call
        endpoint = call.endpoint or (urlsplit(call.path).netloc if call.whole_url else call.path)
        limiters = self._access.limiters or (await loop_resources()).limiter
        qps = self._access.credentials.qps(call.provider) * call.rate
        return limiters(f"{self.target.account}:{endpoint}", qps)


class _Target:
    """Where a call goes, and with which key."""

    def __init__(self, call: Call, credential: str | None, access: Access) -> None:
        provider, whole_url = call.provider, call.whole_url
        base_url = "" if whole_url else access.credentials.base_url(provider)
        key = access.key(provider, credential) if call.keyed or not whole_url else None
        service = access.credentials.sandbox or base_url
        self.key = key
        self.guarded = whole_url and not access.allow_private
        """Whether it may reach only public addresses."""
        self.account = sha256(f"{provider.name} {service} {key}".encode()).hexdigest()[:24]
        """Stands for the service and the key, without telling the key."""
        base, mark, query = base_url.partition("?")
        self.address, headers = base + call.path + mark + query, call.headers or {}
        if call.keyed and key:
            self.address = self.address.replace("{key}", quote(key, safe="/:"))
            self.headers = {name: value.replace("{key}", key) for name, value in headers.items()}
        else:
            self.headers = {**provider.headers(key), **headers}
