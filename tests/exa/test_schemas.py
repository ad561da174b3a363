"""Exa takes no list as a schema's `type` (exa-py 2.31, `SummaryContentsOptions`)."""

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft7Validator

from exa_blocks.exa.provider import EXA
from exa_blocks.templates import load_graph

TEXT_OR_NULL = {"anyOf": [{"type": "string"}, {"type": "null"}]}
GIVEN = {"type": "object", "properties": {"type": {"type": ["string", "null"]}}}
SENT = {"type": "object", "properties": {"type": TEXT_OR_NULL}}
URL = "https://docs.python.org/3/library/json.html"


@pytest.mark.parametrize(
    ("block", "inputs", "place"),
    [
        (
            "exa.search",
            {"query": "json", "contents": {"summary": {"schema": GIVEN}}},
            "contents.summary.schema",
        ),
        ("exa.contents", {"urls": [URL], "summary": {"schema": GIVEN}}, "summary.schema"),
        ("exa.answer", {"query": "json", "output_schema": GIVEN}, "outputSchema"),
        ("exa.agent.run", {"query": "json", "output_schema": GIVEN}, "outputSchema"),
    ],
)
def test_a_list_of_types_is_sent_as_any_of(run_block, sandbox, block, inputs, place):
    run_block(block, inputs).assert_ok()
    sent = sandbox.log[0].json
    for name in place.split("."):
        sent = sent[name]
    assert sent == SENT


def test_lead_generation_gets_its_profile(run_graph, sandbox):
    trial = run_graph(load_graph("lead-generation"), {"company": "asyncio"}).assert_ok()
    assert trial.outputs["matched_name"]
    assert {entry.status for entry in sandbox.log} == {200}


def test_the_sandbox_refuses_a_list_of_types(sandbox):
    body = {"query": "json", "contents": {"summary": {"schema": GIVEN}}}
    reply = httpx.post(f"{sandbox.url}/search", json=body, headers={"x-api-key": "any"})
    assert (reply.status_code, reply.json()["tag"]) == (400, "INVALID_JSON_SCHEMA")


KINDS = st.sampled_from(["string", "integer", "null", "array", "object"])
NAMES = st.sampled_from(["type", "enum", "a"])
TYPES = KINDS | st.lists(KINDS, min_size=1, unique=True)
SCHEMAS = st.recursive(
    st.fixed_dictionaries({"type": TYPES}),
    lambda inner: st.fixed_dictionaries(
        {"type": TYPES},
        optional={
            "items": inner,
            "properties": st.dictionaries(NAMES, inner),
            "required": st.lists(NAMES, unique=True),
            "anyOf": st.lists(inner, min_size=1, max_size=2),
        },
    ),
    max_leaves=5,
)
VALUES = st.recursive(
    st.sampled_from([None, 1, "a"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner),
    max_leaves=4,
)


@given(SCHEMAS, st.lists(VALUES, min_size=5, max_size=5))
def test_what_is_sent_allows_the_same_values(schema, values):
    sent = EXA.body({"outputSchema": schema})["outputSchema"]
    assert "'type': [" not in repr(sent)
    for value in values:
        assert Draft7Validator(sent).is_valid(value) == Draft7Validator(schema).is_valid(value)
