"""What goes out for each option, and that it meets Exa's published contract."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, ValidationError

from block_runtime import Graph, UsageError, run
from tests.exa.scripted import codes, found, page, pages_for
from tests.shared_data import read_shared

PLAIN = {"query": "q", "type": "auto", "numResults": 10}
SCHEMA = {
    "type": "object",
    "properties": {"first_name": {"type": "string", "default": None}},
    "required": ["first_name"],
    "additionalProperties": False,
}


async def test_a_plain_search_asks_for_no_contents(exa):
    await exa.run("exa.search", {"query": "q"})
    assert exa.body == PLAIN
    assert exa.requests[0].headers["x-api-key"] == "test-key"


async def test_a_linked_context_asks_for_highlights(exa):
    node = {"block": "exa.search", "set": {"query": "q"}}
    graph = {"version": 1, "nodes": {"find": node}, "outputs": {"text": "find.context"}}
    await run(Graph.from_dict(graph), credentials=exa.credentials)
    assert exa.body == PLAIN | {"contents": {"highlights": True}}


@pytest.mark.parametrize(
    ("inputs", "sent", "notices"),
    [
        ({"query": 'who said "hello"\\\n'}, {"query": 'who said "hello"\\\n'}, []),
        ({"include_text": "", "exclude_text": [" "], "include_domains": ""}, {}, []),
        ({"type": "neural"}, {}, ["translated"]),
        ({"type": "Keyword"}, {}, ["translated"]),
        ({"type": "fast"}, {"type": "fast"}, []),
        (
            {"type": "lite", "contents": {"text": True}},
            {"type": "lite", "contents": {"text": True}},
            [],
        ),
        (
            {"type": "lite", "contents": {"summary": True}},
            {"contents": {"summary": {}}},
            ["translated"],
        ),
        ({"category": "research paper"}, {"category": "publication"}, ["translated"]),
        ({"category": "linkedin profile"}, {"category": "people"}, ["translated"]),
        ({"category": "github"}, {"includeDomains": ["github.com"]}, ["translated"]),
        ({"category": "pdf"}, {"query": "q PDF"}, ["applied_locally"]),
        ({"category": "tweet"}, {}, ["ignored_option"]),
        ({"category": "", "user_location": "no"}, {"userLocation": "NO"}, []),
        ({"exclude_domains": "example.com"}, {"excludeDomains": ["example.com"]}, []),
        (
            {"include_domains": ["https://A.com/Docs/, .edu", " a.com/Docs", "bücher.de"]},
            {"includeDomains": ["a.com/Docs", "*.edu", "xn--bcher-kva.de"]},
            [],
        ),
        (
            {"category": "people", "include_domains": ["linkedin.com/in"]},
            {"category": "people", "includeDomains": ["linkedin.com/in"]},
            [],
        ),
        (
            {"category": "people", "include_domains": ["a.com"]},
            {"category": "people"},
            ["applied_locally"],
        ),
        (
            {"start_published_date": "2026-01-01", "end_published_date": "2026-01-01"},
            {
                "startPublishedDate": "2026-01-01T00:00:00.000Z",
                "endPublishedDate": "2026-01-01T23:59:59.999Z",
            },
            [],
        ),
        (
            {"end_published_date": "2026-01-01T02:00+02:00"},
            {"endPublishedDate": "2026-01-01T00:00:00.000Z"},
            [],
        ),
        ({"start_crawl_date": "2026-01-01"}, {}, ["ignored_option"]),
        (
            {"include_text": ["series a"], "contents": {"text": {"maxCharacters": 50}}},
            {"query": 'q "series a"', "contents": {"text": True}},
            ["applied_locally"],
        ),
        (
            {"contents": {"text": {"max_characters": 20_000}}},
            {"contents": {"text": True}},
            ["applied_locally"],
        ),
        ({"contents": {"livecrawl": "fallback", "extras": {"links": 0}, "subpages": 0}}, {}, []),
        ({"contents": {"livecrawl": "never"}}, {"contents": {"maxAgeHours": -1}}, ["translated"]),
        (
            {"contents": {"livecrawl": "never", "maxAgeHours": 0}},
            {"contents": {"maxAgeHours": 0}},
            ["ignored_option"],
        ),
        ({"contents": {"text": {"discriminator": "disabled"}, "context": False}}, {}, []),
        ({"contents": {"text": {"discriminator": "enabled"}}}, {"contents": {"text": True}}, []),
        ({"contents": {"context": {"maxCharacters": 99}}}, {"contents": {"highlights": True}}, []),
        (
            {"contents": {"summary": {"schema": SCHEMA}}},
            {"contents": {"summary": {"schema": SCHEMA}}},
            [],
        ),
        (
            {"contents": {"summary": {"output_schema": SCHEMA}}},
            {"contents": {"summary": {"schema": SCHEMA}}},
            [],
        ),
    ],
)
async def test_each_option_is_sent_as_exa_wants_it_or_gives_a_notice(exa, inputs, sent, notices):
    result = await exa.run("exa.search", {"query": "q", **inputs})
    assert exa.body == PLAIN | sent
    assert codes(result.notices) == [*notices, "no_results"]
    assert result.status == "ok"


@pytest.mark.parametrize(
    ("block", "inputs"),
    [("exa.search", {"query": "q"}), ("exa.similar", {"url": "https://example.org/a"})],
)
async def test_every_content_setting_goes_out_inside_contents(exa, block, inputs):
    contents = {
        "text": {"max_characters": 300, "includeHtmlTags": True},
        "highlights": {"num_sentences": 2, "highlightsPerUrl": 1, "query": "h"},
        "summary": {"query": "s"},
        "livecrawl": "always",
        "livecrawl_timeout": 5000,
        "subpages": 2,
        "subpage_target": "about",
        "extras": {"links": 0, "image_links": 3},
    }
    await exa.run(block, {**inputs, "contents": contents})
    assert exa.body["contents"] == {
        "text": {"maxCharacters": 300, "includeHtmlTags": True},
        "highlights": {"query": "h", "maxCharacters": 2666},
        "summary": {"query": "s"},
        "maxAgeHours": 0,
        "livecrawlTimeout": 5000,
        "subpages": 2,
        "subpageTarget": "about",
        "extras": {"imageLinks": 3},
    }


@pytest.mark.parametrize(
    ("inputs", "named"),
    [
        ({"query": " "}, "query"),
        ({"type": "nueral"}, "type"),
        ({"number_of_results": 101}, "number_of_results"),
        ({"start_published_date": 2026}, "2026-01-31"),
        ({"start_published_date": "2026-02-30"}, "real date"),
        ({"start_published_date": "2026-02-02", "end_published_date": "2026-02-01"}, "before"),
        ({"freshness": "week", "end_published_date": "2026-02-01"}, "not both"),
        ({"include_domains": ["reddit"]}, "not a domain"),
        ({"user_location": "Norway"}, "two-letter"),
        ({"contents": {"text": {"maxChars": 5}}}, "maxChars"),
        ({"contents": {"summary": {"schema": {"type": "text"}}}}, "not a JSON Schema"),
    ],
)
async def test_a_wrong_option_is_refused_before_anything_is_sent(exa, inputs, named):
    with pytest.raises(UsageError, match=named):
        await exa.run("exa.search", {"query": "q", **inputs})
    assert not exa.requests


def closed(schema):
    """The schema with deprecated and unknown fields forbidden, so that a misspelt name fails."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("deprecated"):
        return False
    inner = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False, **inner} if "properties" in schema else inner


@pytest.fixture(scope="module")
def contract():
    schemas = json.loads(read_shared("data/exa-openapi.json"))["components"]["schemas"]
    addresses, _ = schemas["ContentsRequest"]["allOf"]
    addresses["properties"] |= schemas["ContentsOptions"]["properties"]
    schemas["ContentsRequest"] = addresses
    components = {"schemas": closed(schemas)}

    def check(name, body):
        schema = {"$ref": f"#/components/schemas/{name}", "components": components}
        Draft202012Validator(schema).validate(body)

    return check


def some(**options):
    return st.fixed_dictionaries({}, optional=options)


def among(*values):
    return st.sampled_from(values)


CONTENTS = some(
    text=st.booleans()
    | some(max_characters=st.integers(1, 50_000), include_html_tags=st.booleans()),
    highlights=st.booleans()
    | some(num_sentences=st.integers(1, 20), highlights_per_url=among(1, 3), query=among("h")),
    summary=st.booleans() | some(query=among("s"), schema=among(SCHEMA)),
    livecrawl=among("never", "fallback", "always", "preferred"),
    max_age_hours=among(-1, 0, 24),
    livecrawl_timeout=among(1, 90_000),
    subpages=among(0, 2),
    subpage_target=among("about", ["a", "b"]),
    extras=some(links=among(0, 5), image_links=among(0, 5)),
    context=st.booleans() | some(max_characters=among(20)),
)
FILTERS = some(
    category=among(
        "company", "people", "research paper", "linkedin profile", "pdf", "github", "tweet"
    ),
    number_of_results=st.integers(1, 100),
    include_domains=among([], ["a.com"]),
    exclude_domains=among([], ["b.com"]),
    start_crawl_date=among("2026-01-01"),
    end_crawl_date=among("2026-02-01"),
    start_published_date=among("2026-01-01"),
    end_published_date=among("2026-02-01"),
    include_text=among(["x"]),
    exclude_text=among(["y"]),
    moderation=st.booleans(),
    contents=CONTENTS,
)


@settings(
    max_examples=100,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(FILTERS, among("auto", "neural", "keyword", "fast", "deep"))
async def test_any_mix_of_options_meets_the_contract(exa, contract, filters, search_type):
    exa.replies["/contents"] = pages_for
    await exa.run("exa.search", {"query": "q", "type": search_type, **filters})
    contract("SearchRequest", exa.body)
    if exa.body.get("category") in ("company", "people"):
        assert not {"startPublishedDate", "endPublishedDate", "excludeDomains"} & set(exa.body)
    await exa.run("exa.similar", {"url": "https://example.org/a", **filters})
    contract("FindSimilarRequest", exa.body)
    await exa.run(
        "exa.contents", {"urls": ["https://example.org/a"], **filters.get("contents", {})}
    )
    contract("ContentsRequest", exa.body)


@pytest.mark.parametrize("inputs", [{}, {"text": False, "output_schema": SCHEMA}])
async def test_answer_meets_the_contract(exa, contract, inputs):
    await exa.run("exa.answer", {"query": "q", **inputs})
    contract("AnswerRequest", exa.body)


def test_the_contract_refuses_older_and_python_style_names(contract):
    for wrong in ({"num_results": 3}, {"type": "neural"}, {"contents": {"livecrawl": "always"}}):
        with pytest.raises(ValidationError):
            contract("SearchRequest", PLAIN | wrong)


async def test_the_official_client_sends_the_same_request(exa):
    from exa_py import AsyncExa

    exa.replies["/search"] = found(page("a"))
    contents = {"text": {"max_characters": 9}, "summary": {"query": "s"}, "max_age_hours": 2}
    shared = {
        "type": "auto",
        "category": "news",
        "exclude_domains": ["b.com"],
        "contents": contents,
    }
    await exa.run("exa.search", {"query": "q", "number_of_results": 3, **shared})
    client = AsyncExa("test-key", exa.url)
    await client.search("q", num_results=3, **shared)
    await client.client.aclose()
    ours, theirs = exa.bodies("/search")
    assert ours == theirs
