"""Exa's search, with the result model of the other sources."""

from decimal import Decimal
from typing import Any, cast

from block_runtime import Context
from exa_blocks.exa import dates
from exa_blocks.exa.models import ExaResult
from exa_blocks.exa.provider import EXA, SEARCH_PRICES, results_price
from exa_blocks.exa.search import find
from exa_blocks.sources.model import PERIODS, Found, Search, Source


class ExaSourceBlock(Source):
    """Search the web with Exa, with the same options and results as the other research sources."""

    id = "63663dd0-a93e-4c92-8c4d-16d4b72c8420"
    name = "research.exa"
    providers = (EXA,)

    async def search(self, search: Search, ctx: Context) -> Found:
        asked: dict[str, Any] = {
            "query": search.query,
            "type": "auto",
            "numResults": search.num,
            "highlights": True,
        }
        if search.freshness:
            # From a whole hour, so that the same search made again is the same request.
            hour = ctx.now.replace(minute=0, second=0, microsecond=0)
            period = cast(dates.Freshness, PERIODS[search.freshness])
            asked["startPublishedDate"] = dates.since(period, hour)
        found = await find(asked, ctx)
        rows = [row.model_dump() for row in found.rows if isinstance(row, ExaResult)]
        return Found(self.hits(rows, search, ctx))

    def price(self, num: int) -> Decimal:
        return SEARCH_PRICES["auto"] + results_price({"numResults": num})
