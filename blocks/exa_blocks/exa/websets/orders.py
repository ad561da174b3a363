"""Counts what a create will make Exa bill, and places it within the cap."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import datetime
from functools import partial, reduce
from typing import Literal
from weakref import WeakValueDictionary

import anyio

from block_runtime import BlockError, Context
from exa_blocks.exa.remote.client import ExaClient, Json, as_json, path_segment
from exa_blocks.exa.remote.jobs import CancelJob, CreateJob, RemoteJob
from exa_blocks.exa.websets.billing import Order, column_credits, credit_price
from exa_blocks.exa.websets.shapes import BUSY, list_in
from exa_blocks.exa.websets.watch import items_of, jobs_of, read_webset


class _WebsetLocks(WeakValueDictionary[str, anyio.Lock]):
    """A run's locks, by the id that Exa gave the Webset."""


async def priced_job(
    exa: ExaClient,
    what: str,
    count: Callable[[], Awaitable[Order]],
    existing: Callable[[], AsyncIterable[Json]],
    cancel: CancelJob | None = None,
) -> RemoteJob:
    """A job whose price is that of the order from `count`."""
    order, price = await _kept_or_counted(exa.ctx, count), credit_price(exa.ctx)
    ending = partial(order.ending, price)
    return RemoteJob(exa, what, existing, cancel, ending, ceiling=price * order.max_credits)


async def add_to_webset(
    exa: ExaClient,
    webset_id: str,
    what: Literal["search", "enrichment"],
    *,
    count: Callable[[], Awaitable[Order]],
    create: CreateJob,
    cancel: CancelJob,
    labels: Json | None,
) -> tuple[RemoteJob, Json]:
    """Start and bill a search or an enrichment. Returns its job, and what Exa first showed of it.

    Another process may add one of the other kind between the count and the create. The later of
    the two pays for the new items' new values, so each looks for earlier ones that it has missed.
    """
    own, other = ("searches", "enrichments") if what == "search" else ("enrichments", "searches")
    existing, price = partial(jobs_of, exa, webset_id, own), credit_price(exa.ctx)
    async with one_at_a_time(exa, webset_id):
        order = await _kept_or_counted(exa.ctx, count)
        ending = partial(order.ending, price)
        job = RemoteJob(exa, what, existing, cancel, ending, ceiling=price * order.max_credits)
        made = await job.start_and_bill(create, labels)
        earlier = [o async for o in jobs_of(exa, webset_id, other) if not _is_later(o, made)]
        # A search counts all enrichments anew, as one may have got a dearer format since.
        known = Order(order.max_found) if what == "search" else order
        whole = reduce(Order.including, [o for o in earlier if o["id"] not in known.counted], known)
        if whole.max_credits > order.max_credits:
            try:
                await job.raise_ceiling(price * whole.max_credits, partial(whole.ending, price))
            finally:
                exa.ctx.remember("order", whole._asdict())
    return job, made


async def _kept_or_counted(ctx: Context, count: Callable[[], Awaitable[Order]]) -> Order:
    """A job that exists keeps its order."""
    if RemoteJob.was_made(ctx) and (earlier := ctx.recall("order")):
        return Order(**earlier)
    order = await count()
    ctx.remember("order", order._asdict())
    return order


def _is_later(job: Json, other: Json) -> bool:
    """Whether Exa surely created `job` after `other`."""
    if not (job.get("createdAt") and other.get("createdAt")):
        return False
    return datetime.fromisoformat(job["createdAt"]) > datetime.fromisoformat(other["createdAt"])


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
    return reduce(Order.including, list_in(webset, "enrichments"), Order(count))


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
    counted = [search["id"] for search in list_in(webset, "searches")]
    max_found = sum(searching.values())
    return Order(max_found, credits, present, other_searches=list(searching), counted=counted)


def _unfinished(webset: Json, kind: str) -> dict[str, int]:
    """The most items of each of its `searches` or `imports` that is under way, by id."""
    busy = [job for job in list_in(webset, kind) if job.get("status") in BUSY]
    return {job["id"]: int(job.get("count") or 0) for job in busy}
