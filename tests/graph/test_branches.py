"""A node that waits for both branches of a filter can never fire."""

import pytest

from block_runtime import run
from tests.engine.blocks import codes, each, graph, node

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
