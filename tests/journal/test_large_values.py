"""Large values are stored once and come back as they were, and a batch's rows leave memory."""

import asyncio
import json
import tracemalloc
from pathlib import Path
from random import Random
from typing import Annotated

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import AfterValidator

from block_runtime import Block, Journal, Schema, UsageError
from block_runtime.plugin import write_results
from tests.engine.blocks import block, each, graph, node
from tests.journal.stored import unpacked_values

PAGE_CHARACTERS = 100_000
LIKE_REFERENCES = ["\0", "\0" + "1:0:5", "\0json:ff:0:1"]
TEXTS = st.sampled_from(LIKE_REFERENCES) | st.builds(
    lambda text, times: text * times, st.text(max_size=4), st.sampled_from([1, 70, 300, 80_000])
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=12,
)


def page(number):
    return Random(number).randbytes(PAGE_CHARACTERS // 2).hex()


async def _echo(a, b, ctx):
    yield "out", [a]


async def _write_page(a, b, ctx):
    yield "out", page(a)


ECHO, WRITE_PAGE = block("echo", _echo), block("write_page", _write_page)


def pages_graph():
    nodes = {"write": node("write_page", a="inputs.number")}
    return graph(nodes, {"page": "write.out"}, WRITE_PAGE, inputs={"number": {"type": "integer"}})


@settings(max_examples=60)
@given(VALUES)
@example([*LIKE_REFERENCES, "é😀" * 300, "é😀" * 300, "x" * 255, "x" * 256])
def test_any_value_comes_back_from_the_journal_as_it_was(tmp_path, value):
    nodes = {"first": node("echo", a="inputs.value"), "second": node("echo", a="first.out")}
    echoing = graph(nodes, {"out": "second.out"}, ECHO, inputs={"value": {}})
    journal = Journal(tmp_path / "journal.db")
    run_id = asyncio.run(journal.new_run(echoing, {"value": [value]}).execute()).run_id
    resumed = asyncio.run(journal.resume(run_id, blocks=[ECHO]).execute())
    firings = [(f["inputs"], f["outputs"]) for f in journal.all_firings(run_id)]
    stored = journal.result(run_id).outputs
    journal.db.close()
    assert resumed.outputs == stored == {"out": [[[value]]]}
    assert firings == [
        ({"a": [value]}, [["out", [[value]]]]),
        ({"a": [[value]]}, [["out", [[[value]]]]]),
    ]


async def test_a_page_is_stored_once_however_often_it_is_passed_on(shop):
    nodes = {
        "rows": each([1, 2, 3]),
        "write": node("write_page", a="rows.item"),
        "buy": node("buy", a="write.out"),
        "again": node("echo", a="buy.out"),
    }
    built = shop.graph(nodes, {"one": "buy.out", "other": "again.out"}, ECHO, WRITE_PAGE)
    result = await shop.run(built)
    assert result.outputs["one"] == [page(1), page(2), page(3)]
    tables = shop.journal.db.read("SELECT name FROM sqlite_master WHERE type = 'table'")
    stored = b"".join(v for (table,) in tables for v in unpacked_values(shop.journal, table))
    assert [stored.count(page(number).encode()) for number in (1, 2, 3)] == [1, 1, 1]


@pytest.mark.parametrize("name", ["out.jsonl", "out.json", "out.csv"])
async def test_a_batch_its_resume_and_its_file_take_less_memory_than_its_results(journal, name):
    rows = [{"number": number} for number in range(1000)]
    tracemalloc.start()
    try:
        await journal.new_run(pages_graph(), each=rows, capacity=8).execute()
        result = await journal.resume(blocks=[WRITE_PAGE]).execute()
        write_results(name, result, journal.request(blocks=[WRITE_PAGE]).batch)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(rows) * PAGE_CHARACTERS / 2
    written = Path(name).read_text(encoding="utf-8")
    assert written.index(page(0)) < written.index(page(500)) < written.index(page(999))


async def test_the_rows_of_a_large_result_are_a_sequence_until_its_run_is_pruned(journal):
    rows = [{"number": number} for number in range(250)]
    rows[7] = {"number": "seven"}
    result = await journal.new_run(pages_graph(), each=rows).execute()
    assert (result.status, len(result.rows)) == ("partial", 250)
    assert result.rows[-1].outputs == {"page": page(249)}
    assert [row.status for row in result.rows[6:9]] == ["ok", "failed", "ok"]
    exported = [line for line in journal.export() if line["kind"] == "row"]
    assert [line["outputs"] for line in exported[8:10]] == [{"page": page(8)}, {"page": page(9)}]
    assert json.loads(json.dumps(result.to_dict()))["rows"][7]["errors"][0]["row"] == [7]
    journal.prune([result.run_id])
    with pytest.raises(UsageError, match="has been pruned"):
        result.rows[0]


async def test_a_long_list_that_every_row_gets_is_not_validated_or_stored_for_each(journal):
    validated = []

    class Known(Block):
        name = "known"

        class Input(Schema):
            word: str
            among: list[Annotated[str, AfterValidator(lambda word: validated.append(word) or word)]]

        class Output(Schema):
            known: bool

        async def run(self, inputs, ctx):
            yield "known", inputs.word in inputs.among

    words = [f"word {number}." for number in range(2000)]
    nodes = {"known": node("known", word="inputs.word", among="inputs.words")}
    built = graph(nodes, {"known": "known.known"}, Known, inputs={"word": {}, "words": {}})
    rows = [{"word": "word 1."}, {"word": "other"}] * 25
    result = await journal.new_run(built, {"words": words}, each=rows).execute()
    assert [row.outputs["known"] for row in result.rows] == [True, False] * 25
    assert validated == words * 2  # by the check before the run, and for all its rows
    stored = b"".join(unpacked_values(journal, "texts") + unpacked_values(journal, "firings"))
    assert stored.count(b"word 1999.") == 1
    assert all(firing["inputs"]["among"] == words for firing in journal.all_firings(result.run_id))
