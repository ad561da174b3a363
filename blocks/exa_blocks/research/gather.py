"""Asks every source at once, and follows references. One failure never holds up the rest."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Self
from weakref import WeakKeyDictionary

from pydantic import BaseModel, ConfigDict

from block_runtime import BlockError, Context
from block_runtime.plugin import OverBudget
from exa_blocks.research.expand import MOST_SUBQUERIES
from exa_blocks.research.merge import Listing
from exa_blocks.research.plan import Plan
from exa_blocks.sources.brave import BraveSearchBlock
from exa_blocks.sources.exa import ExaSourceBlock
from exa_blocks.sources.grok import GrokSearchBlock
from exa_blocks.sources.model import Found, Search, Source
from exa_blocks.sources.page import read_thread
from exa_blocks.sources.tasks import together, within
from exa_blocks.sources.tavily import TavilySearchBlock
from exa_blocks.sources.threads import Ref

SOURCES: dict[str, Source] = {
    "exa": ExaSourceBlock(),
    "brave": BraveSearchBlock(),
    "tavily": TavilySearchBlock(),
    "grok": GrokSearchBlock(),
}
_ADDED_QUERY_WEIGHT = 0.5
_COMMENTS_FOR_REFS = 300
_SECONDS_OF_CALLS = 3
_TURNS: WeakKeyDictionary[object, dict[str, asyncio.Semaphore]] = WeakKeyDictionary()


class _Part(BaseModel):
    model_config = ConfigDict(defer_build=True)


class SourceFailure(_Part):
    source: str
    query: str
    code: str
    message: str

    @classmethod
    def of(cls, source: str, query: str, error: BlockError) -> Self:
        return cls(source=source, query=query, code=error.code, message=error.message)


class PageRefs(_Part):
    source_url: str
    title: str = ""
    state: str | None = None
    refs: list[Ref] = []
    ref_count: int = 0
    error: str | None = None


@dataclass
class Gathered:
    listings: list[Listing] = field(default_factory=list)
    failures: list[SourceFailure] = field(default_factory=list)
    answer: str | None = None


async def gather(plan: Plan, num: int, deadline: float, ctx: Context) -> Gathered:
    """The listings come in the plan's order, whichever source was quickest."""
    gathered = Gathered()
    for names in (plan.sources, plan.reserves):
        asked = list(product(plan.queries, names))
        outcomes = await together(
            _ask(SOURCES[name], _search(query, plan, num), deadline, ctx) for query, name in asked
        )
        for (query, name), outcome in zip(asked, outcomes, strict=True):
            if isinstance(outcome, BlockError):
                gathered.failures.append(SourceFailure.of(name, query, outcome))
            else:
                weight = 1 if query in plan.questions else _ADDED_QUERY_WEIGHT
                gathered.listings.append(Listing(name, outcome.hits, weight))
                gathered.answer = gathered.answer or outcome.answer
        if gathered.listings:
            return gathered
    stop_at_the_cap(gathered.failures)
    reasons = " ".join(dict.fromkeys(failure.message for failure in gathered.failures))
    raise BlockError(f"Every source failed. {reasons}", "all_sources_failed")


def stop_at_the_cap(failures: Sequence[SourceFailure]) -> None:
    """A search that the cap cut short says so in the run's status."""
    for failure in failures:
        if failure.code == "over_budget":
            raise OverBudget(failure.message)


async def _ask(source: Source, search: Search, deadline: float, ctx: Context) -> Found | BlockError:
    """The rows of a batch wait their turn here, so that no queue uses up their deadlines."""
    size = max(MOST_SUBQUERIES, int(_SECONDS_OF_CALLS * ctx.run.credentials.qps(source.provider)))
    turns = _TURNS.setdefault(ctx.run, {}).setdefault(source.name, asyncio.Semaphore(size))
    with ctx.waiting():
        await turns.acquire()
    try:
        return await within(deadline, source.provider.title, source.search(search, ctx))
    finally:
        turns.release()


def _search(query: str, plan: Plan, num: int) -> Search:
    answers = plan.mode == "answer" and query == plan.queries[0]
    return Search(query=query, num=num, freshness=plan.freshness_filter, include_answer=answers)


async def follow(urls: Sequence[str], deadline: float, ctx: Context) -> list[PageRefs]:
    """What each page refers to, or why it could not be read."""

    async def read(url: str) -> PageRefs:
        thread = await within(deadline, "It", read_thread(url, ctx, _COMMENTS_FOR_REFS))
        if isinstance(thread, BlockError):
            ctx.notice("page_failed", f"{url} could not be read. {thread.message}")
            return PageRefs(source_url=url, error=thread.message)
        about = {"title": thread.title, "state": thread.state, "ref_count": len(thread.refs)}
        return PageRefs.model_validate({"source_url": url, "refs": thread.refs, **about})

    return await together(map(read, urls))
