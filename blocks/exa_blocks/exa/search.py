"""The Search block, and the search that Similar and Code Context fall back on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal

from block_runtime import Block, BlockOutput, Context, Estimate, Example, Reply, Schema, SchemaField
from exa_blocks.exa.dates import since
from exa_blocks.exa.domains import loosely
from exa_blocks.exa.filters import filtered
from exa_blocks.exa.models import ExaCost, ExaResult
from exa_blocks.exa.options import Options, flattened, for_today, request_body
from exa_blocks.exa.pages import (
    Pages,
    Row,
    cost_pin,
    exa_call,
    finished,
    page_pins,
    parsed,
    reply_data,
)
from exa_blocks.exa.provider import EXA, SEARCH_PRICES, VIEWS, results_price
from exa_blocks.exa.settings import AnyCase, Country, Query, SearchFilters, advanced

SearchType = Literal[
    "auto",
    "lite",
    "deep",
    "deep-lite",
    "deep-reasoning",
    "instant",
    "fast",
    "neural",
    "keyword",
    "hybrid",
]


class _SearchInputs(Schema):
    query: Query = SchemaField(
        description="What to look for. Describe the page that you hope to find.",
        placeholder="startups that recycle batteries",
    )
    type: Annotated[SearchType, AnyCase] = advanced(
        "How hard to search: lite is quick and cheap, and the deep types take longer.", "auto"
    )
    user_location: Country = advanced("The searcher's country, as a two-letter code.")


class ExaSearchBlock(Block):
    """Search the web with Exa, and optionally read each page found."""

    id = "996cec64-ac40-4dde-982f-b0dc60a5824d"
    name = "exa.search"
    category = "SEARCH"
    providers = (EXA,)
    example = Example(
        {"query": "cancelling asyncio tasks", "number_of_results": 3},
        {"result": lambda results: len(results) == 3, "search_type": "auto"},
    )

    class Input(SearchFilters, _SearchInputs):
        pass

    class Output(Pages):
        search_type: str = SchemaField(description="The type that Exa reports, else the one sent.")
        resolved_search_type: str = SchemaField(description="The type that Exa chose, likewise.")
        cost_dollars: ExaCost = SchemaField(description="What the search cost.")

    async def run(self, inputs: Input, ctx: Context) -> BlockOutput:
        asked = wishes(inputs, ctx)
        found = await find(asked, ctx)
        for pin in page_pins(found.rows, asked, ctx):
            yield pin
        search_type = str(found.reply.data.get("searchType") or found.sent["type"])
        yield "search_type", search_type
        yield "resolved_search_type", str(found.reply.data.get("resolvedSearchType") or search_type)
        if ctx.wants("cost_dollars"):
            yield "cost_dollars", cost_pin(found.reply)

    def estimate(self, inputs: Input, unknown: Mapping[str, int | None]) -> Estimate:
        sent = dearest(inputs, unknown)
        count = sent["numResults"]
        usd = SEARCH_PRICES[sent["type"]] + results_price(sent)
        return Estimate(1, usd, {"result": count, "results": count}, note=caveat(unknown))


@dataclass(frozen=True)
class FoundPages:
    rows: list[Row]
    reply: Reply
    sent: Options


def wishes(inputs: SearchFilters, ctx: Context) -> Options:
    """The options of a search, with what `freshness` and the `context` output call for."""
    asked = flattened(inputs)
    if freshness := asked.pop("freshness", None):
        # From a whole hour, so that the same search made again is the same request.
        hour = ctx.now.replace(minute=0, second=0, microsecond=0)
        asked["startPublishedDate"] = since(freshness, hour)
    needs_passages = ctx.linked("context") or "context" in asked
    if needs_passages and asked.keys().isdisjoint(VIEWS):
        asked["highlights"] = True
    return asked


async def find(
    asked: Options,
    ctx: Context,
    path: str = "/search",
    base_price: Decimal | None = None,
    but: Collection[str] = (),
) -> FoundPages:
    """Send options as today's API wants them, and hold what comes back to those asked for.

    `but` has the URLs of one page to leave out.
    """
    sent, notices = for_today(asked)
    if but:
        sent["numResults"] = min(100, sent["numResults"] + 1)
    price = (base_price or SEARCH_PRICES[sent["type"]]) + results_price(sent)
    reply = await ctx.call(exa_call(path, request_body(sent), price, sent))
    for notice in notices:
        ctx.notice(*notice)
    results = parsed(ExaResult, reply_data(reply, ctx).get("results"), ctx)
    if but:
        results = [result for result in results if loosely(result.url) not in map(loosely, but)]
    results = filtered(results, asked, ctx)
    if not results:
        ctx.notice("no_results", "A search found nothing. Try other words or fewer filters.")
    return FoundPages([finished(result, asked, ctx) for result in results], reply, sent)


def dearest(inputs: SearchFilters, unknown: Mapping[str, int | None]) -> Options:
    """What would be sent if the pins that are not yet known took their dearest values."""
    worst: dict[str, dict[str, Any]] = {
        "type": {"type": "deep-reasoning"},
        "number_of_results": {"numResults": 100},
        "contents": {"summary": True},
    }
    asked = flattened(inputs)
    for pin in unknown:
        asked |= worst.get(pin, {})
    return for_today(asked)[0]


def caveat(unknown: Mapping[str, int | None]) -> str:
    return "Subpages that a link asks for cost more." if "contents" in unknown else ""
