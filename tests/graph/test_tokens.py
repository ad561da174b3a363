"""A token that is written into a graph is refused, and is never quoted."""

from dataclasses import replace
from pathlib import Path

import pytest

from block_runtime import Credentials, Graph, GraphError, Journal, Run
from tests.engine.blocks import graph, node
from tests.library.test_http import ALLOWED, site  # noqa: F401

TOKEN = "f00dfeed1234abcd5678"
URL = "https://crm.invalid/leads"


def request(**pins):
    return {"send": node("http.request", {"url": URL, **pins})}


def linked(source, pin="headers__Authorization"):
    return {"send": node("http.request", {"url": URL}, **{pin: source})}


def nesting(nodes, given=None, **top):
    inner = {"version": 1, "nodes": nodes, **top}
    return {"sub": node("flow.graph", {"graph": inner, **(given or {})})}


TEMPLATE = node("text.template", {"template": "Token {{ t }}", "values": {"t": TOKEN}})
WRITTEN = [
    request(headers={"Authorization": f"Bearer {TOKEN}"}),
    request(**{"headers.authorization": f"Basic {TOKEN}"}),
    request(headers={"X-Api-Key": TOKEN}),
    request(headers={"PRIVATE-TOKEN": TOKEN}),
    request(headers={"Cookie": f"lang=en; sid={TOKEN}"}),
    request(headers={"X-Anything": f"sk-{TOKEN}"}),
    request(params={"apiKey": TOKEN}),
    request(url=f"{URL}?a=1&access_token={TOKEN}"),
    request(url=f"{URL}?key={TOKEN}"),
    request(url=f"https://hooks.slack.com/services/T01/B01/{TOKEN}"),
    request(body={"client_secret": TOKEN}),
    {"v": node("flow.value", {"value": TOKEN}), **linked("v.value")},
    {"r": node("flow.record", {"fields.X-Token": TOKEN}), **linked("r.record", "headers")},
    {"t": TEMPLATE, **linked("t.text")},
    nesting(nesting(request(headers={"Authorization": TOKEN}))),
    nesting(linked("inputs.auth"), {"auth": TOKEN}, inputs={"auth": {}}),
    nesting(linked("inputs.auth"), inputs={"auth": {"default": TOKEN}}),
    nesting({}, inputs={"auth": {"default": TOKEN, "secret": True}}),
]


@pytest.mark.parametrize("nodes", WRITTEN)
def test_it_is_refused_before_the_journal_has_it(nodes):
    built, journal = graph(nodes, {}), Journal()

    with pytest.raises(GraphError) as refusal:
        journal.new_run(built, sandbox=True)

    assert [problem.code for problem in built.check()] == ["secret_in_graph"]
    assert refusal.value.problems == built.check()
    assert TOKEN not in repr(built.check())
    assert not journal.runs()


@pytest.mark.parametrize(
    "pins", [{"url": f"https://me:{TOKEN}@crm.invalid"}, {"headers": {f"X-Key: {TOKEN}": ""}}]
)
def test_one_that_makes_the_request_invalid_is_not_quoted_either(pins):
    [problem] = graph(request(**pins), {}).check()
    assert TOKEN not in repr(problem)


def test_the_refusal_has_the_line_and_the_way_to_store_it():
    Path("crm.yaml").write_text(
        f"version: 1\nnodes:\n  send:\n    block: http.request\n    set:\n      url: {URL}\n"
        f"      headers:\n        Accept: text/html\n        X-Api-Key: {TOKEN}\n"
    )
    [problem] = Graph.load("crm.yaml").check()
    assert str(problem).startswith("crm.yaml:9: Node 'send': 'headers.X-Api-Key' gets a token")
    assert "keys set http:NAME" in problem.message


@pytest.mark.parametrize(
    "nodes",
    [
        request(headers={"Accept": "text/html", "Idempotency-Key": TOKEN, "Cookie": "lang=en"}),
        request(headers={"Authorization": "Bearer {key}"}, params={"api_key": "{key}"}),
        request(params={"key": "name", "page_token": TOKEN, "token": "BTC", "author": "Ada"}),
        request(url=f"{URL}/{TOKEN}?id={TOKEN}&code=US", body={"max_tokens": "100"}),
        request(url="https://hooks.slack.com/services/{key}"),
        linked("inputs.auth"),
        {"t": node("text.template", {"template": "Bearer {{ t }}"}, values__t="inputs.auth")}
        | linked("t.text"),
    ],
)
def test_what_is_no_token_stays_allowed(nodes):
    assert graph(nodes, {}, inputs={"auth": {"secret": True}}).check() == []


async def test_a_stored_run_with_one_still_resumes_and_is_exported_without_it(site):  # noqa: F811
    journal, credentials = Journal(), Credentials(variables=ALLOWED)
    harmless = journal.new_run(graph(request(), {}), credentials=credentials).description
    nodes = request(url=site.url, headers={"Authorization": TOKEN})
    stored = replace(harmless, graph=graph(nodes, {"status": "send.status"}))
    site.status = 404
    assert (await Run(stored, journal=journal).execute()).status == "failed"

    site.status = 200
    result = await journal.resume(stored.id).execute()

    assert result.outputs == {"status": 200}
    assert site.seen[-1].headers["Authorization"] == TOKEN
    exported = list(journal.export(stored.id))
    assert exported[0]["graph"]["nodes"]["send"]["set"]["headers"] == {"Authorization": "***"}
    assert TOKEN not in repr(exported)
