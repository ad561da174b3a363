"""Whole processes: start-up, and the time and memory of 100,000 rows."""

import json
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.measure import Row, medians
from benchmarks.process import COMMAND, call, usage

ONE_NODE = """\
version: 1
inputs:
  number: {type: integer}
nodes:
  only: {block: flow.value, link: {value: inputs.number}}
outputs:
  number: only.value
"""
LANGGRAPH = """\
from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    number: int

graph = StateGraph(State).add_node("only", lambda state: state).add_edge(START, "only").compile()
print(graph.invoke({"number": 41}))
"""


async def start_up() -> AsyncIterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph.yaml").write_text(ONE_NODE)

        async def ours() -> None:
            printed = call(folder, COMMAND, "run", "graph.yaml", "-i", "number=41", "--json")
            assert json.loads(printed)["outputs"] == {"number": 41}

        async def theirs() -> None:
            assert b"41" in call(folder, sys.executable, "-c", LANGGRAPH)

        taken = await medians({"ours": ours, "theirs": theirs}, 11)
    yield Row(
        "A one-node graph from the shell", "s", taken["ours"], "LangGraph", taken["theirs"], 3.5
    )


async def many_rows() -> AsyncIterator[Row]:
    """A spreadsheet in and out through the command, with its journal."""
    each, peak = {}, 0.0
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph.yaml").write_text(ONE_NODE)
        command = [COMMAND, "run", "graph.yaml", "--each", "in.csv", "--out", "out.csv"]
        for count in (10_000, 100_000):
            Path(folder, "in.csv").write_text("\n".join(["number", *map(str, range(count))]))
            seconds, _, peak = usage(folder, *command)
            each[count] = seconds / count * 1e6
            assert Path(folder, "out.csv").read_text("utf-8-sig").count(",ok") == count
    work = "100,000 rows from the shell"
    yield Row(
        f"{work}, a row", "µs", each[100_000], "of 10,000", each[10_000], 1 / 1.5, is_limit=True
    )
    yield Row(f"{work}, memory", "MB", peak, "limit", 150, 1, is_limit=True)
