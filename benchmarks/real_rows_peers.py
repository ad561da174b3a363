"""The job of `real_rows` in LangGraph, and as a bare script: from in.csv to out.jsonl."""

import asyncio
import csv
import json
import operator
import os
import sys
from pathlib import Path
from typing import Annotated, Any, TypedDict

IN_FLIGHT = 128


class Batch(TypedDict):
    queries: list[str]
    rows: Annotated[list[dict[str, Any]], operator.add]


async def langgraph(queries: list[str]) -> None:
    """Map-reduce with `Send`, checkpointed in SQLite, as LangGraph's docs write it."""
    from exa_py import AsyncExa
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph import END, START, StateGraph
    from langgraph.types import Send

    exa = AsyncExa(os.environ["EXA_API_KEY"], os.environ["EXA_BASE_URL"])

    async def search(state: dict[str, str]) -> dict[str, Any]:
        found = await exa.search(state["query"], contents={"text": True})
        return {"rows": [{"query": state["query"], "pages": list(map(vars, found.results))}]}

    def spread(state: Batch) -> list[Send]:
        return [Send("search", {"query": query}) for query in state["queries"]]

    graph = StateGraph(Batch).add_node("search", search).add_edge("search", END)
    graph.add_conditional_edges(START, spread, ["search"])
    async with AsyncSqliteSaver.from_conn_string("journal.db") as saver:
        config = {"configurable": {"thread_id": "1"}, "max_concurrency": IN_FLIGHT}
        state = await graph.compile(saver).ainvoke({"queries": queries}, config)
    with Path("out.jsonl").open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(row) + "\n" for row in state["rows"])


async def bare(queries: list[str]) -> None:
    """No validation, retry, cap, cache or journal, and rows in the order in which they end."""
    import aiohttp

    url, waiting = f"{os.environ['EXA_BASE_URL']}/search", iter(queries)

    async def work() -> None:
        for query in waiting:
            async with session.post(
                url, json={"query": query, "contents": {"text": True}}
            ) as reply:
                row = {"query": query, "pages": (await reply.json())["results"]}
            out.write(json.dumps(row) + "\n")

    with Path("out.jsonl").open("w", encoding="utf-8") as out:
        async with aiohttp.ClientSession() as session:
            await asyncio.gather(*(work() for _ in range(IN_FLIGHT)))


if __name__ == "__main__":
    with Path("in.csv").open(encoding="utf-8") as file:
        asked = [row["query"] for row in csv.DictReader(file)]
    asyncio.run({"langgraph": langgraph, "bare": bare}[sys.argv[1]](asked))
