"""Files that users hold must work in every later release. Never edit those in version_1/."""

import shutil
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from block_runtime import Credentials, Graph, Journal, run
from block_runtime.calls.tape import Tape
from block_runtime.home import home
from exa_blocks.exa.provider import EXA
from tests.journal.conftest import BLOCKS

KEPT = Path(__file__).with_name("version_1")


@pytest.fixture
def journal(tmp_path):
    """A batch: fig is done, pear was not bought, plum was posted, and kiwi may have been."""
    with closing(sqlite3.connect(tmp_path / "old.db")) as db:
        db.executescript((KEPT / "journal.sql").read_text("utf-8"))
    journal = Journal(tmp_path / "old.db")
    yield journal
    journal.db.close()


def test_a_journal_opens(journal):
    [summary] = journal.runs()
    assert (summary.name, summary.status, summary.rows) == ("shopping", "partial", 3)
    assert journal.result().outputs == {"out": ["fig"]}
    assert [row[0] for row in journal.request().batch.rows] == ["007", "008", "009"]
    assert journal.spending("block") == {"buy": Decimal("0.03")}
    assert journal.firings(node="buy", row=[0, 0])[0]["outputs"] == [["out", "fig"]]


async def test_a_journal_resumes_and_buys_or_sends_nothing_twice(shop):
    result = await shop.resume()
    assert result.outputs == {"out": ["fig", "pear", "plum"]}
    assert [(error.code, error.row) for error in result.errors] == [("maybe_sent", [2, 0])]
    assert (shop.bought, shop.posted) == ({"pear": 1, "coin": 1}, {"pear": 1})
    assert result.cost.usd == Decimal("0.05")


async def test_a_journal_keeps_its_seen_items(shop):
    result = await shop.run(shop.journal.request(blocks=BLOCKS).graph, {"items": ["fig", "pear"]})
    assert result.outputs == {"out": ["pear"]}


async def test_a_graph_replays_its_recording():
    graph = Graph.load(KEPT / "graph.yaml")
    result = await run(graph, {"topic": "tides"}, tape=Tape(KEPT / "recording.json"))
    assert (result.status, graph.budget) == ("ok", Decimal("0.5"))
    assert result.outputs["pages"] == [{"title": "t0", "text": "hi"}, {"title": "t1", "text": "hi"}]


def test_stored_keys_are_read():
    shutil.copy(KEPT / "keys.json", home())
    keys = Credentials().key(EXA), Credentials().key(EXA, "work")
    assert keys == ("not-a-real-key", "nor-is-this-one")
