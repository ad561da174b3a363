"""Wrote runs.sql, cache.sql, runs.json and lead-generation.json, with release 0.1.0.

    python -m tests.journal.version_1.make_runs PYTHON_OF_THAT_RELEASE

runs.json holds what that release then printed and exported, and what it sent to resume each run.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.interfaces.builder_process import Builder
from tests.interfaces.stand_in import StandIn, until

PORT = 28613
"""The hook's address is part of a firing's digest, and the base URL part of a cache key."""
SECRET = "hunter2-0123456789"
NOTES = {"tides.md": "# Tides\nTides turn twice a day.", "neap.md": "# Neap\nNeap tides are low."}
FORMATS = ("csv", "jsonl", "json", "md")
HOOK = f"http://127.0.0.1:{PORT}/hook"
KEPT = Path(__file__).parent.absolute()

FROM_PYTHON = """
import json, sys
from block_runtime import Graph, Journal, run_sync
graph, inputs, each = json.loads(sys.argv[1])
options = {} if each is None else {"each": each}
print(run_sync(Graph.from_dict(graph), inputs, journal=Journal(), **options).run_id)
"""


def node(block, values=None, **links):
    links = {pin.replace("__", "."): source for pin, source in links.items()}
    return {"block": block, "set": values or {}, "link": links}


def graph(name, nodes, outputs, **inputs):
    inputs = {"word": {"type": "string"}} | inputs
    return {"version": 1, "name": name, "inputs": inputs, "nodes": nodes, "outputs": outputs}


def post(say):
    return node("http.request", {"url": HOOK}, body__say=say)


FIND = node("exa.search", {"number_of_results": 2}, query="inputs.word")
READ = node("exa.contents", urls="find.result.url")
PAGES = graph(
    "pages",
    {"find": FIND, "read": READ},
    {"first": "find.results.0.title", "all": "find.results", "texts": "read.result.text"},
)
POSTS = graph("posts", {"find": FIND, "post": post("find.result.title")}, {"sent": "post.sent"})
MONITOR = graph(
    "monitor",
    {
        "find": node("exa.search", query="inputs.word", number_of_results="inputs.count"),
        "new": node("flow.only_new", item="find.result"),
    },
    {"new": "new.item.title"},
    count={"type": "integer"},
)


class Release:
    """Each of the methods that `make_runs` calls gives the id of the run that it made."""

    def __init__(self, python, provider):
        self.python, self.provider = python, provider
        self.command = [python, "-c", "from exa_blocks.cli import main; main()"]

    def shell(self, *arguments):
        done = subprocess.run([*self.command, *arguments], capture_output=True, text=True)
        assert done.returncode in (0, 1, 3) and "Traceback" not in done.stderr, done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.shell(*arguments, "--json"))

    def run(self, built, *arguments):
        Path("graph.json").write_text(json.dumps(built))
        return self.json("run", "graph.json", *arguments)["run_id"]

    def from_python(self, built, inputs, each=None):
        command = [self.python, "-c", FROM_PYTHON, json.dumps([built, inputs, each])]
        allowed = os.environ | {"EXA_BLOCKS_ALLOW_PRIVATE": "1"}
        return subprocess.check_output(command, text=True, env=allowed).strip()

    def killed_at(self, held, built, *arguments):
        self.provider.holding = held
        Path("graph.json").write_text(json.dumps(built))
        process = subprocess.Popen([*self.command, "run", "graph.json", *arguments])
        until(lambda: all(map(self.provider.count, held)))
        time.sleep(1)
        process.kill()
        process.wait()
        return self.json("runs")[0]["run_id"]

    def capped(self):
        Path("companies.csv").write_text("Id,Company\n007,fig\n008,pear\n009,plum\n")
        Path("leads.csv").write_text("last week's\n")
        flags = ["--each", "companies.csv", "--out", "leads.csv", "--budget", "0.03", "--no-cache"]
        return self.json("run", "lead-generation", *flags)["run_id"]

    def killed(self):
        ask = {"queries": ["early", "late"], "sources": ["exa"], "num": 1, "expand": False}
        nodes = POSTS["nodes"] | {"ask": node("research.search", ask, query="inputs.word")}
        built = graph("killed", nodes, {"sent": "post.sent", "urls": "ask.result.url"})
        flags = ["-i", "word=kiwi", "--no-cache", "--allow-private"]
        return self.killed_at(["/search late", "/hook kiwi 1"], built, *flags)

    def agent(self):
        ask = node("exa.agent.run", {"effort": "low"}, query="inputs.word")
        built = graph("agent", {"ask": ask}, {"text": "ask.text"})
        return self.killed_at(["GET /agent/runs/"], built, "-i", "word=tides")

    def monitor(self):
        return self.run(MONITOR, "-i", "word=tides", "-i", "count=2", "--no-cache")

    def sandbox_monitor(self):
        flags = ["-i", "word=tides", "-i", "count=1", "--sandbox", "--docs", "notes", "--no-cache"]
        return self.run(MONITOR, *flags)

    def sandbox(self):
        flags = [
            "-i",
            "word=tides",
            "--sandbox",
            "--docs",
            "notes",
            "--no-cache",
            "--budget",
            "0.008",
        ]
        return self.run(PAGES, *flags)

    def served(self):
        self.provider.headers = {"X-Sandbox": "served"}
        self.provider.refusing = {"lime.example/1": 500}
        run_id = self.run(PAGES, "-i", "word=lime", "--no-cache")
        self.provider.headers = {}
        return run_id

    def private(self):
        self.provider.refusing = {"/hook date 1": 403}
        return self.run(POSTS, "-i", "word=date", "--no-cache", "--allow-private")

    def optional(self):
        self.provider.refusing = {"/contents": 500, "/search sloe": 500}
        nodes = {
            "find": FIND | {"optional": True},
            "text": node(
                "flow.first", {"values.otherwise": "blank"}, values__it="find.results.0.title"
            ),
            "post": post("text.value"),
            "read": node("exa.contents", {"urls": ["https://sloe.example/0"]}),
        }
        built = graph("optional", nodes, {"said": "text.value", "page": "read.results.0.text"})
        return self.run(built, "-i", "word=sloe", "--no-cache", "--allow-private")

    def secret(self):
        self.provider.refusing = {"/search": 500}
        nodes = {"find": FIND, "post": post("inputs.token")}
        outputs = {"sent": "post.sent", "first": "find.results.0.title"}
        built = graph("secret", nodes, outputs, token={"type": "string", "secret": True})
        flags = ["-i", "word=yuzu", "--no-cache", "--allow-private"]
        return self.run(built, "-i", f"token={SECRET}", *flags)

    def large(self):
        self.provider.refusing = {"/search": 500}
        nodes = {
            "read": node("exa.contents", {"urls": ["https://long.example/0"]}),
            "post": post("read.result.text"),
            "find": FIND,
        }
        built = graph("large", nodes, {"sent": "post.sent", "first": "find.results.0.title"})
        return self.from_python(built, {"word": "nut"})

    def python_batch(self):
        self.provider.refusing = {"/search bean": 500, "corn.example/1": 500}
        rows = [{"word": "bean"}, {"word": "corn"}, {"word": "kale"}, {"word": 7}]
        return self.from_python(PAGES, {}, rows)

    def pruned(self):
        run_id = self.run(MONITOR, "-i", "word=gone", "-i", "count=1", "--no-cache")
        self.shell("runs", "prune", run_id)
        return run_id

    def cached(self):
        return self.run(
            graph("cached", {"find": FIND}, {"t": "find.result.title"}), "-i", "word=oat"
        )

    def in_builder(self):
        sheet = "word\nash\nelm\noak\n"
        with Builder(self.command, "--no-cache") as builder:
            first = builder.start(PAGES, sheet, until="find")
            builder.result(first)
            self.provider.holding = ["oak.example"]
            pinned = builder.start(PAGES, sheet, pins={"run_id": first, "nodes": ["find"]})
            until(lambda: self.provider.count("/contents") == 6)
            time.sleep(1)
            builder.post(f"/runs/{pinned}/cancel")
            builder.result(pinned)
        return {"until": first, "pinned": pinned}

    def make_runs(self):
        runs = {}
        names = "capped killed agent monitor sandbox_monitor sandbox served private optional"
        for name in f"{names} secret large python_batch pruned cached".split():
            runs[name] = {"id": getattr(self, name)(), "requests": sorted(self.provider.log)}
            self.provider.reset()
        return runs | {name: {"id": run_id} for name, run_id in self.in_builder().items()}

    def read_back(self, run):
        run["shown"] = self.json("runs", "show", run["id"])
        del run["shown"]["graph"]
        if run["shown"]["status"] != "interrupted":
            for ending in FORMATS:
                self.shell("runs", "export", run["id"], "--out", f"{run['id']}.{ending}")
                run[ending] = Path(f"{run['id']}.{ending}").read_text("utf-8")

    def resume(self, name, run):
        self.provider.reset()
        if name == "pinned":  # the shell of that release forgot pinned outputs
            with Builder(self.command) as builder:
                builder.post(f"/runs/{run['id']}/resume")
                result = builder.result(run["id"])
        else:
            secrets = ["-i", f"token={SECRET}"] if name == "secret" else []
            result = self.json("resume", run["id"], "--budget", "1", *secrets)
        run["resumed"] = {"result": result, "requests": sorted(self.provider.log)}


def dump(database, folder):
    """Its values are written as text where they are text, and `folder` as FOLDER."""

    def literal(value):
        if isinstance(value, bytes):
            if value[:1] in (b"[", b"{", b'"') and value[-1:] in (b"]", b"}", b'"'):
                return f"CAST({literal(value.decode())} AS BLOB)"
            return f"X'{value.hex()}'"
        if isinstance(value, str):
            return "'" + value.replace("'", "''").replace(folder, "FOLDER") + "'"
        return "NULL" if value is None else repr(value)

    with closing(sqlite3.connect(database)) as db:
        lines = ["PRAGMA journal_mode = WAL;", "BEGIN;", "PRAGMA user_version = 1;"]
        query = "SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL"
        for kind, name, sql in db.execute(query).fetchall():
            lines.append(f"{sql};")
            for row in db.execute(f"SELECT * FROM {name}") if kind == "table" else ():
                lines.append(f"INSERT INTO {name} VALUES ({', '.join(map(literal, row))});")
    return "\n".join([*lines, "COMMIT;\n"])


def write_notes():
    Path("notes").mkdir()
    for name, text in NOTES.items():
        Path("notes", name).write_text(text)


def main(python):
    with tempfile.TemporaryDirectory() as folder, StandIn(PORT) as provider:
        os.chdir(folder)
        os.environ |= provider.variables | {"EXA_BLOCKS_HOME": f"{folder}/home"}
        write_notes()
        release = Release(python, provider)
        runs = release.make_runs()
        (KEPT / "runs.sql").write_text(dump("home/journal.db", folder), "utf-8")
        (KEPT / "cache.sql").write_text(dump("home/cache.db", folder), "utf-8")
        kept = {
            "list": release.json("runs", "-n", "0"),
            "spending": release.json("runs", "spending"),
            "sandbox_spending": release.json("runs", "spending", "--sandbox"),
            "runs": runs,
        }
        for name in runs.keys() - {"pruned"}:
            release.read_back(runs[name])
        for name, run in runs.items():
            if name != "pruned" and run["shown"]["status"] != "ok":
                release.resume(name, run)
        flags = ["-i", "company=fig", "--no-cache", "--record", "recording.json"]
        kept["recorded"] = release.json("run", "lead-generation", *flags)["outputs"]
        shutil.copy("recording.json", KEPT / "lead-generation.json")
        (KEPT / "runs.json").write_text(json.dumps(kept, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
