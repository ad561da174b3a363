"""Tavily's search, which can also write an answer."""

from decimal import Decimal
from typing import Any

from block_runtime import Call, Context, Provider, Reply
from block_runtime.plugin import dollars
from exa_blocks.sources.model import (
    PERIODS,
    SearchSource,
    SourceQuery,
    SourceResults,
    is_list_of_pages,
    objects_in,
    value_at,
)

CREDIT_PRICE = Decimal("0.008")
"""Pay as you go. A plan costs less."""


class _TavilyProvider(Provider):
    def error_code(self, reply: Reply) -> str:
        return "out_of_credit" if reply.status in (432, 433) else super().error_code(reply)


TAVILY = _TavilyProvider("tavily", "Tavily", "https://api.tavily.com")


class TavilySearchBlock(SearchSource):
    """Search the web with Tavily, and optionally get its answer."""

    id = "87af7cdc-4b8b-499b-ae2f-4013dfe236ab"
    name = "tavily.search"
    providers = (TAVILY,)
    preference = 30
    writes_answers = True

    async def search(self, request: SourceQuery, ctx: Context) -> SourceResults:
        request = self.within_limits(request, ctx, num=20, characters=400)
        body = {
            "query": request.query,
            "max_results": request.num,
            "search_depth": "basic",
            "include_answer": request.include_answer,
            "include_published_date": True,
            "include_usage": True,
        }
        if request.freshness:
            body["time_range"] = PERIODS[request.freshness]
        call = Call(
            TAVILY,
            "/search",
            body,
            price=CREDIT_PRICE,
            cost=_cost,
            cost_is_estimate=True,
            expect=_is_search_reply,
        )
        data = await self.fetch(call, ctx)
        rows = [
            {**row, "snippet": str(row.get("content") or "").replace(" [...] ", "\n")}
            for row in objects_in(data["results"])
        ]
        return SourceResults(
            self.read_hits(rows, request, ctx), str(data.get("answer") or "") or None
        )

    def price(self, num: int) -> Decimal:
        return CREDIT_PRICE


def _is_search_reply(data: Any) -> bool:
    has_failed = not data["results"] and (data.get("error") or data.get("detail"))
    return is_list_of_pages(data["results"]) and not has_failed


def _cost(data: Any) -> Decimal | None:
    credits = dollars(value_at(data, "usage", "credits"))
    return None if credits is None else credits * CREDIT_PRICE
