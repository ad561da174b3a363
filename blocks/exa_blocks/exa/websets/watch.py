"""Waits for a Webset's work, and gives each item as soon as its enrichments are in."""

from collections.abc import AsyncIterator, Callable
from functools import partial

from block_runtime import BlockError
from exa_blocks.exa.remote.blocks import Values
from exa_blocks.exa.remote.client import Json, PagedList, Remote, plain, segment
from exa_blocks.exa.remote.jobs import RemoteJob
from exa_blocks.exa.remote.polling import Poll
from exa_blocks.exa.websets import shapes
from exa_blocks.exa.websets.shapes import BUSY, parts


def is_idle(webset: Json) -> bool:
    """A new Webset can say idle before its search has begun."""
    jobs = shapes.jobs(webset)
    return webset.get("status") == "idle" and not any(job.get("status") in BUSY for job in jobs)


def is_enriched(item: Json, webset: Json) -> bool:
    """An enrichment that Exa calls completed still works on the items that come after."""
    if not any(each.get("status") in BUSY for each in (webset, *shapes.jobs(webset))):
        return True
    results = parts(item, "enrichments")
    settled = {r.get("enrichmentId") for r in results if r.get("status") != "pending"}
    asked = parts(webset, "enrichments")
    return all(each["id"] in settled for each in asked if each.get("status") != "canceled")


async def read(exa: Remote, webset_id: str) -> Json:
    return await plain(exa.websets.get(segment(webset_id)))


async def jobs_of(exa: Remote, webset_id: str, kind: str) -> AsyncIterator[Json]:
    for job in parts(await read(exa, webset_id), kind):
        yield job


def items_of(
    exa: Remote,
    webset_id: str,
    limit: int | None = None,
    cursor: str | None = None,
    search_id: str | None = None,
) -> PagedList:
    fetch = partial(exa.websets.items.list, segment(webset_id), source_id=search_id)
    return PagedList(fetch, limit, cursor)


class Watch:
    """`webset` is the latest state. `job` is the one that this firing started, if any."""

    def __init__(
        self, exa: Remote, webset_id: str, poll: Poll, job: RemoteJob | None = None
    ) -> None:
        self._exa = exa
        self._id = webset_id
        self._job = job
        self._memo = f"items of {webset_id} {job.memo['attempt'] if job else ''}"
        self.poll = poll
        self.webset: Json = {}
        # A resumed firing gives the same items in the same rows.
        self._order: list[str] = exa.ctx.recall(self._memo) or []
        self._given = 0

    async def until(self, done: Callable[[], bool], search_id: str | None = None) -> Values:
        async def look() -> tuple[Json, dict[str, Json]]:
            webset = await read(self._exa, self._id)
            listing = items_of(self._exa, self._id, search_id=search_id)
            return webset, {i["id"]: i async for i in listing} if ctx.wants("item") else {}

        ctx = self._exa.ctx
        async for webset, items in self.poll.looks(look):
            self.webset = webset
            found = shapes.found_count(*parts(webset, "searches"))
            self.poll.show(f"{webset['id']} is {webset.get('status')}: {found} found")
            ready = [id for id, item in items.items() if is_enriched(item, webset)]
            for id in self._next(ready):
                gone = BlockError(f"The item {id} is no longer in the Webset.", "not_found")
                yield {"item": shapes.item(items[id], webset) if id in items else gone}
            if done() and len(ready) == len(items):
                return

    def part(self, kind: str, id: str) -> Json:
        """One of the Webset's `searches` or `enrichments`."""
        for found in parts(self.webset, kind):
            if found["id"] == id:
                return found
        raise BlockError(f"The Webset {self._id} has no {id} among its {kind}.", "not_found")

    def ending(self, job: Json) -> Json:
        """How the wait ended. Give other pins after `check`, as nodes take them for success."""
        times = dict.fromkeys(["elapsed_time", "completion_time"], self.poll.elapsed)
        return {**times, "timed_out": self.poll.timed_out, "final_status": job.get("status")}

    def check(self, what: str, *jobs: Json) -> None:
        """Fail the firing unless the wait ended in time, and these jobs ended well."""
        self.poll.check(what)
        for each in (self.webset, *shapes.jobs(self.webset)):
            RemoteJob.tell(self._exa.ctx, each["id"], self.webset)
        for job in jobs:
            if "query" in job and job.get("status") == "completed" and not shapes.found_count(job):
                self._exa.ctx.notice("no_results", "Exa found no item that meets the criteria.")
            if job.get("status") in ("canceled", "failed"):
                reason = job.get("canceledReason")
                message = (
                    f"{job['id']} was {job['status']} at Exa{f' ({reason})' if reason else ''}."
                )
                if self._job and job["status"] == "canceled":
                    message += " A resumed run creates it anew."
                raise BlockError(
                    message, "out_of_credit" if reason == "out_of_credits" else "job_cancelled"
                )

    def _next(self, ready: list[str]) -> list[str]:
        known = set(self._order)
        if new := [id for id in ready if id not in known]:
            self._order = [*self._order, *new]
            self._exa.ctx.remember(self._memo, self._order)
        due, self._given = self._order[self._given :], len(self._order)
        return due
