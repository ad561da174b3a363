"""The same work through each interface, with journal and cache on. WORDS picks rows by title.

A figure is the seconds of one checked run, with the graph's file read and checked. The shell's
include its start. The servers are already up, and the MCP server has read its graphs.
"""

import asyncio
import base64
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import httpx

from benchmarks.cases import Case, chain, fan_out, flat, pages, sheet
from benchmarks.provider import provider
from benchmarks.shell import COMMAND
from block_runtime import Cache, Graph, Journal, run, run_sync
from block_runtime.graph.files import to_yaml
from block_runtime.tables import read_batch, render_results, write_results

RUNS = 10_000
CASES = [
    *(chain(size) for size in (1, 100, 5000)),
    *(fan_out(*widths) for widths in ([100], [10_000], [10, 10, 10, 10])),
    pages(),
    *(sheet(*kind) for kind in ((100, "csv"), (100_000, "csv"), (10_000, "xlsx"))),
]


def python(case: Case, file: str) -> Any:
    graph, stores = Graph.load(file), {"journal": Journal(), "cache": Cache()}
    if not case.sheet:
        return run_sync(graph, {"x": case.x}, **stores).outputs["y"]
    batch = read_batch(f"in.{case.sheet}", graph.inputs)
    write_results(f"out.{case.sheet}", run_sync(graph, each=batch.inputs, **stores), batch)


def command(*arguments: str) -> Any:
    done = subprocess.run([COMMAND, *arguments], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout or "null")


def shell(case: Case, file: str) -> Any:
    if case.sheet:
        return command(
            "run", file, "-q", "--each", f"in.{case.sheet}", "--out", f"out.{case.sheet}"
        )
    x = case.x if isinstance(case.x, str) else json.dumps(case.x, separators=(",", ":"))
    return command("run", file, "-q", "--json", "-i", f"x={x}")["outputs"]["y"]


def finish(api: httpx.Client, path: str, body: Any) -> str:
    place = f"/runs/{api.post(path, json=body).raise_for_status().json()['run_id']}"
    api.get(f"{place}/events")
    return place


def http(api: httpx.Client, case: Case, file: str) -> Any:
    if not case.sheet:
        place = finish(api, "/runs", {"path": file, "inputs": {"x": case.x}})
        return api.get(f"{place}/result").json()["outputs"]["y"]
    content = base64.b64encode(Path(name := f"in.{case.sheet}").read_bytes()).decode()
    place = finish(api, "/runs", {"path": file, "sheet": {"name": name, "content": content}})
    Path(f"out.{case.sheet}").write_bytes(api.get(f"{place}/download?format={case.sheet}").content)


def ask(server: subprocess.Popen[str], method: str, **params: Any) -> Any:
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    print(json.dumps(message), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())["result"]


def mcp(server: subprocess.Popen[str], case: Case, file: str) -> Any:
    reply = ask(server, "tools/call", name=Path(file).stem, arguments={"x": case.x})
    return json.loads(reply["content"][0]["text"])["outputs"]["y"]


@contextmanager
def serving(*arguments: str) -> Iterator[subprocess.Popen[str]]:
    pipe = subprocess.PIPE
    with subprocess.Popen([COMMAND, *arguments], stdin=pipe, stdout=pipe, text=True) as server:
        try:
            yield server
        finally:
            server.terminate()


def cpu_time(*servers: subprocess.Popen[str]) -> float:
    stats = [Path(f"/proc/{s.pid}/stat").read_text().rpartition(")")[2].split() for s in servers]
    ticks = sum(int(stat[11]) + int(stat[12]) for stat in stats)
    return sum(os.times()[:4]) + ticks / os.sysconf("SC_CLK_TCK")


def timed(clock: Callable[[], float], work: Callable[[], Any]) -> tuple[Any, str]:
    start = clock()
    return work(), f"{clock() - start:.2f}"


def cell(clock: Callable[[], float], interface: Callable[..., Any], case: Case, file: str) -> str:
    Cache()._db.execute("DELETE FROM replies")  # what the last interface fetched
    y, seconds = timed(clock, partial(interface, case, file))
    if case.sheet:
        out = Path(f"out.{case.sheet}")
        y = [row["y"] for row in read_batch(out, {"y": {"type": "string"}}).inputs]
        out.unlink()
    assert sorted(flat(y)) == sorted(case.expected()), (case.title, interface, str(y)[:500])
    return seconds


def history(clock: Callable[[], float], api: httpx.Client) -> Iterator[list[str]]:
    """Work on a full journal. The MCP server keeps none."""
    case, graph, journal = CASES[0], Graph.load("case0.yaml"), Journal()

    async def fill() -> list[str]:
        return [(await run(graph, {"x": str(n)}, journal=journal)).run_id for n in range(RUNS)]

    oldest = asyncio.run(fill())[0]
    works = {
        ("list", 50): [
            lambda: len(Journal().runs(50)),
            lambda: len(command("runs", "-n", "50", "--json")),
            lambda: len(api.get("/runs").json()),
        ],
        ("resume the first", "0"): [
            lambda: asyncio.run(Journal().resume(oldest).execute()).outputs["y"],
            lambda: command("resume", oldest, "-q", "--json")["outputs"]["y"],
            lambda: api.get(finish(api, f"/runs/{oldest}/resume", {}) + "/result").json()[
                "outputs"
            ]["y"],
        ],
        ("a new one", case.x): [
            partial(way, case, "case0.yaml") for way in (python, shell, partial(http, api))
        ],
    }
    for (title, expected), ways in works.items():
        given, seconds = zip(*(timed(clock, way) for way in ways), strict=True)
        assert set(given) == {expected}, (title, given)
        yield [f"Journal of {RUNS:,} runs: {title}", *seconds, "", ""]


def table(words: str, cpu: bool) -> Iterator[list[str]]:
    chosen = {f"case{n}": case for n, case in enumerate(CASES) if words in case.title.lower()}
    for name, case in {"case0": CASES[0], **chosen}.items():
        Path(f"{name}.yaml").write_text(to_yaml(case.graph))
        Path(f"{name}.json").write_text(json.dumps(case.agent))
    offered = [f"--graph={name}.yaml" for name in chosen]
    with ExitStack() as stack:
        ui = stack.enter_context(serving("ui", "--no-open", "--port", "0"))
        tools = stack.enter_context(serving("mcp", "--max-characters", "200000", *offered))
        client = {"name": "benchmark", "version": "1"}
        ask(tools, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        address, _, token = ui.stdout.readline().strip().partition("/?token=")
        api = httpx.Client(base_url=f"{address}/api", timeout=600, trust_env=False)
        stack.enter_context(api).headers["authorization"] = f"Bearer {token}"
        api.get("/session")
        clock = partial(cpu_time, ui, tools) if cpu else time.perf_counter
        yield ["work, in seconds", "Python", "shell", "HTTP", "MCP", "AutoGPT agent, in Python"]
        yield ["---"] * 6
        for name, case in chosen.items():
            if case.sheet:
                Path(f"in.{case.sheet}").write_bytes(render_results(case.sheet, {"x": case.x}))
            ways = [python, shell, partial(http, api), None if case.sheet else partial(mcp, tools)]
            cells = [cell(clock, way, case, f"{name}.yaml") if way else "" for way in ways]
            yield [case.title, *cells, cell(clock, python, case, f"{name}.json")]
        if words in "journal":
            yield from history(clock, api)


@click.command(help=__doc__)
@click.argument("words", default="")
@click.option("--cpu", is_flag=True, help="Count CPU seconds, for a busy Linux machine.")
def main(words: str, cpu: bool) -> None:
    with provider() as url, TemporaryDirectory() as folder, chdir(folder):
        os.environ |= {
            "EXA_BLOCKS_HOME": folder,
            "EXA_API_KEY": "benchmark",
            "EXA_BASE_URL": f"{url}/large",
            "PYTHONDONTWRITEBYTECODE": "",
        }
        for cells in table(words.lower(), cpu):
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
