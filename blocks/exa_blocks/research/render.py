"""Briefs and threads as Markdown, in which text from the web stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from urllib.parse import quote

from block_runtime.plugin import escape_markdown, printable, shortened
from exa_blocks.research.gather import SOURCES, PageRefs
from exa_blocks.research.merge import Result
from exa_blocks.research.plan import Plan
from exa_blocks.research.report import Report
from exa_blocks.research.synthesis import Brief, Section, Statement
from exa_blocks.sources.model import PERIODS
from exa_blocks.sources.threads import Ref, Thread

_MOST_REFS = 8
_CODE_SPAN = re.compile(r"(?<!`)``?([^`]+)``?(?!`)")
_REF_NAMES = {
    "cross_ref_pr": "mentioned in pull request",
    "cross_ref_issue": "mentioned in issue",
    "pr": "pull request",
    "url": "link",
}


def brief_markdown(report: Report, *, scores: bool = False) -> str:
    """The answer, the evidence, the sources, and last how they were found."""
    results, numbers = report.results, _cited(report.brief, len(report.results))
    parts = [
        f"# {_text(report.plan.questions[0])}",
        *_findings(report, report.brief),
        *_part("References", (_page_refs(page, _MOST_REFS) for page in report.refs)),
        *_part("Sources", (_source(number, results[number - 1]) for number in numbers)),
        *_part("Scores", _scores(numbers, results) if scores and results else ()),
        *_part("Search", _method(report, report.plan)),
    ]
    return "\n\n".join(parts) + "\n"


def refs_markdown(pages: Sequence[PageRefs]) -> str:
    return "".join(f"{_page_refs(page, page.ref_count)}\n" for page in pages)


def _findings(report: Report, brief: Brief) -> Iterator[str]:
    results = report.results
    if not results:
        yield "Nothing was found. Try other words, more sources or a longer period."
    if brief.prose:
        yield "## Answer"
        yield from map(_prose, re.split(r"\n\s*\n", brief.prose))
    yield from _part("Evidence" if brief.prose else "Answer", _answer(brief.answer))
    if report.answer and not (brief.prose or any(s.quote in report.answer for s in brief.answer)):
        yield f"Tavily's own answer, which cites nothing: {_text(shortened(report.answer, 600))}"
    disputes = (
        f"- The {conflict.kind} is given as {' and as '.join(map(_text, conflict.values))}:\n"
        + "\n".join(f"  - {_quotation(statement)}" for statement in conflict.statements)
        for conflict in brief.conflicts
    )
    yield from _part("Where sources differ", disputes)
    yield from _part(
        f"Overview of {len(results)} pages", (_topic(topic, results) for topic in brief.overview)
    )
    for section in brief.sections:
        said = {statement.citations[0]: statement for statement in section.statements}
        listed = [n for n in section.pages if n in said or brief.layout != "topics"]
        pages = [_page(number, results[number - 1], said.get(number)) for number in listed]
        if rest := [number for number in section.pages if number not in listed]:
            pages.append(f"- {'Also: ' * bool(pages)}{_names(rest, results)}")
        yield from _part(_text(section.heading), pages)


def _part(heading: str, items: Iterable[str]) -> list[str]:
    body = "\n".join(items)
    return [f"## {heading}", body] if body else []


def _answer(statements: Sequence[Statement]) -> Iterator[str]:
    """An item for each statement or side. The confidence that most share is told once."""
    notes = [f"{statement.confidence} ({statement.reason})" for statement in statements]
    usual = max(notes, key=notes.count, default="")
    for about, group in groupby(zip(statements, notes, strict=True), lambda pair: pair[0].about):
        said = [_quotation(s) + f" *Confidence: {note}.*" * (note != usual) for s, note in group]
        if about:
            yield f"- **{_text(about)}**: {' '.join(said)}"
        else:
            yield from (f"- {item}" for item in said)
    if usual:
        yield f"\n*Confidence{', unless noted' * (len(set(notes)) > 1)}: {usual}.*"


def _quotation(statement: Statement) -> str:
    return f"“{_text(statement.quote)}” {''.join(f'[{n}]' for n in statement.citations)}"


def _page(number: int, result: Result, statement: Statement | None) -> str:
    name = f"- **{_name(result, 80)}**"
    if not statement:
        return f"{name} [{number}]"
    remarks = re.sub(r"^one site(, found by several sources)?(, )?", "", statement.reason)
    return f"{name}: {_quotation(statement)}{f' *({remarks})*' if remarks else ''}"


def _topic(topic: Section, results: Sequence[Result]) -> str:
    more = f", and {len(topic.pages) - 2} more" if len(topic.pages) > 2 else ""
    return f"- **{_text(topic.heading)}**: {_names(topic.pages[:2], results)}{more}"


def _names(numbers: Sequence[int], results: Sequence[Result]) -> str:
    return "; ".join(f"{_name(results[number - 1], 50)} [{number}]" for number in numbers)


def _cited(brief: Brief, count: int) -> list[int]:
    if brief.layout != "overview" or brief.prose:
        return list(range(1, count + 1))
    statements = [*brief.answer, *brief.sections[0].statements]
    statements += [s for conflict in brief.conflicts for s in conflict.statements]
    named = [*brief.sections[0].pages, *(n for topic in brief.overview for n in topic.pages[:2])]
    return sorted({*named, *(n for statement in statements for n in statement.citations)})


def _source(number: int, result: Result) -> str:
    head = ", ".join(filter(None, [_text(result.title), result.published_date]))
    return f"- [{number}] {head} {_link(result.url)}"


def _scores(numbers: Sequence[int], results: Sequence[Result]) -> Iterator[str]:
    """A table of each page's score, the parts that add up to it, and its rank in each source."""
    parts = ["score", *results[0].parts] if results[0].parts else []
    yield f"| # | {' | '.join([*parts, 'ranks'])} |"
    yield "|---" * (len(parts) + 2) + "|"
    for number in numbers:
        result = results[number - 1]
        figures = [f"{part:.2f}" for part in (result.score, *result.parts.values()) if parts]
        ranks = ", ".join(f"{_title(name)} {place}" for name, place in result.ranks.items())
        yield f"| {number} | {' | '.join([*figures, ranks])} |"


def plan_lines(plan: Plan) -> Iterator[str]:
    period = f" Only the past {PERIODS[plan.freshness_filter]}." if plan.freshness_filter else ""
    if plan.freshness and not period:
        period = f" Pages of the past {PERIODS[plan.freshness]} rank higher."
    yield f"Intent: {plan.intent or 'none'}. Mode: {plan.mode}.{period}"
    queries = ", ".join(f"“{query}”" for query in plan.queries)
    yield f"Sources: {', '.join(map(_title, plan.sources))}. Queries: {queries}."


def _method(report: Report, plan: Plan) -> Iterator[str]:
    yield from (f"- {_text(line)}" for line in plan_lines(plan))
    lost = sum(failure.source in plan.sources for failure in report.failures)
    if lost == len(plan.sources) * len(plan.queries):
        yield f"- That failed, so {', '.join(map(_title, plan.reserves))} stood in."
    if report.skipped:
        yield f"- Left out for lack of a key: {', '.join(map(_title, report.skipped))}."
    for name in dict.fromkeys(failure.source for failure in report.failures):
        failed = [failure for failure in report.failures if failure.source == name]
        share = f" for {len(failed)} of {len(plan.queries)} queries"
        share *= name in SOURCES and len(failed) < len(plan.queries)
        yield f"- **{_title(name)} failed{share}.** {_text(failed[0].message)}"


def _page_refs(page: PageRefs, most: int) -> str:
    state = f" ({_text(page.state)})" if page.state else ""
    head = f"- {_text(page.title)}{state} {_link(page.source_url)}".replace("-  ", "- ", 1)
    if page.error:
        return f"{head} could not be read. {_text(page.error)}"
    shown = sorted(page.refs, key=lambda ref: ref.type == "url")[:most]
    more = [f"- and {page.ref_count - most} more"] * (page.ref_count > most)
    return "\n  ".join([head, *map(_ref, shown), *more])


def thread_markdown(thread: Thread) -> str:
    about = [thread.state, *map(thread.metadata.get, ("author", "created")), *thread.labels]
    parts = [f"# {_text(thread.title or thread.url)}", _link(thread.url)]
    parts += [" · ".join(_text(str(fact)) for fact in about if fact)]
    parts += _part("Body", [_quoted(thread.body)])
    comments = (
        f"### {_text(comment.author)}, {_text(comment.date)}\n\n{_quoted(comment.body)}\n"
        for comment in thread.comments
    )
    parts += _part("Comments", comments)
    events = (f"{e.date[:10]} {e.actor}: {e.event} {e.detail}" for e in thread.timeline)
    parts += _part("Timeline", (f"- {_text(event)}" for event in events))
    parts += _part("References", (f"{_ref(ref)} {_text(ref.context)}" for ref in thread.refs))
    return "\n\n".join(part.rstrip() for part in parts if part) + "\n"


def _ref(ref: Ref) -> str:
    return f"- {_REF_NAMES.get(ref.type, ref.type)}: {_link(ref.url)}"


def _quoted(text: str) -> str:
    """A `#` that starts a line is escaped too, so that a comment cannot pose as a heading."""
    lines = (
        re.sub(r"^(\s*)#", r"\1\\#", escape_markdown(line)) for line in text.strip().splitlines()
    )
    return "  \n".join(f"> {line}".rstrip() for line in lines)


def _prose(paragraph: str) -> str:
    """Citations stay, unless what follows would make one a link."""
    return re.sub(r"\\\[([\d, ]+)\\\](?![(:])", r"[\1]", _text(paragraph)).lstrip("# ")


def _name(result: Result, size: int) -> str:
    return _text(shortened(result.title or result.url.partition("://")[2], size))


def _title(source: str) -> str:
    return SOURCES[source].provider.title if source in SOURCES else source.upper()


def _link(url: str) -> str:
    return f"<{quote(url, safe=r'%/:?#@!$&()*+,;=[]', errors='replace')}>"


def _text(text: str) -> str:
    """On one line, with no markup but code spans, in which everything is literal."""
    pieces = _CODE_SPAN.split(printable(" ".join(text.split())))
    return "".join(
        f"`{piece}`" if i % 2 else escape_markdown(piece) for i, piece in enumerate(pieces)
    )
