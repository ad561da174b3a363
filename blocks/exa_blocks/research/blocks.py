"""The research blocks. The work is in the modules beside this one."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import ConfigDict, Field, ValidationError

from block_runtime import (
    Block,
    BlockError,
    BlockOutput,
    Context,
    Estimate,
    Example,
    Provider,
    Schema,
    SchemaField,
    UsageError,
)
from block_runtime.plugin import OPENAI, ZERO, chat_estimate, describe_invalid
from exa_blocks.exa.models import ExaResult
from exa_blocks.exa.settings import Query, advanced
from exa_blocks.research import prose
from exa_blocks.research.expand import MOST_SUBQUERIES, english_variant
from exa_blocks.research.gather import (
    SOURCES,
    PageRefs,
    SourceFailure,
    follow,
    gather,
    stop_at_the_cap,
)
from exa_blocks.research.intent import infer_freshness
from exa_blocks.research.merge import Listing, Result
from exa_blocks.research.plan import MOST_QUERIES, Plan, Ranking, Wishes, make_plan
from exa_blocks.research.rank import Model, rank
from exa_blocks.research.render import brief_markdown, plan_lines, refs_markdown, thread_markdown
from exa_blocks.research.report import Report
from exa_blocks.research.rerank import load_model
from exa_blocks.research.synthesis import Brief, Section, Statement, synthesise
from exa_blocks.sources.exa import ExaSourceBlock as ExaSourceBlock
from exa_blocks.sources.github import GITHUB
from exa_blocks.sources.model import MOST_HITS, Hit, WebUrl
from exa_blocks.sources.page import read_thread
from exa_blocks.sources.threads import Ref, Thread, github_place

MOST_THREADS = 5
MOST_PAGES = 20
MOST_ROWS = 10_000
_SENDING_SECONDS = 0.05


class ResearchSearchBlock(Block):
    """Ask Exa, Brave, Tavily and Grok at once, and give one ranked list and a cited brief.

    A source with no key is left out. One that fails or is late is reported with the results.
    """

    id = "6661e8dd-3246-48ec-a266-bc46e5f74dc0"
    name = "research.search"
    category = "SEARCH"
    providers = tuple(source.provider for source in SOURCES.values())
    needs_all_providers = False
    example = Example(
        {"query": "asyncio vs threading"},
        {"plan": lambda plan: plan["intent"] == "comparison", "markdown": lambda t: "[1]" in t},
    )

    class Input(Wishes):
        deadline: float = advanced("Seconds to wait for the sources.", 30, gt=0, le=600)
        llm: bool = advanced("Have the configured LLM write the answer. This costs tokens.", False)
        scores: bool = advanced("Add a table of the scores and their parts to the brief.", False)
        extract_refs: bool | None = advanced(
            f"Read the first {MOST_PAGES} results and list their references. By default only "
            "GitHub threads are read, and only for the status and exploratory intents."
        )
        extract_refs_urls: list[WebUrl] = advanced(
            "Further pages to list the references of.", [], max_length=100
        )

    class Output(Report):
        result: Result = SchemaField(description="Each page, as a row.", each=True)
        markdown: str = SchemaField(description="The brief, for people to read.")

    async def run(self, inputs: Input, ctx: Context) -> BlockOutput:
        report = await research(inputs, ctx)
        for pin in report:
            yield pin
        yield "markdown", brief_markdown(report, scores=inputs.scores)
        for result in report.results:
            yield "result", result
        stop_at_the_cap(report.failures)

    def estimate(self, inputs: Input, unknown: Mapping[str, int | None]) -> Estimate:
        """Any source may have a key, and may have to stand in for another."""
        names = SOURCES if "sources" in unknown else set(inputs.sources) or SOURCES
        num = MOST_HITS if "num" in unknown else inputs.num
        if "queries" in unknown:
            queries = max(MOST_SUBQUERIES, unknown["queries"] or MOST_QUERIES)
        elif unknown.keys().isdisjoint({"query", "intent", "expand"}):
            queries = len(make_plan(inputs, [], 2000).queries)
        else:
            queries = len(inputs.queries) or MOST_SUBQUERIES
        calls = queries * len(names)
        usd = queries * sum((SOURCES[name].price(num) for name in names), ZERO)
        most = calls * num
        if inputs.llm or "llm" in unknown:
            calls, usd = calls + 1, usd + chat_estimate(prose.OPTIONS, prose.MOST_PROMPT_BYTES).usd
        note = (
            "A source with no key costs nothing, and Grok usually costs far less than its ceiling."
        )
        return Estimate(calls, usd, {"result": most, "results": most}, note=note)


async def research(inputs: ResearchSearchBlock.Input, ctx: Context) -> Report:
    available, skipped = with_keys(inputs, ctx.has_key)
    if skipped:
        names = ", ".join(SOURCES[name].provider.title for name in skipped)
        ctx.notice("source_skipped", f"Left out for lack of a key: {names}. Set {_keys(skipped)}.")
    plan = make_plan(inputs, available, ctx.now.year)
    ctx.progress(" ".join(plan_lines(plan)))
    model = await _model(inputs, ctx)
    asyncio.get_running_loop().call_later(_SENDING_SECONDS, _build_validators)
    gathered = await gather(plan, inputs.num, inputs.deadline, ctx)
    results = await asyncio.to_thread(
        rank,
        plan.questions,
        gathered.listings,
        plan.intent,
        ctx.now,
        freshness=plan.freshness,
        boosts=inputs.domain_boost,
        model=model,
    )
    brief, failures = synthesise(results, plan, ctx.now), gathered.failures
    if not results:
        ctx.notice("no_results", "A search found nothing. Try other words or fewer filters.")
    elif inputs.llm:
        try:
            brief.prose = await prose.write_prose(plan.questions[0], results, ctx)
        except BlockError as error:
            failures.append(SourceFailure.of("llm", plan.questions[0], error))
    for failure in failures:
        ctx.notice("source_failed", failure.message)
    refs = await follow(_to_follow(inputs, plan, results), inputs.deadline, ctx)
    return Report(
        results=results,
        brief=brief,
        answer=gathered.answer,
        plan=plan,
        refs=refs,
        failures=failures,
        skipped=skipped,
    )


def _build_validators() -> None:
    """Each is built on first use. While the sources are still out, that costs no time."""
    for model in (ExaResult, Hit, Result, Statement, Section, Brief, Report):
        model.model_rebuild()


def with_keys(
    inputs: ResearchSearchBlock.Input, has_key: Callable[[Provider], bool]
) -> tuple[list[str], list[str]]:
    """The wanted sources that have a key, and those that have none. Too few keys are an error."""
    wanted = [name for name in SOURCES if name in inputs.sources or not inputs.sources]
    available = [name for name in wanted if has_key(SOURCES[name].provider)]
    if not available:
        message = f"No source has a key. Set {_keys(wanted)}, or try it for free with --sandbox."
        raise UsageError(message, "missing_api_key")
    if inputs.llm and not has_key(OPENAI):
        message = "An LLM was asked for, but there is no key. Set OPENAI_API_KEY."
        raise UsageError(message, "missing_openai_api_key")
    return available, [name for name in wanted if name not in available]


def _keys(sources: Sequence[str]) -> str:
    return " or ".join(SOURCES[name].provider.key_variable for name in sources)


async def _model(inputs: Ranking, ctx: Context) -> Model | None:
    if inputs.intent == "none" and (inputs.rerank or inputs.domain_boost):
        ctx.notice(
            "option_ignored", "The intent none scores nothing, so it boosts and reranks nothing."
        )
    if inputs.intent == "none" or not inputs.rerank:
        return None
    return await asyncio.to_thread(load_model, inputs.rerank_model)


def _to_follow(
    inputs: ResearchSearchBlock.Input, plan: Plan, results: Sequence[Result]
) -> list[str]:
    urls = [result.url for result in results]
    if inputs.extract_refs:
        chosen = urls[:MOST_PAGES]
    elif inputs.extract_refs is None and plan.intent in ("status", "exploratory"):
        threads = [url for url in urls if (place := github_place(url)) and place.is_thread]
        chosen = threads[:MOST_THREADS]
    else:
        chosen = []
    return list(dict.fromkeys([*inputs.extract_refs_urls, *chosen]))


class RankedRow(Result):
    """A result that keeps the other fields of the row that it came from."""

    model_config = ConfigDict(extra="allow")


class ResearchRankBlock(Block):
    """Merge lists of search results into one, and rank it. This makes no call."""

    id = "7f4f7464-dcfc-4376-9346-18e0239ec5c7"
    name = "research.rank"
    category = "SEARCH"
    example = Example(
        {
            "query": "tidal power",
            "sources": {
                "one": [{"url": "https://a.example/wind"}, {"url": "https://b.example/tides"}],
                "two": [{"url": "http://www.b.example/tides/", "title": "Tidal power"}],
            },
        },
        {"results": lambda results: [r["source"] for r in results] == ["one, two", "one"]},
    )

    class Input(Ranking):
        query: Query = SchemaField(description="The question that the results should answer.")
        sources: dict[str, Annotated[list[dict[str, Any]], Field(max_length=MOST_ROWS)] | None] = (
            SchemaField(
                description="Each source's results, best first. A result needs a `url`; its "
                "`title`, `snippet` and `published_date` count too.",
                max_length=100,
            )
        )

    class Output(Schema):
        results: list[RankedRow] = SchemaField(description="All the pages, best first.")
        result: RankedRow = SchemaField(description="Each page, as a row.", each=True)

    async def run(self, inputs: Input, ctx: Context) -> BlockOutput:
        rows: dict[str, dict[str, Any]] = {}
        listings = [
            Listing(name, _hits(name, given or [], rows, ctx))
            for name, given in inputs.sources.items()
        ]
        intent = inputs.intent_for(inputs.query)
        ranked = await asyncio.to_thread(
            rank,
            [inputs.query, english_variant(inputs.query)],
            listings,
            intent,
            ctx.now,
            freshness=infer_freshness(inputs.query, intent) if intent else None,
            boosts=inputs.domain_boost,
            model=await _model(inputs, ctx),
        )
        results = [RankedRow.model_construct(**rows[r.url] | dict(r)) for r in ranked]
        yield "results", results
        for result in results:
            yield "result", result

    def estimate(self, inputs: Input, unknown: Mapping[str, int | None]) -> Estimate:
        known = sum(len(rows or []) for rows in (inputs.sources or {}).values())
        most = None if "sources" in unknown else known
        return Estimate(items={"result": most, "results": most})


def _hits(
    source: str, given: Sequence[dict[str, Any]], rows: dict[str, dict[str, Any]], ctx: Context
) -> list[Hit]:
    """The rows that are pages. Each is also kept in `rows` as it was, under its URL."""
    hits = []
    for row in given:
        try:
            hits.append(Hit.model_validate(row))
            rows[hits[-1].url] = row | rows.get(hits[-1].url, {})
        except ValidationError as error:
            ctx.notice(
                "bad_result", f"A result of '{source}' was left out ({describe_invalid(error)})."
            )
    return hits


class ResearchThreadBlock(Block):
    """Read a GitHub issue or pull request whole, or any page's main text, with its references."""

    id = "e24b2fa9-d51f-46a7-84b5-fcb28aa91272"
    name = "research.thread"
    category = "SEARCH"
    providers = (GITHUB,)
    example = Example(
        {"url": "https://github.com/sandbox/taskpool/issues/1"},
        {"refs": lambda refs: "cross_ref_pr" in [ref["type"] for ref in refs]},
    )

    class Input(Schema):
        url: WebUrl = SchemaField(description="An issue, a pull request or any other page.")
        max_comments: int | None = advanced("Read only so many comments. By default all.", ge=0)

    class Output(Schema):
        thread: Thread = SchemaField(description="Its body, comments, timeline and links.")
        refs: list[Ref] = SchemaField(description="The issues, commits and pages it refers to.")
        ref: Ref = SchemaField(description="Each reference, as a row.", each=True)
        markdown: str = SchemaField(description="The thread, for people to read.")

    async def run(self, inputs: Input, ctx: Context) -> BlockOutput:
        thread = await read_thread(inputs.url, ctx, inputs.max_comments)
        yield "thread", thread
        yield "refs", thread.refs
        yield "markdown", thread_markdown(thread)
        for ref in thread.refs:
            yield "ref", ref

    def estimate(self, inputs: Input, unknown: Mapping[str, int | None]) -> Estimate:
        return Estimate(
            calls=5, note="A long thread takes a further free call for each 100 entries."
        )


class ResearchRefsBlock(Block):
    """List what several pages refer to. It fails only if none of them can be read."""

    id = "f2378466-02d8-4530-a165-79f71c8158e3"
    name = "research.refs"
    category = "SEARCH"
    providers = (GITHUB,)
    example = Example(
        {"urls": ["https://github.com/sandbox/taskpool/issues/3"]},
        {"refs": lambda pages: pages[0]["refs"][0]["type"] == "duplicate"},
    )

    class Input(Schema):
        urls: list[WebUrl] = SchemaField(description="The pages.", min_length=1, max_length=100)
        deadline: float = advanced("Seconds to wait for the pages.", 30, gt=0, le=600)

    class Output(Schema):
        refs: list[PageRefs] = SchemaField(description="Each page's references, or its error.")
        markdown: str = SchemaField(description="The references, for people to read.")

    async def run(self, inputs: Input, ctx: Context) -> BlockOutput:
        pages = await follow(inputs.urls, inputs.deadline, ctx)
        if all(page.error for page in pages):
            raise BlockError(f"No page could be read. {pages[0].error}", "all_sources_failed")
        yield "refs", pages
        yield "markdown", refs_markdown(pages)

    def estimate(self, inputs: Input, unknown: Mapping[str, int | None]) -> Estimate:
        pages = (unknown["urls"] or 100) if "urls" in unknown else len(inputs.urls)
        return Estimate(calls=5 * pages, items={"refs": pages})
