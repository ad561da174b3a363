"""The Contents block."""

import asyncio
import re
from collections.abc import Mapping
from math import ceil
from typing import Any

from block_runtime import (
    Block,
    BlockError,
    BlockOutput,
    Context,
    Estimate,
    Example,
    Reply,
    Schema,
    SchemaField,
)
from block_runtime.plugin import OverBudget
from exa_blocks.exa.domains import Texts, host_and_path, loosely
from exa_blocks.exa.models import CrawlError, ExaCost, ExaResult, Status
from exa_blocks.exa.options import Options, flattened, for_today, request_body
from exa_blocks.exa.pages import (
    Pages,
    Row,
    cost_pin,
    exa_call,
    finished,
    is_sound,
    page_pins,
    parsed,
    reply_data,
)
from exa_blocks.exa.provider import EXA, VIEWS, contents_price
from exa_blocks.exa.settings import ContentSettings, advanced

PER_REQUEST = 100
_AT_ONCE = 8
_FAILURES = {
    "CRAWL_NOT_FOUND": ("not_found", "there is no such page"),
    "CRAWL_TIMEOUT": ("crawl_timeout", "the site did not answer in time"),
    "CRAWL_LIVECRAWL_TIMEOUT": ("crawl_timeout", "it took longer than livecrawl_timeout"),
    "SOURCE_NOT_AVAILABLE": ("source_not_available", "the site refused"),
    "UNSUPPORTED_URL": ("invalid_url", "it is not an http or https URL that Exa can read"),
}


class _Addresses(Schema):
    urls: Texts = SchemaField([], description="The pages to read.", placeholder="https://…")
    ids: Texts = advanced("The ids of search results, in place of urls.", [])


class ExaContentsBlock(Block):
    """Read pages with Exa: their text, unless only highlights or a summary are asked for."""

    id = "c52be83f-f8cd-4180-b243-af35f986b461"
    name = "exa.contents"
    category = "SEARCH"
    needs_one_of = ("urls", "ids")
    providers = (EXA,)
    example = Example(
        {"urls": ["https://docs.python.org/3/library/json.html"], "text": {"max_characters": 500}},
        {"results": lambda results: "JSON" in results[0]["text"]},
    )

    class Input(ContentSettings, _Addresses):
        pass

    class Output(Pages):
        request_id: str = SchemaField(description="Exa's ids for the requests, comma-separated.")
        statuses: list[Status] = SchemaField(description="How the fetch of each URL went.")
        cost_dollars: ExaCost = SchemaField(description="What the pages cost.")

    async def run(self, inputs: Input, ctx: Context) -> BlockOutput:
        if inputs.model_fields_set.isdisjoint(self.needs_one_of):  # a link brought null
            raise BlockError("There is no page to read: give urls or ids.", "invalid_input")
        if inputs.urls and inputs.ids:
            ctx.notice("ignored_option", "ids was not applied: urls takes its place.")
        targets = [target.strip() for target in inputs.urls or inputs.ids]
        if not targets:
            ctx.notice("no_results", "The list of pages to read was empty.")
        reader = ContentsReader(_wishes(inputs), ctx, "urls" if inputs.urls else "ids")
        if reader.asked.keys().isdisjoint(VIEWS):
            message = "text is off, but Exa gives it unless highlights or a summary is asked for."
            ctx.notice("ignored_option", message)
        try:
            await reader.read(targets)
        except OverBudget:
            for target in targets:
                if target not in reader.rows:
                    break
                yield "result", reader.rows[target]
            raise
        for pin in page_pins([reader.rows[target] for target in targets], reader.asked, ctx):
            yield pin
        ids = (reply.data.get("requestId") for reply in reader.replies)
        yield "request_id", ",".join(sorted(map(str, filter(None, ids))))
        if ctx.wants("statuses"):
            yield "statuses", [reader.statuses[target] for target in targets]
        if ctx.wants("cost_dollars"):
            yield "cost_dollars", cost_pin(*reader.replies)

    def estimate(self, inputs: Input, unknown: Mapping[str, int | None]) -> Estimate:
        counts = [unknown.get(pin, len(getattr(inputs, pin))) for pin in ("urls", "ids")]
        pages = max(1 if count is None else count for count in counts)
        asked = _wishes(inputs) | {view: True for view in VIEWS if view in unknown}
        if "subpages" in unknown:
            asked["subpages"] = 100
        bounded = None not in counts
        items = dict.fromkeys(("result", "results", "statuses"), pages if bounded else None)
        return Estimate(ceil(pages / PER_REQUEST), contents_price(asked, pages), items, bounded)


def _wishes(inputs: ExaContentsBlock.Input) -> Options:
    asked = {name: v for name, v in flattened(inputs).items() if name not in ("urls", "ids")}
    if inputs.text is None and asked.keys().isdisjoint(VIEWS):
        asked["text"] = True
    return asked


class ContentsReader:
    """Reads pages, each once, and keeps what became of every one."""

    def __init__(self, asked: Options, ctx: Context, field: str = "urls") -> None:
        self.asked, self.ctx, self.field = asked, ctx, field
        self.sent, self.notices = for_today(asked)
        self.rows: dict[str, Row] = {}
        self.statuses: dict[str, Status] = {}
        self.replies: list[Reply] = []

    async def read(self, targets: list[str]) -> None:
        for notice in self.notices:
            self.ctx.notice(*notice)
        valid = []
        for target in dict.fromkeys(targets):
            if 0 < len(target) <= 2048 and (self.field == "ids" or _is_url(target)):
                valid.append(target)
            else:  # Exa would refuse the whole request for it
                self._failed(target, CrawlError(tag="UNSUPPORTED_URL"))
        starts = iter(range(0, len(valid), PER_REQUEST))

        async def work() -> None:
            for start in starts:
                await self._read_batch(valid[start : start + PER_REQUEST], f"pages from {start}")

        if len(valid) <= PER_REQUEST:
            return await work()
        # Requests in flight are paid for, so they finish even if another meets the cap.
        ends = await asyncio.gather(*(work() for _ in range(_AT_ONCE)), return_exceptions=True)
        for error in filter(None, ends):
            raise error

    async def _read_batch(self, batch: list[str], key: str) -> None:
        saved = self.ctx.recall(key) or {}
        for target in saved.keys() & batch:
            self.rows[target] = ExaResult.model_validate(saved[target]["page"])
            self.statuses[target] = Status.model_validate(saved[target]["status"])
        if not (missing := [target for target in batch if target not in saved]):
            return
        try:
            await self._fetch(missing)
        except OverBudget:
            raise
        except BlockError as error:
            for target in missing:
                self.rows[target] = error
                self.statuses[target] = Status(
                    id=target, status="error", error=CrawlError(tag=error.code.upper())
                )
        got = {target: row for target in batch if isinstance(row := self.rows[target], ExaResult)}
        if 0 < len(got) < len(batch):  # the journal itself keeps a reply that has no failure
            kept = {
                target: {"page": page.model_dump(), "status": self.statuses[target].model_dump()}
                for target, page in got.items()
            }
            self.ctx.remember(key, kept)

    async def _fetch(self, targets: list[str]) -> None:
        body = {self.field: targets, **request_body(self.sent, nest_contents=False)}
        call = exa_call("/contents", body, contents_price(self.sent, len(targets)), self.sent)
        call.rate = 10
        call.usable = lambda data: is_sound(data, self.sent) and _is_whole(data, len(targets))
        reply = await self.ctx.call(call)
        data = reply_data(reply, self.ctx)
        self.replies.append(reply)
        statuses = _statuses(data)
        failed = {target for target, status in statuses.items() if status.status == "error"}
        given = [p for p in parsed(ExaResult, data.get("results"), self.ctx) if p.id not in failed]
        pages = _matched([target for target in targets if target not in failed], given)
        for target in targets:
            status = statuses.get(target) or Status(id=target)
            if target in pages:
                self.rows[target] = finished(pages[target], self.asked, self.ctx)
                self.statuses[target] = status
            else:
                self._failed(target, status.error or CrawlError())

    def _failed(self, target: str, error: CrawlError) -> None:
        code, reason = _FAILURES.get(error.tag, ("crawl_failed", f"Exa gave no page ({error.tag})"))
        answered = f" (HTTP {error.http_status_code})" if error.http_status_code else ""
        self.rows[target] = BlockError(f"Cannot read '{target[:300]}': {reason}{answered}.", code)
        self.statuses[target] = Status(id=target, status="error", error=error)


def _is_url(text: str) -> bool:
    form = r"(?i)https?://[^\s/]+(/.*)?|[^\s/:@]+\.[^\s/:@]+(:\d+)?(/.*)?"
    return bool(re.fullmatch(form, text) and host_and_path(text)[0])


def _statuses(data: dict[str, Any]) -> dict[str, Status]:
    return {status.id: status for status in parsed(Status, data.get("statuses"))}


def _is_whole(data: dict[str, Any], count: int) -> bool:
    failed = any(status.status == "error" for status in _statuses(data).values())
    return len(data["results"]) >= count and not failed


def _matched(targets: list[str], pages: list[ExaResult]) -> dict[str, ExaResult]:
    """Each target's page, never by position. Exa may respell a URL, or follow a redirect."""
    exact = {page.url: page for page in pages} | {page.id: page for page in pages}
    found = {target: exact[target] for target in targets if target in exact}
    if len(found) < len(targets):
        loose = {loosely(address): page for address, page in exact.items()}
        found = {t: loose[loosely(t)] for t in targets if loosely(t) in loose} | found
        taken = {page.id for page in found.values()}
        left = [target for target in targets if target not in found]
        spare = [page for page in pages if page.id not in taken]
        if len(left) == len(spare) == 1:
            found[left[0]] = spare[0]
    return found
