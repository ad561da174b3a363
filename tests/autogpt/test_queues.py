import asyncio
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from block_runtime import Block, Graph, SchemaField, estimate, run
from block_runtime.block import Schema
from block_runtime.journal import Journal
from block_runtime.testing import fails, returns
from block_runtime.testing import run_graph as run_alone
from exa_blocks.autogpt import queues
from exa_blocks.sandbox import Fault
from tests.autogpt.agents import agent, calling, each, out, template

UNKNOWN = "11111111-2222-3333-4444-555555555555"


def notices(trial, code):
    return {notice.node: notice.message for notice in trial.notices if notice.code == code}


def pairing(left, right, arrow=">"):
    return agent(
        {"a": each(*left), "b": each(*right), "join": template("{{ a }}{{ b }}"), "out": out()},
        "a.item > join.values_#_a",
        f"b.item {arrow} join.values_#_b",
        "join.output > out.value",
    )


@given(st.lists(st.integers(), max_size=8), st.lists(st.sampled_from("xyz"), max_size=8))
def test_values_pair_in_order_and_the_rest_are_reported(left, right):
    trial = run_alone(pairing(left, right)).assert_ok()
    assert trial.outputs["out"] == [f"{a}{b}" for a, b in zip(left, right, strict=False)]
    told = notices(trial, "unfilled_inputs").get("join", "0")
    assert told.split()[0] == str(abs(len(left) - len(right)))
    assert ("values_#_b" in told) == (len(left) > len(right))


def test_a_static_value_repeats(run_graph):
    assert run_graph(pairing([1, 2, 3], ["x"], ">>")).outputs["out"] == ["1x", "2x", "3x"]


def test_a_later_static_value_waits_for_a_set_and_then_holds(run_graph):
    early = agent(
        {"b": each("x", "y"), "a": each(1, 2, 3), "join": template("{{ a }}{{ b }}"), "out": out()},
        *("a.item > join.values_#_a", "b.item >> join.values_#_b", "join.output > out.value"),
    )
    assert run_graph(early).outputs["out"] == ["1x", "2y", "3y"]


def test_a_stored_value_is_static_whatever_the_file_says(run_graph):
    graph = agent(
        {
            "a": each(1, 2),
            "b": ("store_value", {"input": "x"}),
            "join": template("{{ a }}{{ b }}"),
            "out": out(),
        },
        *("a.item > join.values_#_a", "b.output > join.values_#_b", "join.output > out.value"),
    )
    assert run_graph(graph).outputs["out"] == ["1x", "2x"]


def test_links_into_one_pin_merge(run_graph):
    graph = agent(
        {"a": each(1, 2), "b": each(3), "out": out()}, "a.item > out.value", "b.item > out.value"
    )
    assert sorted(run_graph(graph).outputs["out"]) == [1, 2, 3]


class Sleep(Block):
    name = "sleep"
    busy = peak = 0

    class Input(Schema):
        seconds: float = SchemaField()

    class Output(Schema):
        seconds: float = SchemaField()

    async def run(self, inputs, ctx):
        Sleep.busy += 1
        Sleep.peak = max(Sleep.peak, Sleep.busy)
        await asyncio.sleep(inputs.seconds)
        Sleep.busy -= 1
        yield "seconds", inputs.seconds


@pytest.mark.parametrize("capacity", [1, 3])
def test_firings_overlap_but_their_outputs_keep_their_order(run_graph, capacity):
    Sleep.peak, delays = 0, [0.04, 0.03, 0.02, 0.01]
    graph = agent(
        {"a": each(*delays), "wait": (UNKNOWN, {}), "out": out()},
        *("a.item > wait.seconds", "wait.seconds > out.value"),
    )
    assert run_graph(graph, replace={UNKNOWN: Sleep}, capacity=capacity).outputs["out"] == delays
    assert Sleep.peak == capacity


def accumulating(items):
    return agent(
        {
            "items": each(*items),
            "seed": ("create_list", {"values": []}),
            "add": ("add_to_list", {}),
            "count": ("count_items", {}),
            "full": ("condition", {"operator": "==", "value2": str(len(items))}),
            "out": out(),
        },
        *("items.item > add.entry", "seed.list > add.list", "add.updated_list > add.list"),
        *("add.updated_list > count.collection", "count.count > full.value1"),
        *("add.updated_list > full.yes_value", "full.yes_output > out.value"),
    )


def test_the_usual_accumulator_loop(run_graph):
    trial = run_graph(accumulating(["a", "b", "c"])).assert_ok()
    assert trial.outputs == {"out": [["a", "b", "c"]]}
    assert list(notices(trial, "unfilled_inputs")) == ["add"]


def looping(block, constants, start, sink, source):
    return agent(
        {"start": ("input", {"name": "n", "value": start}), "it": (block, constants), "out": out()},
        *(f"{end} > it.{pin}" for pin in sink for end in ("start.result", f"it.{source}")),
        f"it.{source} > out.value",
    )


def test_an_endless_loop_stops_at_the_limit(run_graph, monkeypatch):
    monkeypatch.setattr(queues, "MAX_CYCLE_FIRINGS", 50)
    trial = run_graph(looping("calculator", {"operation": "Add", "b": 1}, 0, ["a"], "result"))
    assert (trial.status, [e.code for e in trial.errors]) == ("partial", ["too_many_firings"])
    assert trial.outputs["out"] == list(range(1, len(trial.outputs["out"]) + 1))
    assert len(trial.firings["it"]) == 50


def test_a_list_that_grows_for_ever_is_stopped_by_its_size(run_graph, monkeypatch):
    monkeypatch.setattr(queues, "MAX_GROWTH_BYTES", 50_000)
    trial = run_graph(looping("add_to_list", {"entry": "a" * 100}, [], ["list"], "updated_list"))
    assert [error.code for error in trial.errors] == ["value_too_large"]
    assert len(trial.firings["it"]) == 31


def test_a_loop_that_shrinks_or_is_fed_from_outside_may_carry_more(run_graph, monkeypatch):
    monkeypatch.setattr(queues, "MAX_GROWTH_BYTES", 1000)
    items = [f"item {n}" for n in range(60)]
    assert run_graph(accumulating(items)).assert_ok().outputs == {"out": [items]}
    emptied = run_graph(looping("remove_from_list", {"index": 0}, items, ["list"], "updated_list"))
    assert emptied.outputs["out"][-1] == []


async def test_the_journal_does_not_keep_each_turn_of_a_long_list(tmp_path, monkeypatch):
    monkeypatch.setattr("block_runtime.store.inputs.MAX_LARGE_BYTES_KEPT", 50_000)
    items, journal = [f"{n:>1000}" for n in range(60)], Journal(tmp_path / "runs.db")
    first = await run(Graph.from_dict(accumulating(items)), {}, journal=journal)
    assert len(str(list(journal.export(first.run_id)))) < 10 * len(str(items))
    again = await journal.resume(first.run_id).execute()
    assert first.outputs == again.outputs == {"out": [items]}


def test_a_value_that_doubles_in_a_loop_is_stopped(run_graph):
    graph = looping("replace_text", {"old": "a", "new": "a" * 16}, "aaa", ["text"], "output")
    assert [error.code for error in run_graph(graph).errors] == ["value_too_large"]


def test_dynamic_pins(run_graph):
    rows = [{"tags": ["a", "b"]}, {"tags": []}, {"tags": [None, None]}, {"other": 1}]
    graph = agent(
        {
            "rows": each(*rows),
            "make": ("create_dictionary", {"values": {"kept": 1}, "values_#_set": 2}),
            "out": out(),
            "attribute": out("attribute"),
        },
        "rows.item_#_tags_$_1 > make.values_#_list_$_2",
        "make.dictionary > out.value",
        "rows.item_@_tags > attribute.value",
    )
    record = {"kept": 1, "set": 2, "list": [None, None, "b"]}
    assert run_graph(graph).outputs == {"out": [record], "attribute": []}


def test_null_fills_a_pin_and_brings_back_the_blocks_own_default(run_graph):
    graph = agent(
        {
            "nulls": each(None),
            "join": ("combine_texts", {"input": ["a", "b"], "delimiter": "-"}),
            "count": ("count_items", {}),
            "out": out(),
        },
        *("nulls.item > join.delimiter", "nulls.item > count.collection"),
        *("join.output > out.value", "count.error > out.value"),
    )
    trial = run_graph(graph)
    assert (trial.status, trial.outputs["out"]) == ("partial", ["ab"])
    assert [(error.node, error.code) for error in trial.errors] == [("count", "unusable_inputs")]


def test_a_failure_goes_out_on_error_and_into_the_status(run_graph):
    graph = agent(
        {
            "a": each(0, 5, 0),
            "get": ("get_list_item", {"list": ["x"]}),
            "out": out(),
            "e": out("e"),
        },
        *("a.item > get.index", "get.item > out.value", "get.error > e.value"),
    )
    trial = run_graph(graph)
    assert trial.outputs == {"out": ["x", "x"], "e": ["A list of 1 has no index 5."]}
    assert (trial.status, trial.errors[0].row) == ("partial", [1])


def test_a_conversion_that_loses_a_value_is_told(run_graph):
    graph = agent({"sum": ("calculator", {"operation": "Add", "a": "abc", "b": "1"})})
    trial = run_graph(graph)
    assert trial.firings["sum"][0].outputs == [("result", 1.0)]
    assert "'a', a value that is no number became 0" in notices(trial, "coerced")["sum"]


def nesting(graph_id=None):
    child = agent(
        {
            "list": ("input", {"name": "A list?"}),
            "mark": ("input_text", {"name": "mark", "value": "."}),
            "each": ("step_through_items", {}),
            "join": template("{{ a }}{{ b }}"),
            "out": out("error", format="<{{ error }}>"),
        },
        *("list.result > each.items", "each.item > join.values_#_a"),
        *("mark.result > join.values_#_b", "join.output > out.value"),
        id="child",
        version=4,
    )
    node = calling(child, ["A list?", "mark"], ["error"], graph_id, mark="!")
    graph = agent(
        {"lists": each([1, 2], [3]), "sub": node, "out": out()},
        *("lists.item > sub.LIST", "sub.error > out.value"),
        sub_graphs=[child, agent({"other": out()}, id="other", version=4)],
    )
    graph["links"][0]["sink_name"] = "A list?"
    return graph


@pytest.mark.parametrize("graph_id", [None, "stale"])
def test_a_sub_graph_runs_for_each_firing(run_graph, graph_id):
    trial = run_graph(nesting(graph_id)).assert_ok()
    assert trial.outputs == {"out": ["<1!>", "<2!>", "<3!>"]}
    assert [firing.row for firing in trial.firings["sub/join"]] == [(0, 0), (0, 1), (1, 0)]


def test_a_failure_in_a_sub_graph_is_in_the_status(run_graph):
    trial = run_graph(nesting(), replace={"sub/join": fails()})
    assert (trial.status, {error.node for error in trial.errors}) == ("failed", {"sub/join"})


def test_a_sub_graph_can_be_replaced(run_graph):
    graph = nesting()
    graph["links"][1]["source_name"] = "said"
    assert run_graph(graph, replace={"sub": returns(said=1)}).outputs == {"out": [1, 1]}


def searching():
    return Graph.from_dict(
        agent(
            {
                "ask": ("input", {"name": "topics"}),
                "each": ("step_through_items", {}),
                "find": ("search", {"number_of_results": 2}),
                "read": ("contents", {}),
                "out": out(),
            },
            *("ask.result > each.items", "each.item > find.query"),
            *("find.result_#_url > read.urls_$_0", "read.result_#_url > out.value"),
        )
    )


TOPICS = {"topics": ["json encoder", "csv reader", "thread lock"]}


async def test_the_estimate_is_the_bill(sandbox):
    result = await run(searching(), TOPICS, credentials=sandbox.credentials)
    most = estimate(searching(), TOPICS)
    assert (most.bounded, most.calls, most.usd) == (True, 9, Decimal("0.027"))
    assert result.cost.usd == sandbox.bill == most.usd


def test_a_loop_that_spends_has_no_bound():
    graph = looping("search", {}, "json", ["query"], "context")
    assert not estimate(Graph.from_dict(graph)).bounded


async def test_the_cap_holds_and_a_resume_pays_nothing_twice(sandbox, tmp_path):
    whole = await run(searching(), TOPICS, credentials=sandbox.credentials)
    sandbox.reset()
    sandbox.inject(Fault("delay", seconds=0.05, match="json encoder"))
    journal = Journal(tmp_path / "journal.db")
    options = {"credentials": sandbox.credentials, "journal": journal}
    first = await run(searching(), TOPICS, budget="0.016", **options)
    assert first.status == "over_budget" and sandbox.bill <= Decimal("0.016")
    assert first.outputs["out"] == whole.outputs["out"][: len(first.outputs["out"])]

    resumed = journal.resume(first.run_id, credentials=sandbox.credentials, budget=1)
    second = await resumed.execute()
    assert (second.status, second.outputs) == ("ok", whole.outputs)
    assert second.cost.usd == sandbox.bill == whole.cost.usd


async def test_each_row_of_a_batch_has_queues_of_its_own():
    graph = agent(
        {
            "ask": ("input", {"name": "items"}),
            "a": ("step_through_items", {}),
            "b": each("x", "y"),
            "join": template("{{ a }}{{ b }}"),
            "out": out(),
        },
        *("ask.result > a.items", "a.item > join.values_#_a", "b.item > join.values_#_b"),
        "join.output > out.value",
    )
    result = await run(Graph.from_dict(graph), each=[{"items": [1]}, {}, {"items": [2, 3]}])
    assert [row.outputs["out"] for row in result.rows] == [["1x"], [], ["2x", "3y"]]
    assert (result.status, result.outputs["out"]) == ("partial", ["1x", "2x", "3y"])
