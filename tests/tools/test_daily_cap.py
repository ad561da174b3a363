"""The MCP server's calls are in the journal, and its cap holds for a day."""

import asyncio
import json
import subprocess
import time
from datetime import date, timedelta
from decimal import Decimal

import pytest
from mcp import Client

from block_runtime import Graph, UsageError
from block_runtime.journal import Journal
from block_runtime.server.mcp import mcp_server
from block_runtime.tools.daily_budget import DailyToolBudget
from block_runtime.tools.tool import Toolbox, tool_for
from exa_blocks.sandbox import Fault
from exa_blocks.tools.catalogue import default_tools
from tests.exa.scripted import found, page
from tests.tools.test_mcp import COMMAND, ask, process

SEARCH = Decimal("0.007")


def server(provider, budget="0.025", tools=()):
    toolbox = Toolbox(
        DailyToolBudget(Journal(), budget), credentials=provider.credentials, allow_private=True
    )
    return Client(mcp_server([*default_tools(provider.credentials), *tools], toolbox))


async def statuses(client, *topics):
    replies = await asyncio.gather(*(ask(client, "web_search", query=f"tidal {t}") for t in topics))
    return [reply["status"] for reply in replies]


async def test_two_processes_share_the_cap(box):
    box.delay = 0.05
    async with process("--budget", "0.05") as one, process("--budget", "0.05") as two:
        first, second = await asyncio.gather(statuses(one, *"abcdefgh"), statuses(two, *"ijklmnop"))
    assert sorted(first + second) == ["ok"] * 7 + ["over_budget"] * 9
    assert Journal().spending("graph", sandbox=True) == {"mcp:exa.search": box.bill}
    assert box.bill == 7 * SEARCH


async def test_it_holds_through_a_restart_and_a_prune_and_ends_with_the_day(box, monkeypatch):
    async with server(box) as client:
        assert await statuses(client, *"abc") == ["ok"] * 3
    journal = Journal()
    assert journal.prune([run.run_id for run in journal.runs()]) == 3
    async with server(box) as client:
        refused = await ask(client, "web_search", query="tidal d")
        assert (refused["status"], refused["cost"]["budget_left"]) == ("over_budget", "0.004")
        assert "$0.025 a day" in refused["errors"][0]["message"]

        class Tomorrow(date):
            @classmethod
            def today(cls):
                return date.today() + timedelta(days=1)

        monkeypatch.setattr("block_runtime.store.tool_spending.date", Tomorrow)
        assert (await ask(client, "web_search", query="tidal d"))["cost"]["budget_left"] == "0.018"


async def test_the_calls_of_a_killed_server_count(box):
    box.inject(Fault("delay", "/search", seconds=600, times=2))
    client = {"name": "t", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    with subprocess.Popen(COMMAND, stdin=-1, stdout=-1, text=True) as killed:

        def send(method, **more):
            print(
                json.dumps({"jsonrpc": "2.0", "method": method, **more}),
                file=killed.stdin,
                flush=True,
            )

        send("initialize", id=0, params=hello)
        killed.stdout.readline()
        send("notifications/initialized")
        for n in (1, 2):
            send("tools/call", id=n, params={"name": "web_search", "arguments": {"query": f"q{n}"}})
        while killed.poll() is None and box.count("/search") < 2:
            time.sleep(0.02)
        killed.kill()
    async with server(box) as client:
        assert sorted(await statuses(client, *"abc")) == ["ok", "over_budget", "over_budget"]
    assert sum(Journal().spending(sandbox=True).values()) == box.bill == 3 * SEARCH


async def test_sandbox_calls_take_nothing_from_real_ones(box, exa):
    async with server(box) as client:
        await statuses(client, *"abc")
    exa.replies["/search"] = found(page("a"))
    async with server(exa) as client:
        assert await statuses(client, "a") == ["ok"]
    assert list(Journal().spending("graph")) == ["mcp:exa.search"]


async def test_a_call_is_listed_but_is_not_the_latest_run_and_stores_no_secret(box, tmp_path):
    data = {
        "version": 1,
        "name": "find",
        "inputs": {"token": {"type": "string", "secret": True}},
        "nodes": {"s": {"block": "exa.search", "link": {"query": "inputs.token"}}},
        "outputs": {"urls": "s.result.url"},
    }
    async with server(box, tools=[tool_for(Graph.from_dict(data))]) as client:
        assert (await ask(client, "find", token="tidal-hunter2"))["status"] == "ok"
    journal = Journal()
    [run] = journal.runs()
    assert (run.name, run.usd) == ("mcp:find", SEARCH)
    kept = json.dumps(list(journal.export(run.run_id)), default=str)
    assert "hunter2" not in kept and "sandbox-key" not in kept
    with pytest.raises(UsageError):
        journal.find()


async def test_a_token_in_an_agents_headers_is_sent_and_not_stored(box):
    headers = {"Authorization": "Bearer hunter2hunter2", "X-Echoed": "hasMore"}
    async with server(box, tools=[tool_for("http.request")]) as client:
        reply = await ask(client, "http_request", url=f"{box.url}/agent/runs", headers=headers)
    assert box.log[0].used_key("hunter2hunter2")
    assert "hasMore" in json.dumps(reply) and "<secret" not in json.dumps(reply)
    [run] = Journal().runs()
    assert "hunter2" not in json.dumps(list(Journal().export(run.run_id)), default=str)
