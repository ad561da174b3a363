"""Writes dump.sql and runs.json with release 0.1.0 (commit 6668358), its worker and its sandbox.

Run it with that release's Python, from the root of its checkout: PYTHONPATH=. python THIS_FILE
"""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from block_runtime import Credentials, Graph, run_sync
from block_runtime.journal import open_journal
from exa_blocks.sandbox import Fault, Page, Sandbox
from tests.cluster.batches import FIRMS
from tests.cluster.fleet import Fleet, until
from tests.cluster.postgres import Postgres, programs

HERE = Path(__file__).parent
PORT = 28471
"""The sandbox's. It stands in a stored graph, so the test serves on it too."""
PAGES = [
    Page(f"https://example.org/{n}", f"Firm{n}", f"Firm{n} makes widgets in region{n % 5}.")
    for n in range(200)
]
FIND = {"mode": "deep", "sources": ["exa", "tavily"], "num": 1, "expand": False, "deadline": 600}
HOOK = {"url": f"http://127.0.0.1:{PORT}/answer", "headers": {"x-api-key": "k"}}
LEADS = Graph.from_dict(
    {
        "version": 1,
        "name": "leads",
        "inputs": {"firm": {"type": "string"}},
        "nodes": {
            "find": {"block": "research.search", "set": FIND, "link": {"query": "inputs.firm"}},
            "hook": {"block": "http.request", "set": HOOK, "link": {"body.query": "inputs.firm"}},
        },
        "outputs": {"url": "find.result.url", "posted": "hook.status"},
    }
)


class Unmarked(Sandbox):
    """Its replies do not say that they come from a sandbox, so the runs are stored as live."""

    def _app(self):
        async def unmark(request, response):
            response.headers.pop("X-Sandbox", None)

        app = super()._app()
        app.on_response_prepare.append(unmark)
        return app


def firms(first, end):
    return [{"firm": f"firm{n}"} for n in range(first, end)]


def stall_leads(box, first):
    """The second row waits for its hook. The third has Exa's reply, and waits for Tavily's."""
    box.inject(Fault("stall", "/answer", f"firm{first + 1}"))
    box.inject(Fault("stall", "/tavily/*", f"firm{first + 2}"))


def wait_for_stalls(box, count):
    until(lambda: sum(entry.fault == "stall" for entry in box.log) == count, 20)
    time.sleep(2)


def submit(journal, graph, rows):
    run = journal.new_run(graph, each=rows)
    asyncio.run(run.submit())
    return run.id


def make_runs(fleet, box):
    journal, variables = open_journal(fleet.url), box.variables | {"EXA_BLOCKS_ALLOW_PRIVATE": "1"}
    fleet.use(variables)
    fleet.resize(1)
    finished = asyncio.run(journal.new_run(FIRMS, each=firms(10, 14)).execute())
    capped = asyncio.run(journal.new_run(FIRMS, each=firms(20, 26), budget="0.025").execute())

    stall_leads(box, 30)
    command = [sys.executable, __file__, fleet.url, json.dumps(variables)]
    with subprocess.Popen(command) as process:
        try:
            wait_for_stalls(box, 2)
        finally:
            process.kill()
    killed_in_process = journal.find().run_id

    stall_leads(box, 40)
    killed_on_worker = submit(journal, LEADS, firms(40, 43))
    wait_for_stalls(box, 4)

    # Two of the worker's four places are taken. Of four shards, the first ends and the last waits.
    box.inject(Fault(400, match="firm51"))
    box.inject(*(Fault("stall", "/contents", f"org/{n}") for n in (53, 54)))
    queued = submit(journal, FIRMS, firms(50, 58))
    wait_for_stalls(box, 6)
    fleet.resize(0)
    return {
        "port": PORT,
        "finished": finished.to_dict(),
        "capped": capped.to_dict(),
        "killed_in_process": killed_in_process,
        "killed_on_worker": killed_on_worker,
        "queued": queued,
        "answered": [[e.path, e.json] for e in box.log if e.fault != "stall"],
    }


def dump(url):
    """Our schema whole, and of DBOS's only the rows, without this machine's name."""
    command = [programs() / "pg_dump", url, "--no-owner", "--no-privileges"]
    queue = ["workflow_status", "workflow_input", "queues", "application_versions"]
    parts = [
        ["--schema=exa_blocks", "--inserts"],
        ["--data-only", "--column-inserts", *(f"--table=dbos.{table}" for table in queue)],
    ]
    sql = "".join(
        subprocess.check_output([*command, *part, "--rows-per-insert=1000"], encoding="utf-8")
        for part in parts
    )
    sql = sql.replace(f"'{socket.gethostname()}-", "'old-")
    return re.sub(r"^(--.*|\\.*|)\n", "", sql, flags=re.MULTILINE)


def main():
    with (
        Unmarked(PAGES, port=PORT) as box,
        Postgres() as server,
        TemporaryDirectory() as folder,
        Fleet(server.create(), Path(folder)) as fleet,
    ):
        runs = make_runs(fleet, box)
        lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in runs.items())
        (HERE / "runs.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
        (HERE / "dump.sql").write_text(dump(fleet.url), "utf-8")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        keys = Credentials(variables=json.loads(sys.argv[2]))
        run_sync(LEADS, each=firms(30, 33), journal=open_journal(sys.argv[1]), credentials=keys)
