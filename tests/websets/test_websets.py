"""Websets: requests, paging, waiting and the bill."""

import csv
import io

import pytest

from block_runtime import Graph, run_sync
from block_runtime.errors import UsageError
from block_runtime.testing import run_block
from exa_blocks.sandbox import Fault, Page, Sandbox
from tests.sandbox.web import SODIUM

WEBSETS = "/websets/v0/websets"


def codes(entries):
    return [entry.code for entry in entries]


def sent(box, path):
    return next(e.json for e in reversed(box.log) if e.json is not None and e.path.endswith(path))


@pytest.fixture
def farms(call):
    return call("websets.create", search_query="wind", search_count=130).outputs["webset_id"]


def test_every_option_is_sent(box, call):
    known = call("websets.create_import", title="Known", csv_data=f"url\n{SODIUM}").outputs[
        "import_id"
    ]
    other = call("websets.create", search_query="cells").outputs["webset_id"]
    result = call(
        "websets.create",
        search_query="cells",
        search_count=5,
        search_entity_description="Batteries",
        search_criteria=["Cheap", " "],
        search_exclude_sources=[known],
        search_scope_sources=[other],
        search_scope_types=["Webset"],
        search_scope_relationships=["rivals"],
        search_scope_relationship_limits=[2],
        enrichment_descriptions=["Site", "Kind"],
        enrichment_formats=["url", "options"],
        enrichment_options=[[], ["wet", "dry"]],
        enrichment_metadata=[{"a": "b"}],
        external_id="mine",
        metadata={"team": "a"},
    ).assert_ok()
    body = sent(box, WEBSETS)
    assert body.pop("metadata")["team"] == "a"
    assert body == {
        "search": {
            "query": "cells",
            "count": 5,
            "entity": {"type": "custom", "description": "Batteries"},
            "criteria": [{"description": "Cheap"}],
            "exclude": [{"id": known, "source": "import"}],
            "scope": [
                {
                    "id": other,
                    "source": "webset",
                    "relationship": {"definition": "rivals", "limit": 2},
                }
            ],
        },
        "enrichments": [
            {"description": "Site", "format": "url", "metadata": {"a": "b"}},
            {
                "description": "Kind",
                "format": "options",
                "options": [{"label": "wet"}, {"label": "dry"}],
            },
        ],
        "externalId": "mine",
    }
    assert result.outputs["webset"]["metadata"] == {"team": "a"}
    assert result.cost.estimated


@pytest.mark.parametrize(
    ("name", "inputs", "cause"),
    [
        ("create", {"search_query": "a", "search_entity_type": "custom"}, "needs a description"),
        ("create", {"search_query": "a", "enrichment_formats": ["url"]}, "more settings"),
        ("create", {"search_query": "a", "search_criteria": list("abcdef")}, "at most 5"),
        ("get", {"webset_id": ".."}, "give an id"),
        (
            "create_enrichment",
            {"webset_id": "w", "description": "a", "apply_to_existing": False},
            "every item",
        ),
        ("create_monitor", {"webset_id": "w", "cron_expression": "*/5 * * * *"}, "one minute"),
        ("create_import", {"title": "a", "csv_data": "url\n"}, "at least one row"),
        ("create_import", {"title": "a", "csv_data": "Leads,\nname,url\nA,a.example"}, "header"),
        ("create_import", {"title": "a", "csv_data": "a,b\n1,", "url_column": 1}, "row 2"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_sent(box, call, name, inputs, cause):
    with pytest.raises(UsageError, match=cause):
        call(f"websets.{name}", **inputs)
    assert box.count() == 0


def test_items_come_while_the_search_runs_and_only_once_enriched(box):
    box.pace = 0.15
    find = {"search_query": "wind", "search_count": 8, "enrichment_descriptions": ["Number"]}
    graph = Graph.from_dict(
        {
            "version": 1,
            "nodes": {"find": {"block": "exa.websets.create", "set": find}},
            "outputs": {"answers": "find.item.columns.Number"},
        }
    )
    events = []
    result = run_sync(graph, credentials=box.credentials, listeners=[events.append])
    assert result.outputs["answers"] == [f"Wind farm number {n}." for n in range(8)]
    shown = [event.text for event in events if hasattr(event, "text")]
    assert shown[-1].endswith("is idle: 8 found\n")


def test_a_list_goes_to_its_end_or_its_limit(call, farms):
    whole = call("websets.list_items", webset_id=farms).outputs
    assert (len(whole["item"]), whole["has_more"]) == (130, False)
    first = call("websets.list_items", webset_id=farms, limit=105).outputs
    rest = call("websets.list_items", webset_id=farms, cursor=first["next_cursor"]).outputs
    assert first["has_more"] and first["items"] + rest["items"] == whole["item"]


def test_a_list_that_never_ends_is_an_error(box, call):
    box.inject(Fault(200, body={"data": [], "hasMore": True, "nextCursor": "again"}))
    assert codes(call("websets.list").errors) == ["invalid_reply"]


@pytest.mark.parametrize("most", [None, 60, 100])
def test_new_items_gives_each_item_once(call, most):
    webset = call("websets.create", search_query="wind", search_count=110).outputs["webset_id"]
    seen, cursor = [], None
    for look in range(5):
        if look == 3:
            call("websets.create_search", webset_id=webset, query="wind", count=20).assert_ok()
        new = call("websets.new_items", webset_id=webset, since_cursor=cursor, max_items=most)
        seen, cursor = seen + new.outputs["new_items"], new.outputs["next_cursor"]
    assert [item["title"] for item in seen] == [f"Farm {n}" for n in range(130)]


def test_an_id_stays_within_its_part_of_the_path(call):
    odd = "../imports?a=b#c é"
    assert call("websets.find_or_create", external_id=odd).outputs["was_created"]
    assert not call("websets.find_or_create", external_id=odd).outputs["was_created"]
    assert call("websets.delete", webset_id=odd).outputs["external_id"] == odd
    assert "already_gone" in codes(call("websets.delete", webset_id=odd).assert_ok().notices)


@pytest.mark.parametrize(
    ("block", "inputs", "creates"),
    [
        ("find_or_create", {"external_id": "same"}, WEBSETS),
        ("find_or_create_search", {"query": "cells"}, f"{WEBSETS}/*/searches"),
    ],
)
def test_rows_that_want_the_same_thing_share_it(box, farms, block, inputs, creates):
    box.reset()
    box.delay = 0.02
    inputs = inputs | ({"webset_id": farms} if "query" in inputs else {})
    node = {"block": f"exa.websets.{block}", "set": inputs}
    graph = Graph.from_dict(
        {"version": 1, "nodes": {"n": node}, "outputs": {"new": "n.was_created"}}
    )
    result = run_sync(graph, each=[{}] * 4, credentials=box.credentials)
    assert sorted(result.outputs["new"]) == [False, False, False, True]
    assert box.count(creates, method="POST") - box.count(creates, 409) == 1


def test_a_timeout_is_never_a_success(box, call):
    box.pace = 600
    made = call("websets.create", search_query="wind", polling_timeout=0.01)
    assert codes(made.errors) == ["timeout"]
    assert made.cost.usd == box.bill > 0
    webset = {"webset_id": call("websets.list").outputs["websets"][0]["id"]}
    assert made.outputs["webset_id"] is None and webset["webset_id"] in made.errors[0].message
    search = call("websets.get", **webset).outputs["searches"][0]["id"]
    column = call("websets.create_enrichment", **webset, description="Size").outputs[
        "enrichment_id"
    ]
    for name, more in [
        ("wait", {}),
        ("wait_search", {"search_id": search}),
        ("wait_enrichment", {"enrichment_id": column}),
    ]:
        waited = call(f"websets.{name}", **webset, **more, timeout=0.01)
        assert (codes(waited.errors), waited.outputs["timed_out"]) == (["timeout"], True)
        assert not any(value for pin, value in waited.outputs.items() if pin.endswith("_id"))
    listed = call("websets.list_items", **webset, wait_for_items=True, wait_timeout=0.01)
    assert codes(listed.errors) == ["timeout"]


def test_a_webset_that_finds_nothing_is_ok_with_a_notice(call):
    result = call("websets.create", search_query="xyzzy").assert_ok()
    assert (result.outputs["item"], "no_results" in codes(result.notices)) == ([], True)


def test_idle_is_not_success(box, call):
    search = {"id": "s", "status": "canceled", "canceledReason": "out_of_credits"}
    box.inject(Fault(200, f"{WEBSETS}/w", body={"id": "w", "status": "idle", "searches": [search]}))
    box.inject(Fault(200, "*/items", body={"data": [], "hasMore": False}))
    assert codes(call("websets.wait", webset_id="w").errors) == ["out_of_credit"]


def test_a_reply_with_missing_null_or_unknown_fields_is_read(box, call, farms):
    item = {"id": "i", "enrichments": None, "properties": {"type": "robot", "new": 1}}
    box.inject(Fault(200, "*/items", body={"data": [item]}))
    (found,) = call("websets.list_items", webset_id=farms).assert_ok().outputs["items"]
    assert (found["url"], found["entity_data"]["new"]) == (None, 1)


def test_an_export_keeps_web_text_inert():
    with Sandbox([Page(SODIUM, "=1+1", "Salt,\n\nand more")], pace=0) as box:
        find = {"block": "exa.websets.create", "set": {"search_query": "salt"}}
        export = {"block": "exa.websets.export", "set": {"format": "CSV"}}
        nodes = {"find": find, "export": export | {"link": {"webset_id": "find.webset.id"}}}
        graph = Graph.from_dict(
            {"version": 1, "nodes": nodes, "outputs": {"t": "export.export_data"}}
        )
        text = run_sync(graph, credentials=box.credentials).outputs["t"]
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["properties_article_title"], row["properties_content"]) == (
        "'=1+1",
        "Salt,\n\nand more",
    )


@pytest.mark.parametrize(
    "text", ["name,url\nA,a.example\n", "\ufeffname;url\r\n;\r\nA; a.example\r\n\r\n"]
)
def test_an_import_is_uploaded_clean_and_without_the_key(box, call, text):
    result = call("websets.create_import", title="Known", csv_data=text, url_column=1).assert_ok()
    (upload,) = [entry for entry in box.log if entry.method == "PUT"]
    assert upload.body == b"name,url\r\nA,a.example\r\n" and upload.used_key(None)
    assert (sent(box, "/imports")["csv"], result.outputs["count"]) == ({"identifier": 1}, 1)


def test_a_new_schedule_keeps_the_time_zone(call, farms):
    schedule = {"cron_expression": "0 9 * * 1", "timezone": "Europe/Oslo", "allow_recurring": True}
    monitor = call("websets.create_monitor", webset_id=farms, **schedule).outputs["monitor_id"]
    call("websets.update_monitor", monitor_id=monitor, cron_expression="0 7 * * *", status="paused")
    now = call("websets.get_monitor", monitor_id=monitor).outputs
    assert (now["cron_expression"], now["timezone"]) == ("0 7 * * *", "Europe/Oslo")
    assert (now["status"], now["metadata"]) == ("disabled", {})


def test_an_item_waits_for_an_enrichment_that_exa_calls_completed(box, call):
    def state(status, /, **result):
        column = {"id": "e", "status": "completed", "description": "Size"}
        item = {"id": "i", "enrichments": [{"enrichmentId": "e", **result}]}
        return {"id": "w", "status": status, "enrichments": [column], "data": [item]}

    box.inject(Fault(200, times=2, body=state("running", status="pending")))
    box.inject(Fault(200, body=state("idle", status="completed", result=["9"])))
    (item,) = call("websets.wait", webset_id="w", check_interval=0.01).outputs["item"]
    assert item["columns"] == {"Size": "9"}


def test_new_items_does_not_depend_on_the_order_of_the_list(box, call):
    times = {"a": "00Z", "b": "00.5Z", "c": "00.5Z", "d": "01Z"}
    seen, cursor = [], None
    for newest_first in ("ba", "cba", "dc", "dc"):
        items = [{"id": id, "createdAt": f"2026-10-01T10:00:{times[id]}"} for id in newest_first]
        box.reset()
        box.inject(Fault(200, body={"id": "w", "data": items}))
        new = call("websets.new_items", webset_id="w", since_cursor=cursor).assert_ok().outputs
        seen, cursor = seen + [item["id"] for item in new["item"]], new["next_cursor"]
    assert seen == list("abcd")


def test_a_wait_outlasts_an_outage(box):
    box.pace, credentials = 0.05, box.credentials
    credentials.variables["EXA_BLOCKS_RETRIES"] = "0"
    inputs = {"search_query": "wind", "search_count": 3}
    box.inject(Fault(503, "*/items", after=1, times=1))
    result = run_block("exa.websets.create", inputs, credentials=credentials).assert_ok()
    assert (len(result.outputs["item"]), box.count(status=503)) == (3, 1)


def test_odd_replies_give_no_error_or_warning(box, call, recwarn):
    searches = [{"id": "s", "createdAt": None, "entity": {"type": "robot"}}, {"id": "t"}]
    webset = {"id": "w", "status": "idle", "createdAt": "soon", "searches": searches, "data": []}
    box.inject(Fault(200, body=webset))
    call("websets.wait", webset_id="w").assert_ok()
    call("websets.create_enrichment", webset_id="w", description="Size").assert_ok()
    assert not [warning for warning in recwarn if "alias" in str(warning.message)]
