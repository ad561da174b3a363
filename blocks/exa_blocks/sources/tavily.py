"""Tavily's search, which can also write an answer."""

from decimal import Decimal
from typing import Any

from block_runtime import Call, Context, Provider, Reply
from block_runtime.plugin import dollars
from exa_blocks.sources.model import PERIODS, Found, Search, Source, field, objects

CREDIT_PRICE = Decimal("0.008")
"""Pay as you go. A plan costs less."""


class _Tavily(Provider):
    def error_code(self, reply: Reply) -> str:
        return "out_of_credit" if reply.status in (432, 433) else super().error_code(reply)


TAVILY = _Tavily("tavily", "Tavily", "https://api.tavily.com")


class TavilySearchBlock(Source):
    """Search the web with Tavily, and optionally get its answer."""

    id = "87af7cdc-4b8b-499b-ae2f-4013dfe236ab"
    name = "tavily.search"
    providers = (TAVILY,)
    writes_answers = True

    async def search(self, search: Search, ctx: Context) -> Found:
        search = self.within_limits(search, ctx, num=20, characters=400)
        body = {
            "query": search.query,
            "max_results": search.num,
            "search_depth": "basic",
            "include_answer": search.include_answer,
            "include_published_date": True,
            "include_usage": True,
        }
        if search.freshness:
            body["time_range"] = PERIODS[search.freshness]
        call = Call(
            TAVILY,
            "/search",
            body,
            price=CREDIT_PRICE,
            cost=_cost,
            cost_is_estimate=True,
            usable=lambda data: isinstance(field(data, "results"), list),
        )
        data = await self.ask(call, ctx)
        rows = [
            {**row, "snippet": str(row.get("content") or "").replace(" [...] ", "\n")}
            for row in objects(data["results"])
        ]
        return Found(self.hits(rows, search, ctx), str(data.get("answer") or "") or None)

    def price(self, num: int) -> Decimal:
        return CREDIT_PRICE


def _cost(data: Any) -> Decimal | None:
    credits = dollars(field(data, "usage", "credits"))
    return None if credits is None else credits * CREDIT_PRICE
