"""Waits for a Webset's work, and gives each item as soon as its enrichments are in."""

from collections.abc import AsyncIterator, Callable
from functools import partial

from block_runtime import BlockError
from exa_blocks.exa.remote.blocks import PinValues
from exa_blocks.exa.remote.client import ExaClient, Json, PagedList, as_json, path_segment
from exa_blocks.exa.remote.jobs import RemoteJob
from exa_blocks.exa.remote.polling import Poll
from exa_blocks.exa.websets import shapes
from exa_blocks.exa.websets.shapes import BUSY, list_in


def is_idle(webset: Json) -> bool:
    """Whether no work is left. A new Webset's status can be idle before its search has begun."""
    jobs = shapes.jobs(webset)
    return webset.get("status") == "idle" and not any(job.get("status") in BUSY for job in jobs)


def is_enriched(item: Json, webset: Json) -> bool:
    """Whether an item has every enrichment that it will get.

    An enrichment's status does not tell: a completed one still works on items that are found later.
    """
    if not any(each.get("status") in BUSY for each in (webset, *shapes.jobs(webset))):
        return True
    results = list_in(item, "enrichments")
    settled = {r.get("enrichmentId") for r in results if r.get("status") != "pending"}
    asked = list_in(webset, "enrichments")
    return all(each["id"] in settled for each in asked if each.get("status") != "canceled")


async def read_webset(exa: ExaClient, webset_id: str) -> Json:
    return await as_json(exa.websets.get(path_segment(webset_id)))


def settle_ended_jobs(exa: ExaClient, webset: Json) -> None:
    """Correct the bill for the run's jobs that this state of their Webset shows as ended."""
    for each in (webset, *shapes.jobs(webset)):
        RemoteJob.report_state(exa.ctx, each["id"], webset)


async def jobs_of(exa: ExaClient, webset_id: str, kind: str) -> AsyncIterator[Json]:
    for job in list_in(await read_webset(exa, webset_id), kind):
        yield job


def items_of(
    exa: ExaClient,
    webset_id: str,
    limit: int | None = None,
    cursor: str | None = None,
    search_id: str | None = None,
) -> PagedList:
    fetch = partial(exa.websets.items.list, path_segment(webset_id), source_id=search_id)
    return PagedList(fetch, limit, cursor)


class WebsetWatch:
    """Polls a Webset, whose latest state is `webset`. `job` is any that this firing started."""

    def __init__(
        self, exa: ExaClient, webset_id: str, poll: Poll, job: RemoteJob | None = None
    ) -> None:
        self._exa = exa
        self._id = webset_id
        self._job = job
        self._order_key = f"items of {webset_id} {job.memo['attempt'] if job else ''}"
        self.poll = poll
        self.webset: Json = {}
        # The items' order is remembered, so that a resumed firing gives each in the same row.
        self._order: list[str] = exa.ctx.recall(self._order_key) or []
        self._given_count = 0

    async def until(self, done: Callable[[], bool], search_id: str | None = None) -> PinValues:
        """Give each item once it is enriched, until `done()` holds and no item is unfinished."""
        async for webset, items in self.poll.states(partial(self._read, search_id)):
            self.webset = webset
            found = shapes.found_count(*list_in(webset, "searches"))
            self.poll.show(f"{webset['id']} is {webset.get('status')}: {found} found")
            ready = [id for id, item in items.items() if is_enriched(item, webset)]
            for id in self._take_due(ready):
                gone = BlockError(f"The item {id} is no longer in the Webset.", "not_found")
                yield {"item": shapes.item(items[id], webset) if id in items else gone}
            if done() and len(ready) == len(items):
                return

    def part(self, kind: str, id: str) -> Json:
        """One of the Webset's `searches` or `enrichments`."""
        for found in list_in(self.webset, kind):
            if found["id"] == id:
                return found
        raise BlockError(f"The Webset {self._id} has no {id} among its {kind}.", "not_found")

    def wait_pins(self, job: Json) -> Json:
        """The pins that tell how the wait ended.

        Yield any other pin only after `check`, since a linked node takes it as a sign of success.
        """
        times = dict.fromkeys(["elapsed_time", "completion_time"], self.poll.elapsed)
        return {**times, "timed_out": self.poll.timed_out, "final_status": job.get("status")}

    def check(self, what: str, *jobs: Json) -> None:
        """Fail the firing unless the wait ended in time, and these jobs ended well."""
        self.poll.check(what)
        settle_ended_jobs(self._exa, self.webset)
        for job in jobs:
            if "query" in job and job.get("status") == "completed" and not shapes.found_count(job):
                self._exa.ctx.notice("no_results", "Exa found no item that meets the criteria.")
            if job.get("status") in ("canceled", "failed"):
                raise self._error_for(job)

    def _error_for(self, job: Json) -> BlockError:
        """The error for a job that failed or was cancelled at Exa."""
        reason = job.get("canceledReason")
        detail = f" ({reason})" if reason else ""
        message = f"{job['id']} was {job['status']} at Exa{detail}."
        if self._job and job["status"] == "canceled":
            message += " A resumed run creates it anew."
        code = "out_of_credit" if reason == "out_of_credits" else "job_cancelled"
        return BlockError(message, code)

    async def _read(self, search_id: str | None) -> tuple[Json, dict[str, Json]]:
        """The Webset, and its items by id if anything reads them."""
        webset = await read_webset(self._exa, self._id)
        if not self._exa.ctx.wants("item"):
            return webset, {}
        listing = items_of(self._exa, self._id, search_id=search_id)
        return webset, {item["id"]: item async for item in listing}

    def _take_due(self, ready: list[str]) -> list[str]:
        """The ids to give now: any remembered ones not yet given, and then those newly `ready`."""
        known = set(self._order)
        if new := [id for id in ready if id not in known]:
            self._order = [*self._order, *new]
            self._exa.ctx.remember(self._order_key, self._order)
        due, self._given_count = self._order[self._given_count :], len(self._order)
        return due
