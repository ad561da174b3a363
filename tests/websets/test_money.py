"""The estimate, the cap and the bill of jobs, also when their replies are lost."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from decimal import Decimal

import pytest

from block_runtime import Graph, Run, run_sync
from block_runtime.journal import Journal
from exa_blocks.sandbox import Fault

COMMAND = [sys.executable, "-c", "from exa_blocks.cli import main; main()"]
RUNS = "/agent/runs"


def document(block, then=None, **inputs):
    nodes = {"job": {"block": f"exa.{block}", "set": inputs}} | ({"then": then} if then else {})
    return {"version": 1, "nodes": nodes, "outputs": {name: f"{name}.error" for name in nodes}}


def graph(block, then=None, **inputs):
    return Graph.from_dict(document(block, then, **inputs))


def without_retries(box):
    credentials = box.credentials
    credentials.variables["EXA_BLOCKS_RETRIES"] = "0"
    return credentials


def command(*words, **options):
    return subprocess.run([*COMMAND, *words], capture_output=True, text=True, **options).stdout


def test_runs_in_doubt_count_against_the_cap(box):
    box.inject(Fault("reset", RUNS, served=True))
    dear = graph("agent.run", query="wind", effort="xhigh")
    result = run_sync(dear, each=[{}] * 8, budget=2, credentials=without_retries(box))
    assert (result.cost.usd, box.bill, result.cost.unconfirmed) == (2, 2, 2)
    assert "resume the run to look for it" in result.errors[0].message


@pytest.mark.parametrize("status", [400, 402, 429, 503])
@pytest.mark.parametrize(
    "job", [graph("agent.run", query="wind"), graph("websets.create", search_query="wind")]
)
def test_a_job_that_exa_did_not_make_is_free(box, job, status):
    box.inject(Fault(status, times=1))
    journal = Journal()
    cost = run_sync(job, credentials=without_retries(box), journal=journal).cost
    assert (cost.usd, cost.estimated, cost.elsewhere, journal.find().usd) == (0, False, {}, 0)


def test_a_create_that_never_left_is_free(box):
    credentials = without_retries(box)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        credentials.variables["EXA_BASE_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        result = run_sync(graph("agent.run", query="wind"), credentials=credentials)
    assert (result.errors[0].code, result.cost.usd) == ("network_error", 0)


async def test_a_cancel_does_not_look_for_creates_that_were_still_queueing(box):
    box.pace = 600
    run = Run(graph("agent.run", query="wind"), each=[{}] * 20, credentials=box.credentials)
    run.credentials.variables["EXA_QPS"] = "20"
    running = asyncio.create_task(run.execute())
    while not box.count(RUNS):
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.2)
    run.cancel()
    result = await running
    assert box.count(RUNS, method="GET") == 0
    assert box.count("*/cancel") == box.count(RUNS, 200) < 20
    assert (result.cost.usd, result.cost.estimated) == (box.bill, False)


def test_a_killed_run_owes_its_agent_run_and_a_resume_corrects_that(box, tmp_path):
    box.pace, env = 600, os.environ | box.variables
    (file := tmp_path / "g.json").write_text(
        json.dumps(document("agent.run", query="sodium", effort="auto"))
    )
    with subprocess.Popen([*COMMAND, "run", file], env=env) as process:
        while process.poll() is None and not box.count(f"{RUNS}/*"):
            time.sleep(0.05)
        process.kill()
    assert Journal().find().usd == Journal().find().unconfirmed == 1
    box.pace = 0
    cost = json.loads(command("resume", "--json", "--budget", "0.5", env=env))["cost"]
    assert Decimal(cost["usd"]) == Journal().find().usd == box.bill == Decimal("0.105")
    assert "unconfirmed" not in cost
    assert (cost["estimated"], box.count(RUNS, method="POST")) == (False, 1)


def test_a_later_wait_corrects_the_bill_and_a_resume_keeps_that(box):
    wait = {"block": "exa.agent.wait", "link": {"run_id": "job.run_id"}}
    both = graph("agent.run", wait, query="sodium", effort="auto", wait_for_completion=False)
    journal = Journal()
    first = run_sync(both, credentials=box.credentials, journal=journal)
    again = asyncio.run(journal.resume(first.run_id, credentials=box.credentials).execute())
    assert first.cost.usd == again.cost.usd == box.bill == Decimal("0.105")


@pytest.mark.parametrize("waits", [True, False], ids=["the creator waits", "another node waits"])
def test_the_cost_that_a_search_reports_is_charged_once(box, waits):
    search = {"id": "s", "query": "wind", "status": "completed", "progress": {"found": 2}}
    webset = {"id": "w", "status": "idle", "searches": [search | {"costDollars": {"total": 0.42}}]}
    box.inject(Fault(200, "/websets/*", body=webset))
    wait = {"block": "exa.websets.wait", "link": {"webset_id": "job.webset_id"}}
    both = graph("websets.create", wait, search_query="wind", wait_for_initial_results=waits)
    journal = Journal()
    first = run_sync(both, credentials=box.credentials, journal=journal)
    again = asyncio.run(journal.resume(first.run_id, credentials=box.credentials).execute())
    for cost in (first.cost, again.cost):
        assert (cost.by_node, cost.elsewhere) == ({"job": Decimal("0.42")}, {})
