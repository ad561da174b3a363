"""A batch tells the rows that found nothing from those that found something."""

import json

import pytest

from block_runtime import BlockError, Provider, run
from block_runtime.journal import Journal
from block_runtime.tables.batch import Batch
from block_runtime.tables.results import render_results
from tests.engine.blocks import block, graph, node
from tests.tables.test_results import cells

FREE = Provider("free", "Free", needs_key=False)
INPUTS = {"q": {"type": "string"}}


async def search(a, b, ctx):
    if a == "broken":
        raise BlockError("It broke.")
    if a == "none":
        ctx.notice("no_results", "Nothing.")
    yield "out", [] if a == "none" else [a]


async def summarise(a, b, ctx):
    yield "out", f"{len(a)} pages"


BLOCKS = [
    block("search", search, providers=[FREE]),
    block("summarise", summarise, providers=[FREE], category="AI"),
]
FIND = {"find": node("search", a="inputs.q")}


async def run_batch(queries, nodes, outputs, **options):
    built = graph(nodes, outputs, *BLOCKS, inputs=INPUTS)
    return await run(built, each=[{"q": query} for query in queries], **options)


def statuses(result, format="json"):
    batch = Batch(["n"], [(str(n),) for n in range(len(result.rows))])
    content = render_results(format, {}, batch, result.rows)
    if format == "json":
        return [row["status"] for row in json.loads(content)]
    return [line[-2] for line in cells(content, format)[1:]]


@pytest.mark.parametrize("format", ["csv", "xlsx", "json"])
async def test_the_table_marks_it_and_the_run_stays_ok(format):
    result = await run_batch(["a", "none"], FIND, {"pages": "find.out"})
    assert statuses(result, format) == ["ok", "empty"]
    assert (result.status, result.ok_rows, result.rows[1].status) == ("ok", 2, "ok")
    assert [n.message for n in result.notices] == ["Nothing. This was in row [1]."]


@pytest.mark.parametrize(
    ("nodes", "source", "status"),
    [
        ({"n": node("summarise", a="find.out")}, "n.out", "empty"),
        (
            {"n": node("flow.record", fields__q="inputs.q", fields__p="find.out")},
            "n.record",
            "empty",
        ),
        ({"n": node("search", {"a": "other"})}, "n.out", "ok"),
        ({"n": node("search", {"a": "broken"}, optional=True)}, "n.out", "ok"),
        ({"n": node("search", {"a": "broken"})}, "n.out", "failed"),
    ],
)
async def test_it_goes_by_all_of_a_rows_searches(nodes, source, status):
    assert statuses(await run_batch(["none"], FIND | nodes, {"out": source})) == [status]


async def test_a_row_that_a_filter_empties_is_named_too():
    keep = node("flow.filter", {"test": "equals", "to": "a"}, item="find.out.0")
    result = await run_batch("abac", FIND | {"keep": keep}, {"q": "inputs.q", "out": "keep.item"})
    assert statuses(result) == ["ok", "empty", "ok", "empty"]
    assert result.notices[0].message.endswith("2 rows: [1], [3].")


async def test_the_journal_keeps_it_and_a_resume_tells_it_again():
    journal = Journal()
    first = await run_batch(["broken", *["none"] * 12], FIND, {"o": "find.out"}, journal=journal)
    resumed = await journal.resume(first.run_id, blocks=BLOCKS).execute()
    for result in (first, resumed, Journal().result(first.run_id)):
        assert statuses(result) == ["failed", *["empty"] * 12]
        assert result.notices[0].message.endswith("[9], [10] and 2 more.")
