"""Workers meet a provider's bad day as one process does."""

import asyncio
from decimal import Decimal

import pytest

from block_runtime import Graph
from tests.cluster.batches import codes
from tests.faults.bench import Bench

SEARCH = Decimal("0.007")


@pytest.fixture
def bench(fleet):
    with Bench() as bench:
        del bench.variables["EXA_BLOCKS_ALLOW_PRIVATE"]
        fleet.use(bench.variables | {"EXA_QPS": "1000"})
        yield bench


def batch(journal, rows, block="exa.search", **options):
    nodes = {"find": {"block": block, "link": {"query": "inputs.text"}}}
    graph = Graph.from_dict({"version": 1, "inputs": {"text": {"type": "string"}}, "nodes": nodes})
    return journal.new_run(graph, each=[{"text": f"row {n}"} for n in range(rows)], **options)


async def test_the_submitter_shows_an_outage_and_no_row_is_lost(journal, bench):
    bench.trouble("reset", after=5)
    events = []
    running = asyncio.create_task(batch(journal, 60, listeners=[events.append]).execute())
    await asyncio.to_thread(bench.wait_until, lambda: "Waiting for Exa since" in repr(events))
    assert not running.done()
    bench.recover()
    result = await running

    assert (result.status, result.ok_rows, bench.billed) == ("ok", 60, 60 * SEARCH)
    assert result.cost.usd - result.cost.unconfirmed == bench.billed
    assert result.cost.unconfirmed <= 40 * SEARCH  # the 24 rows under way, and a few probes
    assert "Exa is back after" in repr(events)


async def test_an_outage_that_lasts_stops_the_whole_run_once(fleet, journal, bench):
    fleet.use(bench.variables | {"EXA_QPS": "1000", "EXA_BLOCKS_OUTAGE_MINUTES": "0.02"})
    bench.trouble("503", after=10)
    result = await batch(journal, 2000).execute()

    assert (result.status, codes(result.errors)) == ("failed", ["outage"])
    assert {row.status for row in result.rows} == {"ok", "cancelled"}
    assert result.cost.usd == bench.billed
    assert bench.faults["503"] <= 60  # each of the 32 shards would need four
    shards = [line for line in fleet.logs().splitlines() if f"Run {result.run_id}, rows" in line]
    assert shards
    assert not [line for line in shards if "cancelled" in line]  # which undoes remote jobs

    bench.recover()
    resumed = await journal.resume(result.run_id, budget="0.35").execute()
    assert (resumed.status, resumed.ok_rows) == ("over_budget", 50)
    assert set(bench.times_done().values()) == {1}


@pytest.mark.parametrize("stated", [True, False], ids=["stated", "enforced"])
async def test_workers_learn_a_rate_limit(journal, bench, stated):
    bench.rate_limit, bench.states_limit = 4, stated
    result = await batch(journal, 20, "brave.search").execute()

    assert (result.status, len(bench.work)) == ("ok", 20)
    assert bench.faults["rate_limit"] <= 16


async def test_only_calls_in_flight_pass_the_cap_when_replies_are_dearer(fleet, journal, bench):
    fleet.use(bench.variables | {"EXA_QPS": "2"})
    bench.price_factor = 10
    result = await batch(journal, 24, budget="0.28").execute()

    assert result.status == "over_budget"
    assert result.cost.usd == bench.billed == Decimal("0.28")
