"""Tells an outage of an endpoint from the failures of single calls, and holds calls back in one."""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from dataclasses import dataclass

import anyio

from block_runtime.errors import ProviderError

MIN_STREAK_FAILURES = 3
MIN_STREAK_CALLS = 8
"""How many different calls must fail, where each request could be the cause of its own failure."""
MAX_QUIET_WAIT_SECONDS = 5
"""A provider that asks for a longer wait has an outage, and the user is told."""
MAX_FREE_PROBE_GAP_SECONDS = 5
MAX_PAID_PROBE_GAP_SECONDS = 60


@dataclass(slots=True, eq=False)
class Tries:
    """The tries of one call. Those of all calls to an endpoint are numbered as they leave."""

    side_effects: bool
    latest: int = 0
    first_failed: int = 0
    failures: int = 0


class Outage:
    """Lets one call through at a time, as a probe, at growing gaps."""

    def __init__(self, error: ProviderError, patience_seconds: float) -> None:
        self.error = error
        """The latest failure."""
        self.patience_seconds = patience_seconds
        self.began = time.monotonic()
        self.confirmed = False
        """Whether it is more than a moment's trouble: a probe failed, or a long wait is asked."""
        self.hopeless = False
        """Whether it has outlasted the run's patience, or is known to."""
        self.told = False
        self.over = False
        self.probe: Tries | None = None
        self.next_probe = self.began + 1
        self.asked_until = 0.0
        self._failed_probes = 0
        self._waiting: list[Tries] = []
        self._changed = anyio.Event()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    async def wait(self, call: Tries, on_change: Callable[[], bool]) -> None:
        """Return once it is over, `call` is the probe, or `on_change` gives False."""
        self._waiting.append(call)
        try:
            while not self.over and self._choose_probe() is not call and on_change():
                seconds = None if self.probe else self.next_probe - time.monotonic()
                with anyio.move_on_after(seconds):
                    await self._changed.wait()
        except BaseException:
            self.withdraw(call)
            raise
        finally:
            self._waiting.remove(call)

    def withdraw(self, call: Tries) -> None:
        """If `call` is the probe, let another be."""
        if self.probe is call:
            self.probe = None
            self._wake()

    def failed(self, call: Tries, error: ProviderError, may_be_billed: bool) -> None:
        now, asked = time.monotonic(), error.retry_after or 0
        deadline = self.began + self.patience_seconds
        self.error = error
        if call is self.probe:
            self._failed_probes += 1
            self.next_probe = now + self._gap(may_be_billed)
            if now < deadline:
                self.next_probe = min(self.next_probe, deadline)
        if asked:
            self.asked_until = max(self.asked_until, now + asked)
            self.next_probe = max(self.next_probe, self.asked_until)
        if call is self.probe or asked > MAX_QUIET_WAIT_SECONDS:
            self.confirmed = True
            self.hopeless = self.next_probe > deadline
            self._wake()

    def end(self) -> None:
        self.over = True
        self._wake()

    def _gap(self, may_be_billed: bool) -> float:
        longest: float = MAX_FREE_PROBE_GAP_SECONDS
        if may_be_billed:  # each such probe counts against the cap, so a long outage gets few
            longest = min(MAX_PAID_PROBE_GAP_SECONDS, longest + self.seconds / 5)
        doubled = 2.0 ** min(self._failed_probes, 10)
        return min(doubled, longest) * random.uniform(0.75, 1)

    def _choose_probe(self) -> Tries | None:
        """The latest comer of those that failed least, as it is least like the streak's rows."""
        if not self.probe and time.monotonic() >= self.next_probe:
            self.probe = min(reversed(self._waiting), key=lambda c: (c.side_effects, c.failures))
            self._wake()
        return self.probe

    def _wake(self) -> None:
        self._changed.set()
        self._changed = anyio.Event()


class EndpointHealth:
    """How one run's calls to one endpoint, or to one site, have fared."""

    def __init__(self, is_site: bool) -> None:
        self.outage: Outage | None = None
        self.latest_answered = 0
        self.failing_since: float | None = None
        """When the first failure since the last answer came."""
        self._is_site = is_site
        self._tries = 0
        self._streak: list[Tries] = []
        """A call for each failure that no answer to a later try has shown to be that call's own."""

    def admit(self, call: Tries) -> bool:
        """Number a try that is about to leave, or give False if an outage holds it back."""
        if self.outage and self.outage.probe is not call:
            return False
        call.latest = self._tries = self._tries + 1
        return True

    def answered(self, call: Tries) -> Outage | None:
        """Gives the outage that this ends. A slow reply to a try from before it ends none."""
        self.latest_answered = max(self.latest_answered, call.latest)
        self.failing_since = None
        if not (self._streak or self.outage):
            return None
        streak, outage = self._streak, self.outage
        self._streak = [failed for failed in streak if failed.first_failed > call.latest]
        if not outage or time.monotonic() < outage.asked_until:
            return None
        if call is not outage.probe and len(self._streak) == len(streak):
            return None
        self.outage = None
        outage.end()
        return outage

    def failed(self, call: Tries, error: ProviderError, sent: bool, patience: float) -> None:
        """`patience` is how many seconds the run would wait. With none, no outage begins."""
        self.failing_since = self.failing_since or time.monotonic()
        asks_long = (error.retry_after or 0) > MAX_QUIET_WAIT_SECONDS
        never_its_own = asks_long or not sent or error.code == "rate_limited"
        call.failures += 1
        if never_its_own or not call.first_failed:
            call.first_failed = call.latest
        if patience and not self.outage:
            unexplained = call.first_failed > self.latest_answered
            if unexplained:
                self._streak.append(call)
            if asks_long or (unexplained and self._is_outage(error)):
                self.outage = Outage(error, patience)
        if self.outage:
            self.outage.failed(call, error, not never_its_own and error.status != 503)

    def _is_outage(self, error: ProviderError) -> bool:
        if self._is_site:
            calls_needed = MIN_STREAK_CALLS
        elif error.code in ("network_error", "rate_limited") or error.status in (502, 503):
            calls_needed = 1
        else:
            calls_needed = 2 if error.code == "invalid_reply" else MIN_STREAK_CALLS
        return len(self._streak) >= MIN_STREAK_FAILURES and len(set(self._streak)) >= calls_needed
