"""A run's calls in flight, so that a stop can take in the replies that are paid for."""

from asyncio import get_running_loop
from collections.abc import Callable

MAX_DRAIN_SECONDS = 8
"""Docker kills a process ten seconds after its SIGTERM."""
_SETTLE_SECONDS = 0.05
"""For the blocks that got the last replies to give their outputs."""


class Traffic:
    """Within its `with`, a call is in flight."""

    def __init__(self) -> None:
        self.in_flight = 0
        self._when_drained: Callable[[], None] | None = None

    @property
    def draining(self) -> bool:
        """Whether no more calls may leave."""
        return self._when_drained is not None

    def drain(self, then: Callable[[], None]) -> None:
        """Call `then` once the replies have come, or the time for them is up."""
        if not self.in_flight:
            then()
        elif not self.draining:
            self._when_drained = then
            get_running_loop().call_later(MAX_DRAIN_SECONDS, self._end_draining)

    def reopen(self) -> None:
        """Let calls leave again, such as those that stop a remote job."""
        self._when_drained = None

    def __enter__(self) -> None:
        self.in_flight += 1

    def __exit__(self, *exception: object) -> None:
        self.in_flight -= 1
        if self._when_drained and not self.in_flight:
            get_running_loop().call_later(_SETTLE_SECONDS, self._end_draining)

    def _end_draining(self) -> None:
        if self._when_drained:
            self._when_drained()
