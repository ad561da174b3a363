"""What a call does in an outage: it waits and says so, fails at once, or stops its run."""

from __future__ import annotations

import math
import time

import anyio

from block_runtime.calls.access import OUTAGE_MINUTES
from block_runtime.calls.caller import Caller
from block_runtime.calls.outage import MAX_QUIET_WAIT_SECONDS, Outage, Tries
from block_runtime.calls.traffic import MAX_DRAIN_SECONDS
from block_runtime.errors import ProviderError


async def wait_out(outage: Outage, call: Tries, caller: Caller, who: str) -> None:
    """Return once the outage is over, or `call` is to probe it.

    A block that has set its own deadline has something else to go on with, such as other sources.
    Its call raises `held_back` in place of a long wait, and never stops the run.
    """
    hurried = anyio.current_effective_deadline() < math.inf

    def waits_on() -> bool:
        if outage.hopeless or (hurried and outage.confirmed):
            return False
        if outage.confirmed:
            _tell_of_wait(outage, caller, who)
        return True

    with caller.waiting():
        await outage.wait(call, waits_on)
        if outage.over or outage.probe is call:
            return
        if hurried:
            raise ProviderError(f"{who} is not serving calls. {outage.error.message}", "held_back")
        error = ProviderError(_why_stopped(outage, who), "outage")
        caller.stop_run(error)
        await anyio.sleep(MAX_DRAIN_SECONDS + 2)  # a firing that is cleaning up gets no cancel
        raise error


def tell_of_end(outage: Outage, caller: Caller, who: str) -> None:
    if outage.told:
        caller.notice("outage", f"{who} is back after {_span(outage.seconds)}. The run goes on.")


def _tell_of_wait(outage: Outage, caller: Caller, who: str) -> None:
    if not outage.told:
        outage.told = True
        caller.notice(
            "outage",
            f"Waiting for {who} since {_time_of_day(outage.began)}, for up to "
            f"{_span(outage.patience_seconds)}. {outage.error.message}{_asked_wait(outage)}",
        )
    doing = "trying now" if outage.probe else f"next try at {_time_of_day(outage.next_probe)}"
    caller.progress(f"\nWaiting for {who}: {doing}")


def _why_stopped(outage: Outage, who: str) -> str:
    why = (
        f"{outage.error.message}{_asked_wait(outage)} The run has stopped, as it waits only "
        f"{_span(outage.patience_seconds)} ({OUTAGE_MINUTES}). Resume it when {who} is back."
    )
    if outage.error.code == "timeout" or outage.error.status in (500, 504):
        why += f" If its rows are the cause, {OUTAGE_MINUTES}=0 lets them fail."
    return why


def _asked_wait(outage: Outage) -> str:
    seconds = outage.error.retry_after or 0
    return f" It asks for a wait of {_span(seconds)}." if seconds > MAX_QUIET_WAIT_SECONDS else ""


def _span(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"


def _time_of_day(moment: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(time.time() + moment - time.monotonic()))
