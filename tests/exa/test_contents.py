from decimal import Decimal

import pytest

from block_runtime import Cache, Graph, run
from block_runtime.journal import Journal
from tests.exa.scripted import codes, found, page, pages_for, urls

A, B, C = (f"https://example.org/{name}" for name in "abc")
MANY = [f"https://example.org/{number}" for number in range(250)]


async def read(exa, reply=pages_for, options=None, **inputs):
    exa.replies["/contents"] = reply
    return await exa.run("exa.contents", inputs, **(options or {}))


async def test_any_number_of_urls_go_in_hundreds_once_each_and_keep_their_order(exa):
    result = await read(exa, urls=MANY + MANY[:3])
    assert urls(result) == urls(result, "result") == MANY + MANY[:3]
    assert sorted(len(body["urls"]) for body in exa.bodies("/contents")) == [50, 100, 100]
    assert result.cost.usd == Decimal("0.25")
    assert result.outputs["cost_dollars"]["total"] == 0.25


@pytest.mark.parametrize(
    ("inputs", "sent"),
    [
        ({"urls": A}, {"urls": [A], "text": True}),
        ({"ids": [A]}, {"ids": [A], "text": True}),
        ({"urls": [A], "highlights": True}, {"urls": [A], "highlights": True}),
        ({"urls": [A], "text": True, "summary": True}, {"urls": [A], "text": True, "summary": {}}),
    ],
)
async def test_only_the_views_asked_for_are_bought(exa, inputs, sent):
    assert urls(await read(exa, **inputs)) == [A]
    assert exa.body == sent


async def test_a_url_that_fails_fails_alone(exa):
    result = await read(exa, lambda body: pages_for(body, gone=[B]), urls=[A, B, "not a url", C])
    assert (result.status, urls(result)) == ("partial", [A, C])
    assert [(e.row, e.code) for e in result.errors] == [([1], "not_found"), ([2], "invalid_url")]
    assert [s["status"] for s in result.outputs["statuses"]] == [
        "success",
        "error",
        "error",
        "success",
    ]
    assert exa.body["urls"] == [A, B, C]


async def test_a_failed_url_counts_also_where_only_the_list_is_read(exa):
    exa.replies["/contents"] = lambda body: pages_for(body, gone=[A])
    node = {"block": "exa.contents", "set": {"urls": [A, B]}}
    graph = Graph.from_dict(
        {"version": 1, "nodes": {"n": node}, "outputs": {"results": "n.results"}}
    )
    result = await run(graph, credentials=exa.credentials)
    assert (result.status, urls(result)) == ("partial", [B])


async def test_the_block_fails_if_every_url_does(exa):
    result = await read(exa, lambda body: pages_for(body, gone=[A, B]), urls=[A, B])
    assert (result.status, codes(result.errors)) == ("failed", ["not_found"])


async def test_a_refused_request_loses_only_its_own_urls(exa):
    result = await read(
        exa, lambda body: 400 if MANY[100] in body["urls"] else pages_for(body), urls=MANY
    )
    assert (result.status, urls(result)) == ("partial", MANY[:100] + MANY[200:])


async def test_respelt_and_redirected_pages_meet_their_own_urls(exa):
    reply = found(page("https://example.org/moved", id=B), page("https://www.example.org/a/"))
    result = await read(exa, reply, urls=["example.org/a", B])
    assert urls(result) == ["https://www.example.org/a/", "https://example.org/moved"]


@pytest.mark.parametrize("statuses", [[], [{"id": url, "status": "success"} for url in (A, B)]])
async def test_a_spare_page_goes_to_no_url_and_its_reply_is_not_cached(exa, statuses):
    options = {"cache": Cache(":memory:")}
    reply = found(page(A), page(C, text="Another's text"), statuses=statuses)
    result = await read(exa, reply, options, urls=[A, B])
    assert (result.status, urls(result)) == ("partial", [A])
    assert [(error.row, error.code) for error in result.errors] == [([1], "crawl_failed")]
    assert urls(await read(exa, pages_for, options, urls=[A, B])) == [A, B]


async def test_a_redirected_page_is_cached(exa):
    options = {"cache": Cache(":memory:")}
    for _ in range(2):
        assert urls(await read(exa, found(page(C, id=A)), options, urls=[A])) == [C]
    assert len(exa.requests) == 1


async def test_a_reply_of_statuses_alone_tells_why_each_url_failed(exa):
    reply = {"statuses": pages_for({"urls": [A]}, gone=[A])["statuses"]}
    assert codes((await read(exa, reply, urls=[A])).errors) == ["not_found"]


async def test_a_page_missing_from_the_reply_is_a_failure(exa):
    result = await read(
        exa, found(page(B), statuses=[{"id": A, "status": "error"}]), urls=[A, B, C]
    )
    assert (urls(result), codes(result.errors)) == ([B], ["crawl_failed"] * 2)


async def test_an_empty_list_costs_nothing(exa):
    result = await read(exa, urls=[])
    assert (result.status, result.outputs["results"], exa.requests) == ("ok", [], [])


async def test_a_failed_url_is_not_served_from_the_cache(exa):
    options = {"cache": Cache(":memory:")}
    await read(exa, lambda body: pages_for(body, gone=[A]), options, urls=[A, B])
    assert urls(await read(exa, pages_for, options, urls=[A, B])) == [A, B]


async def test_the_cap_stops_it_with_the_pages_already_paid_for(exa):
    result = await read(exa, options={"budget": Decimal("0.11")}, urls=MANY)
    assert (result.status, urls(result, "result")) == ("over_budget", MANY[:100])


async def test_a_resume_asks_only_for_the_urls_that_failed(exa):
    journal, gone = Journal(), [MANY[1], MANY[2], MANY[249]]
    result = await read(exa, lambda body: pages_for(body, gone), {"journal": journal}, urls=MANY)
    for expected in ([MANY[1], MANY[2], MANY[249]], [MANY[2], MANY[249]], [MANY[249]]):
        assert result.status == "partial"
        gone.pop(0)
        exa.requests.clear()
        result = await journal.resume(result.run_id, credentials=exa.credentials).execute()
        assert sorted(url for body in exa.bodies("/contents") for url in body["urls"]) == expected
    assert (result.status, urls(result), result.cost.usd) == ("ok", MANY, Decimal("0.25"))


async def test_a_resume_after_the_cap_pays_for_no_page_twice(exa):
    journal = Journal()
    first = await read(exa, options={"journal": journal, "budget": "0.11"}, urls=MANY)
    result = await journal.resume(first.run_id, credentials=exa.credentials, budget=1).execute()
    assert (urls(result), len(exa.requests), result.cost.usd) == (MANY, 3, Decimal("0.25"))


@pytest.mark.parametrize(
    ("node", "refused"),
    [
        ({}, True),
        ({"set": {"urls": []}}, True),
        ({"link": {"summary.query": "inputs.text"}}, True),
        ({"set": {"urls": "https://example.org/a"}}, False),
        ({"link": {"ids": "inputs.text"}}, False),
        ({"link": {"urls.0": "inputs.text"}}, False),
    ],
)
def test_check_wants_urls_or_ids(node, refused):
    nodes = {"read": {"block": "exa.contents", **node}}
    data = {"inputs": {"text": {"type": "string"}}, "outputs": {"pages": "read.results"}}
    problems = Graph.from_dict({"version": 1, "nodes": nodes, **data}).check()
    assert codes(problems) == ["missing_input"] * refused


async def test_the_stub_of_a_failed_url_is_not_given_to_another(exa):
    gone, silent = "https://example.org/gone", "https://example.org/silent"
    exa.replies["/contents"] = found(page(gone), statuses=[{"id": gone, "status": "error"}])
    result = await exa.run("exa.contents", {"urls": [gone, silent]})
    assert (result.status, result.outputs["results"]) == ("failed", None)


async def test_a_null_among_the_urls_fails_alone(exa):
    exa.replies["/contents"] = pages_for
    result = await exa.run("exa.contents", {"urls": [None, "https://example.org/a"]})
    assert (urls(result), codes(result.errors)) == (["https://example.org/a"], ["invalid_url"])


@pytest.mark.parametrize(
    ("statuses", "given"), [(5, [A, B]), ([None, {"id": B, "status": "error", "error": "x"}], [A])]
)
async def test_odd_statuses_lose_no_page_and_hide_no_failure(exa, statuses, given):
    exa.replies["/contents"] = found(page(A), page(B), statuses=statuses)
    assert urls(await exa.run("exa.contents", {"urls": [A, B]})) == given


async def test_text_turned_off_with_no_other_view_is_told(exa):
    exa.replies["/contents"] = pages_for
    result = await exa.run("exa.contents", {"urls": A, "text": False})
    assert codes(result.notices) == ["ignored_option"]
