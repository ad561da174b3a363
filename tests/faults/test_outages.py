"""A batch waits out an outage and keeps to a rate limit, and nothing else waits for long."""

import asyncio
import os
import subprocess
import sys
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path

import pytest

from block_runtime import Credentials, Graph, Run
from exa_blocks.tools import as_tool
from tests.engine.blocks import codes, each, node
from tests.faults.bench import Bench

COMMAND = Path(sys.executable).with_name("exa-blocks")
FAST = {"EXA_QPS": "1000"}


@pytest.fixture
def new_bench():
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Bench())


@pytest.fixture
def bench(new_bench):
    return new_bench()


def graph_of(block, pin="query", settings=None, **options):
    step = node(block, settings, **{pin: "inputs.text"}) | options
    return {"version": 1, "inputs": {"text": {"type": "string"}}, "nodes": {"step": step}}


def queries(count, word="good"):
    return [f"{word} {number}" for number in range(count)]


async def batch(bench, texts, graph=None, variables=None, **options):
    return await Run(
        Graph.from_dict(graph or graph_of("exa.search")),
        each=[{"text": text} for text in texts],
        credentials=Credentials(variables=bench.variables | (variables or {})),
        **options,
    ).execute()


async def fan_out(bench, texts, block="exa.search"):
    nodes = {"rows": each(texts), "step": node(block, query="rows.item")}
    graph = Graph.from_dict({"version": 1, "nodes": nodes})
    return await Run(graph, credentials=Credentials(variables=bench.variables)).execute()


def told(result):
    return [notice.message for notice in result.notices if notice.code == "outage"]


async def test_a_batch_loses_no_row_and_few_tries_to_any_kind_of_outage(new_bench):
    async def through(kind):
        (bench := new_bench()).trouble(kind, seconds=3.2, after=2)
        graph = graph_of("exa.search", timeout=2.5)
        result = await batch(bench, queries(15), graph, {"EXA_BLOCKS_RETRIES": "2"})
        assert (result.status, result.ok_rows) == ("ok", 15), kind
        assert sum(bench.faults.values()) <= 25, kind
        assert bench.billed <= result.cost.usd <= bench.billed + 25 * Decimal("0.007"), kind
        assert "is back after" in told(result)[-1], kind

    kinds = ["reset", "refused", "html", "429", "500", "503", "504", "reset_after_work"]
    await asyncio.gather(*map(through, kinds))


async def test_an_outage_is_waited_out_wherever_many_rows_depend_on_the_provider(new_bench):
    def down(kind="503", after=0):
        (bench := new_bench()).trouble(kind, seconds=4.5, after=after)
        return bench

    site = down("refused", after=1)
    posts = graph_of("http.request", "body", {"url": site.hook, "method": "PUT"})
    posts["nodes"]["step"]["set"]["side_effects"] = False
    research = graph_of("research.search", settings={"sources": ["exa"], "deadline": 3})
    (silent := new_bench()).gate.clear()
    asyncio.get_running_loop().call_later(4, silent.gate.set)
    results = await asyncio.gather(
        batch(silent, queries(12), variables={"EXA_TIMEOUT": "2"}),
        batch(down(after=2), queries(4), capacity=1),
        batch(down("429_retry_after"), queries(3), variables={"EXA_BLOCKS_RETRIES": "1"}),
        fan_out(down(), queries(20)),
        batch(site, queries(25), posts),
        batch(down(), queries(4), research),
    )

    assert [(result.status, result.errors) for result in results] == [("ok", [])] * 6


async def test_what_is_no_outage_to_wait_for_fails_in_the_usual_time(new_bench):
    def poisoned(kind="500"):
        (bench := new_bench()).trouble(kind, containing="bad")
        return bench

    good, bad, dead = queries(8), queries(5, "bad"), poisoned("503")
    sites = [f"{dead.hook}?bad{n}" for n in range(10)] + [new_bench().hook]
    single = Run(
        Graph.from_dict(graph_of("exa.search")),
        {"text": "bad"},
        credentials=Credentials(variables=poisoned("503").variables),
    )
    two = {"EXA_BLOCKS_RETRIES": "2"}
    async with asyncio.timeout(60):
        results = await asyncio.gather(
            batch(poisoned(), good + bad, variables=two),
            batch(poisoned(), [*bad[:3], "good"], variables=two, capacity=1),
            batch(poisoned("reset"), bad[:1] + good, variables=two),
            batch(poisoned(), queries(12, "bad") + good, variables=two),
            batch(dead, sites, graph_of("http.request", "url"), two),
            single.execute(),
        )

    assert [len(result.errors) for result in results] == [5, 3, 1, 12, 10, 1]
    assert "outage" not in [code for result in results for code in codes(result.errors)]


async def test_an_agent_s_tool_does_not_wait_even_with_many_rows(bench):
    bench.trouble("503")
    nodes = {"rows": each(queries(20)), "step": node("exa.search", query="rows.item")}
    graph = Graph.from_dict({"version": 1, "nodes": nodes, "outputs": {"hits": "step.results"}})
    keys = Credentials(variables=bench.variables | FAST | {"EXA_BLOCKS_RETRIES": "1"})
    tool = as_tool(graph, asynchronous=True, credentials=keys)

    assert "answered 503" in await asyncio.wait_for(tool(), 30)


async def test_research_goes_on_without_a_source_that_is_down(new_bench):
    up, down = new_bench(), new_bench()
    down.trouble("503")
    graph = graph_of("research.search", settings={"sources": ["exa", "brave"], "deadline": 600})
    variables = {"BRAVE_BASE_URL": down.url, **FAST}
    async with asyncio.timeout(60):
        result = await batch(up, queries(40), graph, variables, capacity=8)

    assert result.ok_rows == 40
    assert down.requests < 40


async def test_a_long_retry_after_is_waited_for_unless_it_is_too_long(bench):
    bench.retry_after, events = 300, []
    bench.trouble("429_retry_after")
    waiting = asyncio.create_task(batch(bench, queries(30), listeners=[events.append]))
    await asyncio.to_thread(bench.wait_until, lambda: "next try at" in repr(events))
    assert "wait of 5 minutes" in repr(events)
    assert not waiting.done()
    assert bench.requests <= 10
    waiting.cancel()
    await asyncio.wait([waiting])

    bench.retry_after = 3600
    result = await batch(bench, queries(30))
    assert codes(result.errors) == ["outage"]


def test_the_shell_shows_the_wait_then_stops_with_rows_ready_to_resume(bench):
    def shell(*arguments):
        env = os.environ | bench.variables | FAST | {"EXA_BLOCKS_OUTAGE_MINUTES": "0.03"}
        return subprocess.run([COMMAND, *arguments], env=env, capture_output=True, text=True)

    Path("graph.yaml").write_text(Graph.from_dict(graph_of("exa.search")).to_yaml())
    Path("rows.csv").write_text("\n".join(["text", *queries(200)]))
    bench.trouble("503", after=20)
    stopped = shell("run", "graph.yaml", "--each", "rows.csv", "--out", "out.csv")
    said = " ".join(stopped.stderr.split())
    assert stopped.returncode not in (0, 2)
    assert "Waiting for Exa since" in said
    assert "Resume it when Exa is back" in said

    bench.recover()
    assert shell("resume").returncode == 0
    assert list(bench.times_done().values()) == [1] * 200


async def test_a_limit_is_learned_and_given_up_when_it_ends(new_bench):
    async def refusals_under_limit(stated):
        bench = new_bench()
        bench.rate_limit, bench.states_limit = 4, stated
        result = await fan_out(bench, queries(18), "brave.search")
        assert (result.status, len(bench.work)) == ("ok", 18)
        return bench.faults["rate_limit"]

    async def after_a_limit():
        (bench := new_bench()).rate_limit = 1
        running = asyncio.create_task(batch(bench, queries(40)))
        await asyncio.to_thread(bench.wait_until, lambda: bench.faults["rate_limit"] >= 3)
        bench.rate_limit = None
        return await asyncio.wait_for(running, 20)  # one a second would take twice as long

    stated, enforced, recovered = await asyncio.gather(
        refusals_under_limit(True), refusals_under_limit(False), after_a_limit()
    )

    assert stated <= 6  # those of the first ten
    assert enforced <= 9
    assert recovered.ok_rows == 40
