"""Counts what a create will make Exa bill, and places it within the cap."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from weakref import WeakValueDictionary

import anyio

from block_runtime import BlockError, Context
from exa_blocks.exa.remote.client import ExaClient, Json, as_json, path_segment
from exa_blocks.exa.remote.jobs import CancelJob, RemoteJob
from exa_blocks.exa.websets.billing import Order, column_credits, credit_price
from exa_blocks.exa.websets.shapes import BUSY, list_in
from exa_blocks.exa.websets.watch import items_of, read_webset


class _WebsetLocks(WeakValueDictionary[str, anyio.Lock]):
    """A run's locks, by the id that Exa gave the Webset."""


async def priced_job(
    exa: ExaClient,
    what: str,
    count: Callable[[], Awaitable[Order]],
    existing: Callable[[], AsyncIterable[Json]],
    cancel: CancelJob | None = None,
) -> RemoteJob:
    """A job whose price is that of the order from `count`. One that exists keeps its order."""
    ctx = exa.ctx
    if RemoteJob.was_made(ctx) and (earlier := ctx.recall("order")):
        order = Order(**earlier)
    else:
        order = await count()
        ctx.remember("order", order._asdict())
    price = credit_price(ctx)
    ending = partial(order.ending, price)
    return RemoteJob(exa, what, existing, cancel, ending, ceiling=price * order.max_credits)


@asynccontextmanager
async def one_at_a_time(exa: ExaClient, webset_id: str) -> AsyncIterator[None]:
    """Keep the run's other orders off a Webset.

    A search and an enrichment that were counted at once would both miss the new items' new values.
    """
    id = (await read_webset(exa, webset_id))["id"]
    lock = exa.ctx.run_state(_WebsetLocks).setdefault(id, anyio.Lock())
    with exa.ctx.waiting():
        await lock.acquire()
    try:
        yield
    finally:
        lock.release()


async def webset_order(exa: ExaClient, body: Json) -> Order:
    """The rows of an import were paid for with it. Those from another Webset are imported now."""
    columns = column_credits(list_in(body, "enrichments"))
    uploaded = copied = 0
    for source in list_in(body, "import"):
        if source["source"] == "webset":
            copied += await _max_item_count(exa, source["id"])
        elif columns:
            found = await as_json(exa.websets.imports.get(path_segment(source["id"])))
            uploaded += int(found.get("count") or 0)
    return Order(body.get("search", {}).get("count", 0), columns, uploaded + copied, copied)


async def search_order(exa: ExaClient, webset_id: str, count: int) -> Order:
    """Exa fills in every enrichment of the Webset for the new items too."""
    webset = await read_webset(exa, webset_id)
    return Order(count, column_credits(list_in(webset, "enrichments")))


async def enrichment_order(exa: ExaClient, webset_id: str, credits: int) -> Order:
    """It covers the items that the Webset has, and all that the work under way can add."""
    webset = await read_webset(exa, webset_id)
    monitored = any(each.get("status") == "enabled" for each in list_in(webset, "monitors"))
    if monitored and not RemoteJob.was_sent(exa.ctx):
        require_recurring(exa.ctx, "An enrichment of a Webset that has a monitor")
    return await _order_for_items(exa, webset, credits)


def require_recurring(ctx: Context, what: str) -> None:
    if not ctx.allow_recurring:
        raise BlockError(
            f"{what} is billed without end, which no cap can limit. Only the user can allow that, "
            "with --allow-recurring (in Python, allow_recurring=True).",
            "recurring_not_allowed",
        )


async def _max_item_count(exa: ExaClient, webset_id: str) -> int:
    order = await _order_for_items(exa, await read_webset(exa, webset_id), 0)
    return order.present + order.max_found


async def _order_for_items(exa: ExaClient, webset: Json, credits: int) -> Order:
    searching, importing = _unfinished(webset, "searches"), _unfinished(webset, "imports")
    present = sum(importing.values())
    async for item in items_of(exa, webset["id"]):
        if item.get("sourceId") not in searching | importing:
            present += 1
    return Order(sum(searching.values()), credits, present, other_searches=list(searching))


def _unfinished(webset: Json, kind: str) -> dict[str, int]:
    """The most items of each of its `searches` or `imports` that is under way, by id."""
    busy = [job for job in list_in(webset, kind) if job.get("status") in BUSY]
    return {job["id"]: int(job.get("count") or 0) for job in busy}
