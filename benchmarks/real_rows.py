"""Rows as users have them: each a search for ten pages of 10 KB, from the shell to a file."""

import json
import statistics
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from benchmarks.calls import KEY
from benchmarks.measure import Row
from benchmarks.process import COMMAND, Usage, usage
from benchmarks.provider import provider, real_replies

GRAPH = """\
version: 1
inputs:
  query: {type: string}
nodes:
  find:
    block: exa.search
    set: {contents: {text: true}}
    link: {query: inputs.query}
outputs:
  pages: find.results
"""
OURS = [COMMAND, "run", "graph.yaml", "--each", "in.csv"]
PEERS = Path(__file__).with_name("real_rows_peers.py")
MAX_MEGABYTES = 300


@contextmanager
def _folder(rows: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph.yaml").write_text(GRAPH)
        Path(folder, "in.csv").write_text("\n".join(["query", *(f"q{n}" for n in range(rows))]))
        yield folder


def _variables(url: str) -> dict[str, str]:
    return {"EXA_API_KEY": KEY, "EXA_BASE_URL": f"{url}/real", "EXA_QPS": "1000000"}


def _check_lines(folder: str, rows: int) -> None:
    with Path(folder, "out.jsonl").open(encoding="utf-8") as lines:
        pages = sum(len(p["text"]) == 10_000 for line in lines for p in json.loads(line)["pages"])
    assert pages == 10 * rows


def _journal_share(folder: str, rows: int) -> float:
    """The journal's size, as a multiple of that of the replies."""
    replies = sum(len(reply) for reply, _ in zip(real_replies(), range(rows), strict=False))
    return sum(file.stat().st_size for file in Path(folder).glob("journal.db*")) / replies


async def real_rows() -> AsyncIterator[Row]:
    rows = 2000
    programs = {
        "ours": [*OURS, "--budget", "20", "--out", "out.jsonl"],
        "LangGraph on SQLite": [sys.executable, PEERS, "langgraph"],
        "a bare script": [sys.executable, PEERS, "bare"],
    }
    taken: dict[str, list[Usage]] = {name: [] for name in programs}
    shares = {}
    with provider() as url:
        for name in [*programs] * 3:
            with _folder(rows) as folder:
                taken[name].append(usage(folder, *programs[name], variables=_variables(url)))
                _check_lines(folder, rows)
                shares[name] = _journal_share(folder, rows)
    cpu = {
        n: statistics.median(u.cpu_seconds for u in runs) / rows * 1e3 for n, runs in taken.items()
    }
    peak = {name: max(used.megabytes for used in runs) for name, runs in taken.items()}
    work, peer, bare = f"{rows:,} real rows", "LangGraph on SQLite", "a bare script"
    yield Row(f"{work}, CPU a row", "ms", cpu["ours"], peer, cpu[peer], 2.5)
    yield Row(f"{work}, CPU a row", "ms", cpu["ours"], bare, cpu[bare], 0, is_limit=True)
    yield Row(f"{work}, memory", "MB", peak["ours"], peer, peak[peer], 0)
    yield Row(f"{work}, memory", "MB", peak["ours"], bare, peak[bare], 0, is_limit=True)
    work = f"{work}, the journal's size"
    yield Row(work, "of the replies", shares["ours"], peer, shares[peer], 0)
    yield Row(work, "of the replies", shares["ours"], "limit", 0.5, 1, is_limit=True)


async def many_real_rows() -> AsyncIterator[Row]:
    """One run that stops at its cap, its resume, and its results in each form."""
    rows, peaks = 20_000, {}
    steps = {
        "until the cap stops it": ([*OURS, "--budget", "100", "--out", "out.jsonl"], 3),
        "resumed, to JSON Lines": ([COMMAND, "resume", "--budget", "140", "--out", "out.jsonl"], 0),
        "exported to xlsx": ([COMMAND, "runs", "export", "--out", "out.xlsx"], 0),
        "printed with --json": ([COMMAND, "runs", "show", "--json"], 0),
    }
    with provider() as url, _folder(rows) as folder:
        for name, (command, code) in steps.items():
            peaks[name] = usage(folder, *command, variables=_variables(url), exit_codes=[code])
        _check_lines(folder, rows)
        assert _last_line(Path(folder, "out.xlsx")) == 10 * rows + 1
    for name, used in peaks.items():
        work = f"{rows:,} real rows, {name} ({used.seconds:.0f} s)"
        yield Row(work, "MB", used.megabytes, "limit", MAX_MEGABYTES, 1, is_limit=True)


def _last_line(workbook: Path) -> int:
    with ZipFile(workbook) as archive, archive.open("xl/worksheets/sheet1.xml") as sheet:
        end = b""
        while part := sheet.read(1 << 24):
            end = end[-(1 << 20) :] + part
    return int(end.rpartition(b'<row r="')[2].partition(b'"')[0])
