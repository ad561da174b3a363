"""One agent run: its price, its start, the wait for it and its place on the bill."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from block_runtime import BlockError
from block_runtime.plugin import conforming
from exa_blocks.exa.provider import reported_cost
from exa_blocks.exa.remote.blocks import RemoteBlock
from exa_blocks.exa.remote.client import Json, PagedList, Remote, plain, segment
from exa_blocks.exa.remote.jobs import Ending, RemoteJob
from exa_blocks.exa.remote.polling import Poll

if TYPE_CHECKING:
    from block_runtime import Context

PRICES = {
    "minimal": Decimal("0.012"),
    "low": Decimal("0.025"),
    "medium": Decimal("0.10"),
    "high": Decimal("0.50"),
    "xhigh": Decimal(1),
}
"""The efforts with a fixed price. The others are metered, up to a limit."""
_ENDED = ("completed", "failed", "cancelled")
_MOST_ACTIVE = 50
_PLACES: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()


class AgentBlock(RemoteBlock):
    category = "AGENT_RUNS"


async def start(
    exa: Remote, asked: Json, ceiling: Decimal, poll: Poll | None, labels: Json | None = None
) -> Json:
    """Create a run once, and wait for it if there is a `poll`. `asked` are exa-py's arguments."""
    runs = exa.runs
    job = RemoteJob(
        exa, "agent run", lambda: PagedList(runs.list), runs.cancel, _ending, ceiling=ceiling
    )
    async with _place(exa.ctx), job.reserved():
        run = await job.start(lambda marked: runs.create(**asked, metadata=marked), labels)
        return await wait(exa, run["id"], poll) if poll else run


def _ending(made: Json, run: Json) -> Ending | None:
    status = run.get("status")
    return Ending(status == "cancelled", reported_cost(run)) if status in _ENDED else None


@asynccontextmanager
async def _place(ctx: Context) -> AsyncIterator[None]:
    """Exa refuses more than 50 active runs, so further rows queue here."""
    places = _PLACES.setdefault(ctx.run.id, asyncio.Semaphore(_MOST_ACTIVE))
    with ctx.waiting():
        await places.acquire()
    try:
        yield
    finally:
        places.release()


async def wait(exa: Remote, id: str, poll: Poll) -> Json:
    async for run in poll.looks(lambda: plain(exa.runs.get(segment(id)))):
        poll.show(f"{id} is {run.get('status')}")
        if run.get("status") in _ENDED:
            RemoteJob.tell(exa.ctx, id, run)
            break
    return run


def check(exa: Remote, run: Json, poll: Poll, schema: Json | None = None) -> None:
    """Fail the firing unless the run was completed in time, with data that fits `schema`."""
    poll.check(f"the agent run {run['id']}")
    if run["status"] == "cancelled":
        raise BlockError(f"The agent run {run['id']} was cancelled at Exa.", "job_cancelled")
    if reason := failure(run):
        raise BlockError(f"The agent run {run['id']} failed at Exa: {reason}", "job_failed")
    if (stop := run.get("stopReason")) not in (None, "schema_satisfied"):
        exa.ctx.notice("stopped_early", f"An agent run ended early ({stop}), so may be incomplete.")
    if schema:
        conforming((run.get("output") or {}).get("structured"), schema, "The agent's result")


def failure(run: Json) -> str | None:
    if run.get("status") != "failed":
        return None
    error = run.get("error")
    return (error.get("message") if isinstance(error, dict) else error) or "Exa gave no reason."


def total(run: Json) -> float | None:
    cost = reported_cost(run)
    return None if cost is None else float(cost)
