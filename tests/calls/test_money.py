import asyncio
import sqlite3
from decimal import Decimal

import pytest
from aiohttp import web

from block_runtime import Cache, Ledger, UsageError, run
from tests.engine.blocks import codes, graph, node


def costing(usd, times):
    return [web.json_response({"cost": usd}) for _ in range(times)]


@pytest.mark.parametrize(
    ("usd", "times", "credits"), [(0.007, 1, 1), (0.07, 1, 7), (0.2, 1, 20), (0.007, 100, 70)]
)
async def test_credits_are_rounded_up_once(shop, usd, times, credits):
    shop.script = costing(usd, times)

    assert (await shop.run(range(times))).cost.credits == credits


async def test_a_reply_without_a_cost_is_priced_from_the_list(shop):
    shop.script = [web.json_response({})]
    cost = (await shop.run()).cost

    assert (cost.by_node, cost.estimated) == ({"buy1": Decimal("0.02")}, True)


async def test_the_cap_holds_and_buys_whole_rows(shop):
    shop.script, events = costing(0.02, 100), []
    result = await shop.run(range(50), steps=3, budget="0.60", listeners=[events.append])

    assert (result.status, result.exit_code, result.errors) == ("over_budget", 3, [])
    assert (result.cost.usd, len(result.outputs["out"])) == (Decimal("0.6"), 10)
    assert codes(result.notices) == ["estimate_over_budget", "over_budget"]
    assert [event.kind for event in events[:2]] == ["run_started", "notice"]


async def test_money_that_comes_back_from_a_reservation_is_used(shop):
    result = await shop.run(range(9), budget="0.10")

    assert (result.status, result.cost.usd) == ("ok", Decimal("0.09"))


async def test_runs_can_share_one_cap(shop):
    pool, shop.script = Ledger(Decimal("0.10")), costing(0.02, 100)
    results = await asyncio.gather(
        *(shop.run([(run, n) for n in range(4)], budget=pool) for run in "abc")
    )

    assert sum(result.cost.usd for result in results) == pool.spent == Decimal("0.10")
    assert (len(shop.requests), pool.reserved) == (5, 0)


async def test_a_graph_can_only_lower_the_cap(shop):
    caps = [shop.job(top={"budget": usd}).ledger.cap for usd in (1, 50)]

    assert caps == [1, 5]
    for wrong in ("-1", "lots", float("nan"), float("inf")):
        with pytest.raises(UsageError, match="no amount"):
            shop.job(budget=wrong)


@pytest.mark.parametrize(
    ("inner", "outer", "usd", "told"),
    [("0.04", 5, "0.04", "nested_budget"), (50, "0.06", "0.06", "over_budget")],
)
async def test_a_nested_graph_has_the_lower_of_two_caps(shop, inner, outer, usd, told):
    shop.script = costing(0.02, 10)
    child = shop.job(range(10), top={"budget": inner})
    nodes = {"sub": node("flow.graph", {"graph": child.description.graph.to_dict()})}
    parent = graph(nodes, {}, *child.description.graph.blocks.values())
    result = await run(parent, budget=outer, credentials=child.credentials)

    assert (result.status, result.cost.usd) == ("over_budget", Decimal(usd))
    assert {"nested_budget", "over_budget"} & set(codes(result.notices)) == {told}


async def test_identical_calls_in_flight_share_a_request(shop):
    shop.delay = 0.1
    result = await shop.run([1, 1, 1])

    assert (len(result.outputs["out"]), len(shop.requests), result.cost.usd) == (
        3,
        1,
        Decimal("0.01"),
    )


async def test_a_cancelled_call_is_charged_and_its_twin_asks_for_itself(shop):
    shop.delay = 0.2
    first = shop.job(cache=Cache())
    task, second = asyncio.create_task(first.execute()), asyncio.create_task(shop.run())
    while not shop.requests:
        await asyncio.sleep(0.005)
    task.cancel()

    assert ((await second).status, second.result().cost.estimated) == ("ok", False)
    assert (first.result.status, first.result.cost.unconfirmed) == ("cancelled", Decimal("0.02"))


@pytest.mark.parametrize(
    ("again", "requests"),
    [
        ({}, 1),
        ({"items": [2]}, 2),
        ({"key": "another"}, 2),
        ({"call": {"path": "/other"}}, 2),
        ({"call": {"cache": False}}, 2),
        ({"call": {"side_effects": True}}, 2),
    ],
)
async def test_the_cache_goes_by_endpoint_key_and_request(shop, again, requests):
    await shop.run(cache=Cache())
    result = await shop.run(cache=Cache(), **again)

    assert (len(shop.requests), bool(result.cost.usd)) == (requests, requests == 2)


async def test_a_failure_is_not_cached(shop):
    shop.script = [400]
    await shop.run(cache=Cache())
    await shop.run(cache=Cache(), call={"usable": lambda data: False})
    await shop.run(cache=Cache())

    assert len(shop.requests) == 3


@pytest.mark.parametrize(("first", "second"), [(0.05, 900), (900, 0.05), (0, 900), (900, 0)])
async def test_an_entry_lasts_for_the_shorter_lifetime(shop, first, second):
    await shop.run(cache=Cache(ttl=first))
    await asyncio.sleep(0.06)
    await shop.run(cache=Cache(ttl=second))

    assert len(shop.requests) == 2


async def test_the_cache_keeps_the_newest_replies_within_its_size(shop):
    cache = Cache("cache.db", max_bytes=2000)
    await shop.run(range(100), cache=cache, capacity=1)
    await shop.run([99], cache=cache)

    [[size]] = sqlite3.connect("cache.db").execute("SELECT sum(length(reply)) FROM replies")
    assert (size <= 2000, len(shop.requests)) == (True, 100)
