"""What Search makes of a reply."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from block_runtime import Cache, Graph, estimate
from exa_blocks.exa.dates import since
from exa_blocks.exa.models import ExaResult
from exa_blocks.exa.pages import cited
from tests.exa.scripted import codes, found, page, urls

NAME = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


async def search(exa, reply, **inputs):
    exa.replies["/search"] = reply
    return await exa.run("exa.search", {"query": "q", **inputs})


async def test_every_pin_fires(exa):
    first = page("a", highlights=["Best part."], publishedDate="2026-09-14T00:00:00.000Z")
    result = await search(exa, found(first, page("b", text="All of b."), resolvedSearchType=""))
    assert result.outputs["result"] == result.outputs["results"]
    assert result.outputs["context"] == (
        "[1] A (2026-09-14)\nhttps://example.org/a\nBest part.\n\n"
        "[2] B\nhttps://example.org/b\nAll of b."
    )
    assert result.outputs["search_type"] == result.outputs["resolved_search_type"] == "auto"
    assert result.outputs["cost_dollars"]["total"] == 0.007
    assert (result.cost.usd, result.cost.credits) == (Decimal("0.007"), 1)


async def test_the_type_pins_prefer_what_exa_reports(exa):
    result = await search(exa, found(searchType="deep", resolvedSearchType="neural"))
    assert (result.outputs["search_type"], result.outputs["resolved_search_type"]) == (
        "deep",
        "neural",
    )


async def test_missing_null_unknown_and_mistyped_fields_lose_no_result(exa):
    reply = found(
        {"url": "https://example.org/a"},
        page("b", title=None, highlights=None, extras=None, novel={"deep": [1]}),
        page("c", author=["x"], highlights=["kept", None], highlightScores=[0.5, None], title=7),
        {"id": "https://example.org/d"},
        "no object",
        {"title": "No address"},
        novel=1,
    )
    result = await search(exa, reply)
    assert result.status == "ok"
    assert urls(result) == [f"https://example.org/{name}" for name in "abcd"]
    third = result.outputs["results"][2]
    assert (third["highlights"], third["highlightScores"], third["author"]) == (
        ["kept"],
        [0.5],
        None,
    )


async def test_every_field_paid_for_comes_out(exa):
    paid = {
        "summary": "S",
        "subpages": [page("b")],
        "extras": {"links": ["l"]},
        "entities": [{"id": "e"}],
    }
    result = await search(exa, found(page("a", **paid)), contents={"summary": True})
    assert paid.items() <= result.outputs["results"][0].items()


@pytest.mark.parametrize("reply", [{"results": "none"}, {"error": "Upstream is down"}])
async def test_a_reply_that_is_no_search_result_is_a_failure_and_not_an_empty_search(exa, reply):
    assert (await search(exa, reply)).status == "failed"


@pytest.mark.parametrize(
    "cost", [{"total": 0.02}, 0.02, "0.02", '{"total": 0.02}', {"total": "0.02"}]
)
async def test_the_reported_cost_counts_in_any_shape(exa, cost):
    result = await search(exa, {"results": [], "costDollars": cost})
    assert (result.cost.usd, result.cost.estimated) == (Decimal("0.02"), False)


@pytest.mark.parametrize(
    ("inputs", "usd"),
    [
        ({}, "0.007"),
        ({"type": "lite", "contents": {"text": True, "highlights": True}}, "0.004"),
        ({"type": "lite", "number_of_results": 2, "contents": {"summary": True}}, "0.009"),
        ({"type": "deep", "number_of_results": 25}, "0.027"),
        ({"number_of_results": 2, "contents": {"text": True, "subpages": 3}}, "0.013"),
    ],
)
async def test_the_price_list_serves_the_estimate_and_a_reply_with_no_cost(exa, inputs, usd):
    result = await search(exa, {"results": []}, **inputs)
    assert (result.cost.usd, result.cost.estimated) == (Decimal(usd), True)
    node = {"block": "exa.search", "set": {"query": "q", **inputs}}
    graph = Graph.from_dict({"version": 1, "nodes": {"n": node}, "outputs": {"o": "n.results"}})
    assert estimate(graph).usd == Decimal(usd)


async def test_the_older_company_search_runs_and_its_filters_hold(exa):
    def todays_exa(body):
        if {"startPublishedDate", "excludeDomains"} & set(body) or body["type"] != "auto":
            return 400
        return found(
            page("new", publishedDate="2026-03-01", highlights=["one", "two"], summary="S"),
            page("old", publishedDate="2025-12-31T10:00:00Z"),
            page("https://www.reddit.com/r/a", publishedDate="2026-03-01"),
            page("undated", summary="S"),
        )

    result = await search(
        exa,
        todays_exa,
        type="neural",
        category="company",
        number_of_results=8,
        start_published_date="2026-01-01T00:00:00Z",
        exclude_domains=["reddit.com"],
        contents={
            "text": {"maxCharacters": 3000},
            "highlights": {"numSentences": 2, "highlightsPerUrl": 1, "query": "funding round"},
            "summary": {"query": "What do they sell?"},
        },
        moderation=True,
    )
    assert urls(result) == ["https://example.org/new", "https://example.org/undated"]
    assert result.outputs["results"][0]["highlights"] == ["one"]
    assert any("Kept 1 result with no date" in notice.message for notice in result.notices)


@pytest.mark.parametrize(
    ("domain", "url", "under"),
    [
        ("a.com", "https://docs.A.com:8443/x", True),
        ("www.a.com", "https://a.com", True),
        ("a.com", "https://nota.com", False),
        ("a.com", "https://a.com.evil.org/a.com", False),
        ("a.com", "https://a.com@evil.org", False),
        ("a.com/docs", "https://a.com/docs/x?y", True),
        ("a.com/docs", "https://a.com/docsets", False),
        ("*.edu", "https://cs.mit.edu", True),
        ("*.a.com", "https://a.com", False),
        ("bücher.de", "https://xn--bcher-kva.de", True),
    ],
)
async def test_domain_filters_are_checked_again(exa, domain, url, under):
    assert bool(urls(await search(exa, found(page(url)), include_domains=[domain]))) == under
    assert bool(urls(await search(exa, found(page(url)), exclude_domains=[domain]))) != under


async def test_a_page_dated_only_by_its_day_passes_a_start_within_that_day(exa):
    reply = found(
        page("a", publishedDate="2026-03-01"), page("b", publishedDate="2026-03-01T08:00Z")
    )
    result = await search(exa, reply, start_published_date="2026-03-01T12:00Z")
    assert urls(result) == ["https://example.org/a"]


async def test_text_filters_read_the_whole_page_before_it_is_cut(exa):
    reply = found(
        page("late", text="x " * 99 + "Series\nA, in 北京市"),
        page("inside", text="series about 北京"),
        page("banned", text="series a 北京 Crypto."),
    )
    result = await search(
        exa,
        reply,
        include_text=["series a", "北京"],
        exclude_text="crypto",
        contents={"text": {"max_characters": 4}},
    )
    assert [(r["title"], r["text"]) for r in result.outputs["results"]] == [("Late", "x x ")]


async def test_a_summary_that_breaks_its_schema_fails_its_row_alone(exa):
    reply = found(page("a", summary=json.dumps({"name": "Ada"})), page("b", summary="Sorry"))
    result = await search(exa, reply, contents={"summary": {"schema": NAME}})
    assert [r["structured"] for r in result.outputs["results"]] == [{"name": "Ada"}]
    assert (result.status, codes(result.errors)) == ("partial", ["schema_mismatch"])
    assert "example.org/b" in result.errors[0].message


async def test_exas_warnings_become_notices(exa):
    warning = {"code": "IGNORED_FIELD", "path": "/x", "message": "Not used."}
    result = await search(exa, found(page("a"), warnings=[warning], notices=[{"code": "RELAXED"}]))
    assert [notice.message for notice in result.notices] == [
        "Exa says: Not used. (IGNORED_FIELD at /x)",
        "Exa says: (RELAXED)",
    ]


@pytest.mark.parametrize(
    ("contents", "calls"),
    [
        ({"text": True}, 1),
        ({"livecrawl": "always"}, 2),
        ({"livecrawl": "preferred"}, 2),
        ({"max_age_hours": 0}, 2),
    ],
)
async def test_a_live_crawl_is_never_served_from_the_cache(exa, contents, calls):
    exa.replies["/search"] = found(page("a"))
    cache = Cache(":memory:")
    for _ in range(2):
        await exa.run("exa.search", {"query": "q", "contents": contents}, cache=cache)
    assert len(exa.requests) == calls


async def test_freshness_becomes_a_start_date(exa):
    await search(exa, found(), freshness=" Week")
    age = datetime.now(UTC) - datetime.fromisoformat(exa.body["startPublishedDate"])
    assert timedelta(days=7) <= age < timedelta(days=7, hours=2)


def test_a_month_before_31_march_is_the_end_of_february():
    assert since("month", datetime(2026, 3, 31, 9)) == datetime(2026, 2, 28, 9)


@settings(derandomize=True)
@given(st.lists(st.integers(0, 3000), max_size=12), st.integers(1, 5000))
def test_context_keeps_to_its_size_and_never_cuts_a_url(lengths, size):
    results = [
        ExaResult(**page(f"p{n}x", text="word " * length)) for n, length in enumerate(lengths)
    ]
    text = cited(results, size)
    assert len(text) <= size
    shown = [line for line in text.splitlines() if line.startswith("http")]
    assert shown == [result.url for result in results[: len(shown)]]
    assert len(shown) == len(results) or size < 80 * len(results)


@pytest.mark.parametrize("other", [{"end_published_date": "2026-01-01"}, {"freshness": "week"}])
def test_check_finds_dates_that_conflict_in_a_node_with_links(other):
    node = {
        "block": "exa.search",
        "set": {"start_published_date": "2026-02-01", **other},
        "link": {"query": "inputs.query"},
    }
    data = {"inputs": {"query": {"type": "string"}}, "outputs": {"pages": "find.results"}}
    problems = Graph.from_dict({"version": 1, "nodes": {"find": node}, **data}).check()
    assert codes(problems) == ["invalid_input"]


async def test_a_summary_that_comes_as_data_is_kept(exa):
    exa.replies["/search"] = found(page("a", summary={"size": 3}))
    contents = {"summary": {"schema": {"type": "object"}}, "highlights": {"maxCharacters": 20_000}}
    result = await exa.run("exa.search", {"query": "q", "contents": contents})
    assert result.outputs["results"][0]["structured"] == {"size": 3}
    assert exa.body["contents"]["highlights"] == {"maxCharacters": 10_000}


@pytest.mark.parametrize(
    ("inputs", "code"),
    [
        ({"contents": {"context": {"maxCharacters": 20}}}, "context_cut"),
        ({"exclude_text": "crypto"}, "unread_results"),
    ],
)
async def test_what_could_not_be_done_is_told(exa, inputs, code):
    exa.replies["/search"] = found(page("a"))
    assert code in codes((await exa.run("exa.search", {"query": "q", **inputs})).notices)


async def test_a_null_within_contents_is_unset(exa):
    contents = {"text": {"include_html_tags": None}, "extras": {"links": None}}
    await exa.run("exa.search", {"query": "q", "contents": contents})
    assert exa.body["contents"] == {"text": True}


@pytest.mark.parametrize("said", [{"warnings": ["test-key is old"]}, {"error": "test-key is old"}])
async def test_a_key_that_a_200_quotes_is_not_passed_on(exa, said):
    exa.replies["/search"] = found(**said)
    told = json.dumps((await exa.run("exa.search", {"query": "q"})).to_dict())
    assert ("*** is old" in told, "test-key" in told) == (True, False)
