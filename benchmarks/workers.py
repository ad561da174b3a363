"""Throughput with 1, 2 and 4 workers, on a PostgreSQL of its own: python -m benchmarks.workers

Each row is one search with a 42 KB reply. The time runs from submitting to holding the result.
With --memory, on Linux: the peak memory of the submitter and of one worker, on batches whose rows
are each a search for ten pages of 10 KB, from the shell to a JSON Lines file.
"""

import argparse
import asyncio
import json
import re
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.provider import provider
from block_runtime import Graph
from block_runtime.journal import open_journal
from tests.cluster.fleet import COMMAND, Fleet
from tests.cluster.postgres import Postgres

GOAL = 3.2
SEARCH = Graph.from_dict(
    {
        "version": 1,
        "inputs": {"query": {"type": "string"}},
        "nodes": {"find": {"block": "exa.search", "link": {"query": "inputs.query"}}},
        "outputs": {"urls": "find.result.url"},
    }
)
PAGES = Graph.from_dict(
    {
        "version": 1,
        "inputs": {"query": {"type": "string"}},
        "nodes": {
            "find": {
                "block": "exa.search",
                "set": {"contents": {"text": True}},
                "link": {"query": "inputs.query"},
            }
        },
        "outputs": {"pages": "find.results"},
    }
)


def variables(base_url: str) -> dict[str, str]:
    return {"EXA_API_KEY": "benchmark", "EXA_BASE_URL": base_url, "EXA_QPS": "100000"}


def peak_megabytes(process: subprocess.Popen) -> float:
    """So far. It is 0 once the process has ended."""
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def submitter_megabytes(fleet: Fleet, rows: int) -> float:
    folder, peak = fleet.folder, 0.0
    (folder / "graph.yaml").write_text(PAGES.to_yaml())
    (folder / "in.csv").write_text("\n".join(["query", *(f"{rows} {n}" for n in range(rows))]))
    files = ["graph.yaml", "--each", "in.csv", "--out", "out.jsonl"]
    command = [*COMMAND, "run", *files, "--budget", str(rows), "--database", fleet.url]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as submitter:
        while submitter.poll() is None:
            peak = max(peak, peak_megabytes(submitter))
            time.sleep(0.01)
    with (folder / "out.jsonl").open(encoding="utf-8") as lines:
        pages = sum(len(p["text"]) == 10_000 for line in lines for p in json.loads(line)["pages"])
    assert (submitter.returncode, pages) == (0, 10 * rows)
    return peak


def print_memory(batches: list[int]) -> None:
    print("| rows | submitter, MB | worker, MB |")
    print("|---|---|---|")
    with provider() as address, Postgres() as server:
        for rows in batches:
            with TemporaryDirectory() as folder, Fleet(server.create(), Path(folder)) as fleet:
                fleet.use(variables(f"{address}/real"))
                fleet.resize(1)
                submitter = submitter_megabytes(fleet, rows)
                worker = peak_megabytes(fleet.workers[0])
            print(f"| {rows:,} | {submitter:.0f} | {worker:.0f} |", flush=True)


def calls_a_second(journal, rows: int) -> float:
    run = journal.new_run(SEARCH, each=[{"query": f"topic {n}"} for n in range(rows)], budget=rows)
    start = time.perf_counter()
    result = asyncio.run(run.execute())
    seconds = time.perf_counter() - start
    assert result.status == "ok" and len(result.outputs["urls"]) == 10 * rows, result.errors[:1]
    return rows / seconds


def print_throughput(asked: argparse.Namespace) -> None:
    print(f"{asked.rows:,} searches of {asked.latency} ms, {asked.in_flight} in flight a worker\n")
    print("| workers | calls a second | of the possible rate | against one worker |")
    print("|---|---|---|---|")
    with (
        provider() as address,
        Postgres() as server,
        TemporaryDirectory() as folder,
        Fleet(server.create(), Path(folder), "--capacity", str(asked.in_flight)) as fleet,
    ):
        fleet.use(variables(f"{address}/{asked.latency}"))
        journal, rates = open_journal(fleet.url), {}
        for workers in (1, 2, 4):
            fleet.resize(workers)
            calls_a_second(journal, asked.in_flight * workers)  # each worker loads the block
            rate = rates[workers] = calls_a_second(journal, asked.rows)
            share = rate * asked.latency / 1000 / (workers * asked.in_flight)
            print(f"| {workers} | {rate:.1f} | {share:.0%} | {rate / rates[1]:.2f}× |", flush=True)
    print(f"\nThe goal of {GOAL}× at four is {'met' if rates[4] / rates[1] >= GOAL else 'missed'}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1024)
    parser.add_argument("--latency", type=int, default=1000, help="of the provider, in ms")
    parser.add_argument("--in-flight", type=int, default=16, help="calls on each worker")
    parser.add_argument("--memory", type=int, nargs="+", metavar="ROWS", help="of each batch")
    asked = parser.parse_args()
    if asked.memory:
        print_memory(asked.memory)
    else:
        print_throughput(asked)


if __name__ == "__main__":
    main()
