"""A node that waits for both branches of a filter can never fire."""

import random
from dataclasses import replace

import pytest

from block_runtime import GraphError, Journal, Run, estimate, run
from block_runtime.plugin import Fired
from tests.engine.blocks import block, codes, each, graph, node

START = {
    "rows": each([0, 1]),
    "split": node("flow.filter", item="rows.item"),
    "yes": node("flow.value", value="split.item"),
    "no": node("flow.value", value="split.rejected"),
}
INNER = {
    "version": 1,
    "inputs": {"x": {}},
    "nodes": {"split": node("flow.filter", item="inputs.x")},
    "outputs": {"yes": "split.item", "no": "split.rejected"},
}
NESTED = node("flow.graph", {"graph": INNER}, x="rows.item")


def meeting(one, other, nodes):
    meet = node("flow.record", fields__a=one, fields__b=other)
    after = node("flow.record", fields__a="meet.record", fields__b=other)
    return graph(START | nodes | {"meet": meet, "after": after}, {"out": "after.record"})


@pytest.mark.parametrize(
    ("one", "other", "nodes"),
    [
        ("split.item", "split.rejected", {}),
        ("yes.value", "no.value", {}),
        ("n.item", "no.value", {"n": node("flow.each", items="yes.value")}),
        (
            "n.value",
            "no.value",
            {"n": node("flow.first", values__a="yes.value", values__b="split.item")},
        ),
        ("n.items", "no.value", {"n": node("flow.collect", item="rows.item", per="yes.value")}),
        ("n.yes", "n.no", {"n": NESTED}),
    ],
)
def test_check_says_so_once_and_points_to_flow_first(one, other, nodes):
    [problem] = meeting(one, other, nodes).check()
    assert (problem.code, problem.path) == ("never_fires", ("nodes", "meet", "link"))
    assert all(word in problem.message for word in (one, other, "split", "flow.first"))


@pytest.mark.parametrize(
    ("one", "nodes"),
    [
        ("n.value", {"n": node("flow.first", values__a="yes.value", values__b="no.value")}),
        ("n.value", {"n": node("flow.first", {"values.b": 1}, values__a="yes.value")}),
        ("n.items", {"n": node("flow.collect", item="yes.value")}),
        ("n.items", {"n": node("flow.collect", item="yes.value", per="rows.item")}),
        ("n.item", {"n": node("flow.filter", {"test": "equals", "to": 0}, item="rows.item")}),
        ("n.no", {"n": NESTED}),
    ],
)
async def test_a_node_that_can_fire_is_let_be(one, nodes):
    result = await run(meeting(one, "no.value", nodes))
    assert (len(result.outputs["out"]), codes(result.errors)) == (1, [])


def stored_run(built, journal=None, **options):
    """A run that is described already, as one from the journal is."""
    harmless = Journal().new_run(graph({"n": each([])}, {})).description
    return Run(replace(harmless, graph=built), journal=journal, **options)


async def test_a_stored_run_with_one_still_resumes_though_no_new_run_starts():
    tries = []

    async def flaky(a, b, ctx):
        tries.append(a)
        yield "out", 1 // (len(tries) - 1)

    nodes = START | {"flaky": node("flaky")}
    nodes["meet"] = node("flow.record", fields__a="yes.value", fields__b="no.value")
    blocks, journal = [block("flaky", flaky)], Journal()
    built = graph(nodes, {"out": "flaky.out", "met": "meet.record"}, *blocks)
    with pytest.raises(GraphError, match="can never fire"):
        await run(built)
    first = await stored_run(built, journal).execute()
    assert (first.status, estimate(built).usd) == ("failed", 0)

    result = await journal.resume(first.run_id, blocks=blocks).execute()

    assert (result.status, result.outputs) == ("ok", {"out": 1, "met": []})


async def test_the_nodes_before_one_can_be_tried_out():
    assert (await run(meeting("yes.value", "no.value", {}), until="yes")).status == "ok"


def test_a_nested_node_is_named_with_its_place():
    inner = graph(
        {"n": node("flow.graph", {"graph": meeting("yes.value", "no.value", {}).data})}, {}
    )

    [problem] = inner.check()

    assert problem.path == ("nodes", "n", "set", "graph", "nodes", "meet", "link")
    assert "'n/meet'" in problem.message


async def picky(a, b, ctx):
    yield "out", 6 // a


async def spread(a, b, ctx):
    for number in range(4):
        yield "item", number


RANDOM_BLOCKS = [block("picky", picky), block("spread", spread, each=["item"], once=[])]


def random_node(rng, sources, depth):
    """A node that reads some of the sources, and its outputs."""
    a, b = (rng.choice(sources[-6:] if rng.random() < 0.7 else sources) for _ in "ab")
    test = {"test": "equals", "to": [rng.randrange(4), rng.randrange(4)]}
    choices = [
        (node("flow.filter", test, item=a), "item rejected"),
        (node("flow.filter", test, item=a, value=b), "item rejected error"),
        (node("flow.filter", {"test": "greater_than", "to": 1}, item=a), "item rejected error"),
        (node("picky", a=a, b=b), "out error"),  # both inputs have defaults
        (node("picky", a=a), "out error"),
        (node("spread", a=a), "item"),
        (node("flow.first", values__a=a, values__b=b), "value"),
        (node("flow.first", {"values.b": 2}, values__a=a), "value"),
        (node("flow.collect", item=a), "items"),
        (node("flow.collect", item=a, per=b), "items"),
    ]
    made, pins = rng.choice(choices)
    if depth < 2 and rng.random() < 0.15:
        nodes, inner = random_nodes(rng, {}, ["inputs.x"], 3, depth + 1)
        outputs = dict(zip("pq", rng.sample(inner, 2), strict=True))
        nested = {"version": 1, "inputs": {"x": {}}, "nodes": nodes, "outputs": outputs}
        made, pins = node("flow.graph", {"graph": nested}, x=a), "p q error"
    return made | {"optional": rng.random() < 0.3}, pins.split()


def random_nodes(rng, nodes, sources, count, depth=0):
    """So many nodes more, of which none has a problem but that it never fires."""
    while len(nodes) < count:
        name, (made, pins) = f"n{len(nodes)}", random_node(rng, sources, depth)
        tried = graph(nodes | {name: made}, {}, *RANDOM_BLOCKS, inputs={"x": {}})
        if not tried.plan().problems:
            nodes, sources = nodes | {name: made}, sources + [f"{name}.{pin}" for pin in pins]
    return nodes, sources


async def test_the_engine_fires_no_node_that_check_refuses():
    rng, refusals = random.Random(1), 0
    for _ in range(300):
        nodes, _ = random_nodes(rng, {"rows": node("spread")}, ["rows.item"], 10)
        built, events = graph(nodes, {}, *RANDOM_BLOCKS), []
        if refused := {problem.message.split("'")[1] for problem in built.check()}:
            await stored_run(built, listeners=[events.append]).execute()
            fired = {event.node for event in events if isinstance(event, Fired)}
            assert "rows" in fired
            assert not refused & fired, built.to_yaml()
            refusals += len(refused)
    assert refusals > 30
