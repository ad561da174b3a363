"""Brave's web search."""

import html
import re
from decimal import Decimal
from typing import Any

from block_runtime import Call, Context, Provider, Reply
from exa_blocks.sources.model import Found, Search, Source, field, objects

PRICE = Decimal("0.005")


class _Brave(Provider):
    def headers(self, key: str | None) -> dict[str, str]:
        return {"X-Subscription-Token": key or "", "Accept": "application/json"}

    def error_code(self, reply: Reply) -> str:
        """Brave gives 422 for a bad key as for a bad option, and 429 for two kinds of limit."""
        codes = {"SUBSCRIPTION_TOKEN_INVALID": "invalid_key", "QUOTA_LIMITED": "out_of_credit"}
        return codes.get(str(field(reply.data, "error", "code"))) or super().error_code(reply)

    def retry_after(self, reply: Reply) -> float | None:
        per_second = reply.headers.get("x-ratelimit-reset", "").partition(",")[0]
        limited = reply.status == 429 and per_second.isdecimal()
        return float(per_second) if limited else super().retry_after(reply)


BRAVE = _Brave("brave", "Brave", "https://api.search.brave.com")


class BraveSearchBlock(Source):
    """Search the web with Brave."""

    id = "a5ec51dd-192f-440e-b09a-6a2f037a75af"
    name = "brave.search"
    providers = (BRAVE,)

    async def search(self, search: Search, ctx: Context) -> Found:
        search = self.within_limits(search, ctx, num=20, characters=400, words=50)
        params = {
            "q": search.query,
            "count": search.num,
            "result_filter": "web",
            "text_decorations": "false",
        }
        if search.freshness:
            params["freshness"] = search.freshness
        call = Call(
            BRAVE, "/res/v1/web/search", method="GET", params=params, price=PRICE, usable=_is_search
        )
        data = await self.ask(call, ctx)
        rows = [
            {
                "url": row.get("url"),
                "title": _plain(row.get("title")),
                "snippet": _plain(row.get("description")),
                "published_date": row.get("page_age"),
            }
            for row in objects(field(data, "web", "results"))
        ]
        return Found(self.hits(rows, search, ctx))

    def price(self, num: int) -> Decimal:
        return PRICE


def _is_search(data: Any) -> bool:
    """A search that found nothing has no `web`."""
    return isinstance(data, dict) and "error" not in data


def _plain(markup: Any) -> str:
    return html.unescape(re.sub("</?(?:strong|b|em)>", "", str(markup or "")))
