"""A monitor bills without end, so it is made only with consent, and only once."""

import json

import pytest

from block_runtime import Graph, GraphError, UsageError, run_sync
from exa_blocks.tools import as_tool
from tests.websets.test_money import document, graph

WEEKLY = {"cron_expression": "0 9 * * 1"}
WATCH = {
    "block": "exa.websets.create_monitor",
    "set": WEEKLY,
    "link": {"webset_id": "job.webset_id"},
}
ALLOWED = {"allow_recurring": True}


def created(box):
    return box.count("*/monitors", method="POST")


def codes(entries):
    return [entry.code for entry in entries]


@pytest.fixture
def monitor(call):
    call("websets.create", search_query="wind", external_id="mine").assert_ok()
    made = call("websets.create_monitor", webset_id="mine", **WEEKLY, **ALLOWED)
    assert "recurring" in codes(made.notices) and made.cost.elsewhere
    return {"monitor_id": made.outputs["monitor_id"]}


@pytest.mark.parametrize("nested", [False, True])
def test_it_is_refused_before_anything_is_spent(box, nested):
    data = document("websets.create", WATCH, search_query="wind")
    if nested:
        inner = {"block": "flow.graph", "set": {"graph": data}}
        data = {"version": 1, "nodes": {"inner": inner}, "outputs": {"a": "inner.job"}}
    with pytest.raises(UsageError, match=r"then' sets up work .* --allow-recurring"):
        run_sync(Graph.from_dict(data), credentials=box.credentials)
    assert box.count() == 0


def test_a_graph_cannot_allow_it(box):
    data = document("websets.create_monitor", webset_id="mine", **WEEKLY)
    for granting in (
        data | ALLOWED,
        document("websets.create_monitor", webset_id="m", **WEEKLY, **ALLOWED),
    ):
        with pytest.raises(GraphError, match="allow_recurring"):
            run_sync(Graph.from_dict(granting), credentials=box.credentials)


def test_an_agent_cannot_allow_it(box, call):
    call("websets.create", search_query="wind", external_id="mine").assert_ok()
    tool = as_tool("exa.websets.create_monitor", credentials=box.credentials)
    assert "recurring_not_allowed" in tool(webset_id="mine", **WEEKLY)
    assert json.loads(tool(webset_id="mine", **WEEKLY, **ALLOWED))["status"] == "failed"
    assert created(box) == 0
    tool = as_tool("exa.websets.create_monitor", credentials=box.credentials, **ALLOWED)
    assert (json.loads(tool(webset_id="mine", **WEEKLY))["status"], created(box)) == ("ok", 1)


@pytest.mark.parametrize(
    ("block", "inputs", "monitors"),
    [("create", {}, 3), ("find_or_create", {"external_id": "mine"}, 1)],
)
def test_a_graph_that_runs_again_adds_none(box, block, inputs, monitors):
    watching = graph(f"websets.{block}", WATCH, search_query="wind", search_count=1, **inputs)
    for _ in range(3):
        result = run_sync(watching, each=[{}] * 3, credentials=box.credentials, **ALLOWED)
        assert (result.status, created(box)) == ("ok", monitors)
    assert "monitor_exists" in codes(result.notices)


def test_another_query_gets_its_own(box):
    for query in ("wind", "sodium"):
        watching = graph("websets.create", WATCH, search_query=query, search_count=1)
        run_sync(watching, credentials=box.credentials, **ALLOWED)
    assert created(box) == 2


def test_other_settings_make_another_and_name_the_first(box, call, monitor):
    more = call("websets.create_monitor", webset_id="mine", search_query="sun", **WEEKLY, **ALLOWED)
    assert created(box) == 2 and monitor["monitor_id"] in more.notices[-2].message


def test_one_that_was_disabled_stays_so(box, call, monitor):
    call("websets.update_monitor", status="disabled", **monitor).assert_ok()
    again = call("websets.create_monitor", webset_id="mine", **WEEKLY, **ALLOWED)
    assert (again.outputs["status"], created(box)) == ("disabled", 1)
    with pytest.raises(UsageError, match="--allow-recurring"):
        call("websets.update_monitor", status="enabled", **monitor)
    call("websets.update_monitor", status="enabled", **monitor, **ALLOWED).assert_ok()


def test_a_status_that_a_row_brings_is_refused_in_that_row(box, monitor):
    node = {"block": "exa.websets.update_monitor", "set": monitor, "link": {"status": "inputs.to"}}
    data = {
        "version": 1,
        "inputs": {"to": {}},
        "nodes": {"n": node},
        "outputs": {"now": "n.status"},
    }
    rows = [{"to": "disabled"}, {"to": "enabled"}]
    result = run_sync(Graph.from_dict(data), each=rows, credentials=box.credentials)
    assert (codes(result.errors), box.count(method="PATCH")) == (["recurring_not_allowed"], 1)


def test_what_raises_a_monitors_bill_needs_consent_too(call, monitor):
    for block, inputs in [
        ("update_monitor", monitor | {"cron_expression": "0 9 * * *"}),
        ("create_enrichment", {"webset_id": "mine", "description": "Size"}),
    ]:
        assert codes(call(f"websets.{block}", **inputs).errors) == ["recurring_not_allowed"]
        call(f"websets.{block}", **inputs, **ALLOWED).assert_ok()
