"""Values that multiply are refused, and large values that users really bring are not."""

import pytest

from block_runtime import BlockError, run
from block_runtime.plugin import PlainJinja, render_template
from tests.engine.blocks import block, codes, each, graph, node

DOUBLED = "{% set a = ['x'] %}" + "{% set a = [a, a] %}" * 13


async def test_a_collect_of_two_gigabytes_can_be_sorted_and_put_into_a_record():
    async def search(a, b, ctx):
        text = "x" * 10_000
        for number in range(20_000):
            yield "row", {"n": number, "pages": [{"text": text} for _ in range(10)]}

    nodes = {
        "find": node("search"),
        "all": node("flow.collect", item="find.row"),
        "sorted": node("list.sort", {"by": "n", "descending": True}, items="all.items"),
        "report": node("flow.record", {"fields.title": "Tides"}, fields__rows="sorted.items"),
    }
    built = graph(nodes, {"last": "report.record.rows.0.n"}, block("search", search, ["row"]))

    assert (await run(built)).outputs == {"last": 19_999}


async def test_a_long_list_can_go_into_each_of_many_rows_but_not_be_collected_from_them():
    nodes = {
        "rows": each(range(20_000)),
        "row": node("flow.record", fields__n="rows.item", fields__known="inputs.known"),
        "all": node("flow.collect", item="row.record"),
    }
    built = graph(nodes, {"n": "row.record.n"}, inputs={"known": {}})

    result = await run(built, {"known": [f"name {number}" for number in range(20_000)]})

    assert result.outputs == {"n": list(range(20_000))}
    assert [(error.node, error.code) for error in result.errors] == [("all", "value_too_large")]


async def test_a_value_that_is_nested_too_deeply_to_be_stored_is_refused():
    nodes = {"n0": node("flow.record", {"fields.a": 1})}
    nodes |= {f"n{i + 1}": node("flow.record", fields__a=f"n{i}.record") for i in range(300)}

    assert codes((await run(graph(nodes, {}))).errors) == ["value_too_large"]


async def test_a_number_that_json_lacks_comes_out_as_null():
    built = graph(
        {"r": node("flow.record", fields__a="inputs.a")}, {"r": "r.record"}, inputs={"a": {}}
    )

    assert (await run(built, {"a": [float("nan")]})).outputs == {"r": {"a": [None]}}


def refusal(template, plain=None):
    with pytest.raises(BlockError) as raised:
        render_template(template, {}, plain)
    return raised.value.code


@pytest.mark.parametrize("plain", [None, PlainJinja()])
@pytest.mark.parametrize(
    "twice",
    [
        "[n.a, n.a]",
        "(n.a, n.a)",
        "{'a': n.a, 'b': n.a}",
        "dict(a=n.a, b=n.a)",
        "namespace(a=n.a, b=n.a)",
        "n.a + n.a",
        "n.a * 2",
        "n.a | batch(2, n.a) | list",
        "gathered(n.a, n.a) or n.b",
    ],
)
def test_a_template_cannot_double_a_list_without_end(twice, plain):
    start = "{% set n = namespace(a=['x']) %}"
    macro = "{% macro gathered() %}{% set n.b = varargs %}{% endmacro %}"
    loop = "{% for i in range(60) %}{% set n.a = " + twice + " %}{% endfor %}"

    assert refusal(start + macro + loop, plain) == "template_too_large"


@pytest.mark.parametrize(
    "use",
    [
        "a | tojson(900)",
        "a | pprint",
        "('x' * 9999) | replace('x', a)",
        "('{0}' * 9999).format(a)",
        "('%(a)s' * 9999) % {'a': a}",
        "('x' * 9999).translate({120: a | string})",
        "a * 9999",
    ],
)
def test_a_template_cannot_blow_a_doubled_list_up(use):
    assert refusal(DOUBLED + "{{ " + use + " }}") == "template_too_large"


def test_a_template_works_on_values_that_are_larger_than_any_text_it_may_make():
    pages = [{"n": number, "text": "x" * 10**6} for number in range(100)]
    template = "{{ (pages | sort(attribute='n', reverse=true) + pages)[0].n }}"

    assert render_template(template, {"pages": pages}) == "99"
    assert (
        render_template("{{ pages[0].n | tojson }} {{ [1] | tojson(1) }}", {"pages": pages})
        == "0 [\n 1\n]"
    )
