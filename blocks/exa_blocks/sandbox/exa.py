"""Exa's search, contents, answer, similar and code-context endpoints, at Exa's prices."""

import html
import json
import re
from collections import Counter
from decimal import Decimal
from urllib.parse import urlsplit

from block_runtime.plugin import ZERO
from exa_blocks.sandbox import exa_rules as rules
from exa_blocks.sandbox import prose
from exa_blocks.sandbox.index import Index, on_site
from exa_blocks.sandbox.page import Page, keywords, words
from exa_blocks.sandbox.service import Body, Json, Refusal, Request, Response, Service
from exa_blocks.sandbox.structured import check_exa_schema, fill

UNIT = Decimal("0.001")
"""The price of a result above ten, of a summary, and of one view of a page in /contents."""
_SEARCH_UNITS = {"lite": 4, "instant": 4, "deep-lite": 12, "deep": 12, "deep-reasoning": 15}
_USUAL_UNITS = 7
_ANSWER_PRICE = Decimal("0.005")
_SENTENCE = 1333
_TAGS = {
    400: "INVALID_REQUEST",
    401: "INVALID_API_KEY",
    402: "NO_MORE_CREDITS",
    403: "FEATURE_DISABLED",
    404: "NOT_FOUND",
    410: "ENDPOINT_RETIRED",
    429: "RATE_LIMIT_EXCEEDED",
    503: "SERVICE_OVERLOADED",
}


def _error(refusal: Refusal) -> Json:
    tag = refusal.tag or _TAGS.get(refusal.status, "INTERNAL_ERROR")
    return {"requestId": refusal.request_id, "error": refusal.message, "tag": tag}


def _limit(request: Request) -> tuple[str, float]:
    if isinstance(request.json, dict) and str(request.json.get("type")).startswith("deep"):
        return "deep", 0.5
    return "", 10 if request.path == "/contents" else 1


exa = Service("exa", _error, limit=_limit)


@exa.route("POST", "/search")
def search(request: Request) -> Response:
    asked = request.parse(rules.Search)
    asked.check()
    query = " ".join([asked.query, *(asked.additional_queries or ())])
    pages = request.index.search(query, asked.num_results or 10, asked.admits)
    response = _found(request, asked, pages, query, _SEARCH_UNITS.get(asked.type or "auto"))
    reply = response.json
    reply["resolvedSearchType"] = ""
    if not asked.output_schema:
        return response
    plain = asked.output_schema.get("type") == "text"
    reply["output"] = output = grounded(None if plain else asked.output_schema, pages[:3], query)
    if asked.stream:
        text = output["content"] if plain else json.dumps(output["content"])
        response.events = [
            {"type": "results", "results": reply["results"]},
            *({"type": "text-delta", "delta": piece} for piece in prose.pieces(text)),
            {"type": "grounding", "grounding": output["grounding"]},
            {"type": "done", "output": output, "searchTime": 0, **_cost(response.usd)},
            "[DONE]",
        ]
    return response


@exa.route("POST", "/findSimilar", deprecated=True)
def find_similar(request: Request) -> Response:
    asked = request.parse(rules.Similar)
    asked.check()
    source = request.index.page(asked.url)
    if not source:
        message = "The sandbox has no page at this URL. Use one that a search returned"
        raise Refusal(422, message, "FETCH_DOCUMENT_ERROR")
    usual = Counter(word for word in words(source.text) if len(word) > 3).most_common(12)
    query = " ".join([source.title, *keywords(" ".join(word for word, _ in usual))])
    site = urlsplit(source.url).netloc

    def keep(page: Page) -> bool:
        excluded = page is source or (asked.exclude_source_domain and on_site(page.url, site))
        return not excluded and asked.admits(page)

    return _found(request, asked, request.index.search(query, asked.num_results or 10, keep), query)


@exa.route("POST", "/contents")
def contents(request: Request) -> Response:
    asked = request.parse(rules.Contents)
    asked.check()
    if bool(asked.urls) == bool(asked.ids):
        raise rules.conflict("Give either urls or ids")
    if asked.text is None and not (asked.highlights or asked.summary):
        asked.text = True
    results: list[Json] = []
    statuses: list[Json] = []
    for url in dict.fromkeys(asked.urls or asked.ids or ()):
        if page := request.index.page(url):
            results.append(_result(page, asked, "", request.index) | {"id": url})
            fresh = asked.max_age_hours == 0 or asked.livecrawl in ("always", "preferred")
            source = "crawled" if fresh else "cached"
            statuses.append({"id": url, "status": "success", "source": source})
        else:
            error = {"tag": "CRAWL_NOT_FOUND", "httpStatusCode": 404}
            statuses.append({"id": url, "status": "error", "error": error})
    prices = {view: _price(results, view) for view in ("text", "highlights", "summary")}
    usd = sum(prices.values(), ZERO)
    reply = {"results": results, "statuses": statuses, **_cost(usd, contents=prices)}
    return Response(reply | _remarks(request, asked, asked, results), usd)


@exa.route("POST", "/answer")
def answer(request: Request) -> Response:
    asked = request.parse(rules.Answer)
    if asked.output_schema is not None:
        check_exa_schema(asked.output_schema)
    pages = request.index.search(asked.query, 3)
    content = grounded(asked.output_schema, pages, asked.query)["content"]
    citations = [_metadata(page) | ({"text": page.text} if asked.text else {}) for page in pages]
    receipt = {"requestId": request.id, **_cost(_ANSWER_PRICE)}
    if not asked.stream:
        return Response({"answer": content, "citations": citations, **receipt}, _ANSWER_PRICE)
    deltas = [
        {"choices": [{"index": 0, "delta": {"role": "assistant", "content": piece}}]}
        for piece in prose.pieces(json.dumps(content) if asked.output_schema else content)
    ]
    events = [*deltas, {"citations": citations}, receipt, "[DONE]"]
    return Response(usd=_ANSWER_PRICE, events=events)


@exa.route("POST", "/context", deprecated=True)
def code_context(request: Request) -> Response:
    asked = request.parse(rules.CodeContext)
    pages = request.index.search(asked.query, 5)
    sections = []
    for page in pages:
        examples = [f"```python\n{code}\n```" for code in _code(page)[:2]]
        quotes = prose.highlights(page, asked.query)
        sections.append("\n\n".join([f"## {page.title}", page.url, *quotes, *examples]))
    tokens = 5000 if asked.tokens_num == "dynamic" else asked.tokens_num
    text = "\n\n".join(sections)[: 4 * tokens]
    usd = _USUAL_UNITS * UNIT
    reply = {"requestId": request.id, "query": asked.query, "response": text, "searchTime": 0}
    counts = {"resultsCount": len(pages), "outputTokens": len(text) // 4}
    return Response(reply | counts | _cost(usd), usd)


@exa.route("*", "/research/{rest:.*}")
def research(request: Request) -> Response:
    raise Refusal(410, "The research API has been retired. Use /agent/runs", "RESEARCH_RETIRED")


def grounded(schema: Json | None, pages: list[Page], query: str) -> Json:
    """An answer as text or in the shape of `schema`, and the pages behind each of its fields."""
    content = fill(schema, pages, query) if schema else prose.cited_answer(pages, query)
    citations = [{"url": page.url, "title": page.title} for page in pages]
    fields = content if isinstance(content, dict) else ["text"]
    grounding = [{"field": name, "citations": citations, "confidence": "low"} for name in fields]
    return {"content": content, "grounding": grounding}


def _found(
    request: Request, asked: rules.Filters, pages: list[Page], query: str, units: int | None = None
) -> Response:
    views = asked.contents or rules.Views()
    results = [_result(page, views, query, request.index) for page in pages]
    searching = ((units or _USUAL_UNITS) + max(0, len(pages) - 10)) * UNIT
    summaries = _price(results, "summary")
    usd = searching + summaries
    cost = _cost(usd, search={"neural": searching}, contents={"summary": summaries})
    return Response({"results": results, **cost} | _remarks(request, asked, views, results), usd)


def _remarks(request: Request, asked: Body, views: rules.Views, results: list[Json]) -> Json:
    remarks: Json = {"requestId": request.id}
    if warnings := list(rules.ignored_fields(asked)):
        remarks["warnings"] = warnings
    if views.context:
        size = views.context.max_characters if isinstance(views.context, rules.Sized) else None
        parts = (f"Title: {r['title']}\nURL: {r['url']}\n{r.get('text', '')}" for r in results)
        remarks["context"] = "\n\n".join(parts)[:size]
    return remarks


def _metadata(page: Page) -> Json:
    result: Json = {"id": page.url, "url": page.url, "title": page.title, "author": page.author}
    if page.published:
        result["publishedDate"] = f"{rules.moment(page.published):%Y-%m-%dT%H:%M:%S}.000Z"
    return result


def _result(page: Page, views: rules.Views, query: str, index: Index) -> Json:
    result = _metadata(page)
    if views.text:
        text = views.text if isinstance(views.text, rules.Text) else rules.Text()
        result["text"] = (_as_html(page) if text.include_html_tags else page.text)[
            : text.max_characters
        ]
    if views.highlights:
        ask = views.highlights if views.highlights is not True else rules.Highlights()
        size = ask.max_characters or _SENTENCE * (ask.num_sentences or 0)
        result["highlights"] = prose.highlights(page, ask.query or query, size)
    if views.summary:
        wish = views.summary if views.summary is not True else rules.Summary()
        about = wish.query or query
        shaped = wish.shape and json.dumps(fill(wish.shape, [page], about))
        result["summary"] = shaped or prose.summary(page, about)
    if extras := views.extras:
        links = list(dict.fromkeys(re.findall(r"https?://[^\s<>\"')\]]*[\w/]", page.text)))
        images = [link for link in links if re.search(r"\.(png|jpe?g|gif|svg|webp)$", link)]
        result["extras"] = {"links": links[: extras.links or 0]}
        if extras.image_links:
            result["extras"]["imageLinks"] = images[: extras.image_links]
    if views.subpages:
        target = views.subpage_target or page.title
        site = urlsplit(page.url).netloc
        below = index.search(
            target if isinstance(target, str) else " ".join(target),
            views.subpages,
            lambda other: other is not page and on_site(other.url, site),
        )
        same = views.model_copy(update={"subpages": 0})
        result["subpages"] = [_result(other, same, query, index) for other in below]
    return result


def _as_html(page: Page) -> str:
    return "\n".join(f"<p>{html.escape(part)}</p>" for part in page.text.split("\n\n"))


def _code(page: Page) -> list[str]:
    fenced = re.findall(r"^```.*\n((?:.*\n)*?)```", page.text, re.MULTILINE)
    return [code.strip() for code in fenced or page.text.split("\n\n") if fenced or ">>>" in code]


def _price(results: list[Json], view: str) -> Decimal:
    pages = (page for result in results for page in (result, *result.get("subpages", ())))
    return UNIT * sum(view in page for page in pages)


def _cost(total: Decimal, **groups: dict[str, Decimal]) -> Json:
    parts = {
        group: {name: float(usd) for name, usd in prices.items() if usd}
        for group, prices in groups.items()
        if any(prices.values())
    }
    return {"costDollars": {"total": float(total), **parts}}
