"""What all search sources have in common: the question, the result and the block."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from block_runtime import (
    Block,
    BlockOutput,
    Call,
    Context,
    Estimate,
    Example,
    Provider,
    Schema,
    SchemaField,
)
from block_runtime.plugin import ProviderError, shortened, site
from exa_blocks.exa.settings import AnyCase, Query, advanced

Freshness = Literal["pd", "pw", "pm", "py"]
PERIODS = {"pd": "day", "pw": "week", "pm": "month", "py": "year"}
SPANS = {"pd": timedelta(1), "pw": timedelta(7), "pm": timedelta(31), "py": timedelta(365)}
MOST_HITS = 100
LONGEST_SNIPPET = 2000


def _web_url(url: str) -> str:
    if not (re.fullmatch(r"(?i)https?://[^\x00-\x1f\x7f]+", url.strip()) and site(url)):
        raise ValueError("give a whole URL that starts with http:// or https://")
    return url.strip()


WebUrl = Annotated[str, AfterValidator(_web_url)]


def read_date(text: str) -> datetime | None:
    """A date in ISO 8601 or RFC 2822, in UTC."""
    for read in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = read(text.strip())
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


class Hit(BaseModel):
    """A page that a source found."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    title: str = ""
    url: WebUrl
    snippet: str = ""
    published_date: str = Field("", description="As 2026-01-31, or empty if it is unknown.")
    source: str = Field("", description="Who found it. Several names are joined by commas.")
    generated: bool = Field(False, description="A model wrote the title, snippet and date.")

    @model_validator(mode="before")
    @classmethod
    def _from_any_source(cls, row: Any) -> Any:
        """A null counts as missing, and the results of `exa.search` fit as they are."""
        if not isinstance(row, dict):
            return row
        row = {name: value for name, value in row.items() if value is not None}
        passages = [row.get(name) for name in ("snippet", "highlights", "summary", "text")]
        passage = next(filter(None, passages), "")
        text = "\n".join(map(str, passage)) if isinstance(passage, list) else str(passage)
        date = read_date(str(row.get("published_date") or row.get("publishedDate")))
        return row | {
            "title": shortened(" ".join(str(row.get("title", "")).split()), 300),
            "snippet": shortened(text.strip(), LONGEST_SNIPPET),
            "published_date": date.date().isoformat() if date else "",
        }


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    answer: str | None = None


class Search(Schema):
    query: Query = SchemaField(description="What to look for.", placeholder="sodium batteries")
    num: int = SchemaField(5, ge=1, le=MOST_HITS, description="The most results to give.")
    freshness: Annotated[Freshness | None, AnyCase] = SchemaField(
        None, description="Only pages of the past day (pd), week (pw), month (pm) or year (py)."
    )
    include_answer: bool = advanced("Also give the source's own answer, if it writes one.", False)


class Source(Block):
    """A search provider as a block. `research.search` asks several of them at once."""

    category = "SEARCH"
    example = Example(
        {"query": "cancelling asyncio tasks", "num": 3},
        {"results": lambda results: len(results) == 3 and all(r["snippet"] for r in results)},
    )
    writes_answers: ClassVar[bool] = False
    Input = Search

    class Output(Schema):
        results: list[Hit] = SchemaField(description="The pages found, best first.")
        result: Hit = SchemaField(description="Each page, as a row.", each=True)
        answer: str | None = SchemaField(None, description="A model's answer, if asked for.")

    @property
    def provider(self) -> Provider:
        return self.providers[0]

    async def search(self, search: Search, ctx: Context) -> Found:
        raise NotImplementedError

    def price(self, num: int) -> Decimal:
        """The most that a search for `num` results costs."""
        raise NotImplementedError

    async def run(self, inputs: Search, ctx: Context) -> BlockOutput:
        found = await self.search(inputs, ctx)
        if inputs.include_answer and not self.writes_answers:
            ctx.notice("option_ignored", f"{self.provider.title} writes no answer. Tavily does.")
        if not found.hits:
            ctx.notice("no_results", "A search found nothing. Try other words or fewer filters.")
        yield "results", found.hits
        yield "answer", found.answer
        for hit in found.hits:
            yield "result", hit

    def estimate(self, inputs: Search, unknown: Mapping[str, int | None]) -> Estimate:
        num = MOST_HITS if "num" in unknown else inputs.num
        return Estimate(1, self.price(num), {"result": num, "results": num})

    def hits(self, rows: Iterable[Any], search: Search, ctx: Context) -> list[Hit]:
        """The rows that are web pages, as many as were asked for."""
        hits = []
        for row in rows:
            try:
                hits.append(Hit.model_validate({**row, "source": self.provider.name}))
            except ValidationError:
                ctx.notice("bad_result", f"{self.provider.title} gave a result with no web URL.")
        return hits[: search.num]

    async def ask(self, call: Call, ctx: Context) -> dict[str, Any]:
        """The reply's data. One that is unusable is a failure, and not an empty list."""
        data = (await ctx.call(call)).data
        if not isinstance(data, dict) or (call.usable and not call.usable(data)):
            said = field(data, "error", "message") or f"check {self.provider.url_variable}"
            message = f"{self.provider.title} gave no search reply: {str(said)[:300]}."
            raise ProviderError(message, "invalid_reply")
        return data

    def within_limits(
        self, search: Search, ctx: Context, *, num: int, characters: int, words: int | None = None
    ) -> Search:
        """The search cut to what the provider takes, with a notice for each cut."""
        title, query = self.provider.title, search.query
        if words and len(query.split()) > words:
            query = " ".join(query.split()[:words])
        query = query[:characters]
        if query != search.query:
            ctx.notice("query_shortened", f"{title} takes short queries, so it got the start only.")
        if search.num > num:
            ctx.notice("option_limited", f"{title} gives at most {num} results for a query.")
        return search.model_copy(update={"query": query, "num": min(num, search.num)})


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects in a list from a reply, which may be missing or hold other things too."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def field(data: Any, *path: str) -> Any:
    """A nested field of a reply, or None."""
    for name in path:
        data = data.get(name) if isinstance(data, dict) else None
    return data
