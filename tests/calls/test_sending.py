import asyncio
import socket
import zlib

import pytest
from aiohttp import web

from block_runtime.calls.guard import is_public
from tests.calls.conftest import KEY
from tests.engine.blocks import codes

NO_RETRIES = {"EXA_BLOCKS_RETRIES": "0"}
PRIVATE = {"EXA_BLOCKS_ALLOW_PRIVATE": "1"}


async def reset(request):
    request.transport.abort()
    return web.Response()


async def truncated(request):
    response = web.StreamResponse(headers={"Content-Length": "100"})
    await response.prepare(request)
    await response.write(b'{"a"')
    request.transport.close()
    return response


def redirect(to, status=307):
    return web.Response(status=status, headers={"Location": to})


async def test_passing_faults_are_retried_and_a_success_is_sent_and_charged_once(shop):
    shop.script = [503, 503]
    result = await shop.run()

    assert (result.status, len(shop.requests), result.cost.to_dict()["usd"]) == ("ok", 3, "0.01")


@pytest.mark.parametrize(
    ("fault", "code", "usd"),
    [
        (400, "invalid_request", "0"),
        (404, "not_found", "0"),
        (429, "rate_limited", "0"),
        (503, "provider_error", "0"),
        (502, "provider_error", "0.02"),
        (504, "provider_error", "0.02"),
        (reset, "network_error", "0.02"),
        (truncated, "network_error", "0.02"),
        (lambda _: asyncio.sleep(3, web.Response()), "timeout", "0.02"),
        (lambda _: asyncio.sleep(0, web.Response(text="<html>")), "invalid_reply", "0.02"),
    ],
)
async def test_a_fault_has_a_code_and_is_charged_if_the_work_may_be_done(shop, fault, code, usd):
    shop.script = [fault]
    result = await shop.run(variables={**NO_RETRIES, "SHOP_TIMEOUT": "2"})

    assert codes(result.errors) == [code]
    assert (result.cost.to_dict()["usd"], result.cost.estimated) == (usd, usd != "0")
    assert result.cost.unconfirmed == result.cost.usd


async def test_a_reply_is_limited_by_its_size_once_unpacked(shop):
    packed = zlib.compress(b" " * (17 << 20))
    shop.script = [web.Response(body=packed, headers={"Content-Encoding": "deflate"})]

    assert codes((await shop.run()).errors) == ["reply_too_large"]


async def test_a_refused_connection_costs_nothing(shop):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        shop.url = f"http://127.0.0.1:{closed.getsockname()[1]}?token={KEY}"
    result = await shop.run(variables=NO_RETRIES)

    assert (codes(result.errors), result.cost.usd) == (["network_error"], 0)
    assert KEY not in repr(result)


@pytest.mark.parametrize(("fault", "sent"), [(500, 1), (reset, 1), (429, 2)])
async def test_a_side_effect_is_repeated_only_where_it_surely_had_none(shop, fault, sent):
    shop.script = [fault]
    await shop.run(call={"side_effects": True})

    assert len(shop.requests) == sent


async def test_retry_after_holds_back_every_call(shop):
    shop.script = [web.Response(status=429, headers={"Retry-After": "1"})]
    await shop.run([1, 2], capacity=1)

    assert shop.times[1] - shop.times[0] >= 1


async def test_runs_share_a_rate_limit(shop):
    runs = [
        shop.run([run * 10 + n for n in range(3)], variables={"SHOP_QPS": "4"}) for run in (0, 1)
    ]
    results = await asyncio.gather(*runs)

    assert [result.status for result in results] == ["ok", "ok"]
    assert shop.times[4] - shop.times[0] >= 0.9


async def test_event_loops_share_a_rate_limit(shop):
    def in_own_loop(start):
        return asyncio.run(shop.run(range(start, start + 3), variables={"SHOP_QPS": "4"}))

    await asyncio.gather(*(asyncio.to_thread(in_own_loop, start) for start in (0, 10)))

    assert shop.times[4] - shop.times[0] >= 0.9


@pytest.mark.parametrize(("status", "code"), [(401, "invalid_key"), (402, "out_of_credit")])
async def test_a_rejected_account_stops_the_calls_and_is_told_once(shop, status, code):
    shop.script = [web.json_response({"error": f"{KEY} {'x' * 9000}"}, status=status)]
    result = await shop.run(range(20), variables={"SHOP_QPS": "1"})

    assert (result.status, codes(result.errors), len(shop.requests)) == ("failed", [code], 1)
    assert KEY not in repr(result)
    assert len(result.errors[0].message) < 1000


@pytest.mark.parametrize(("key", "text"), [(KEY, "*** or test"), ("test", f"{KEY} or test")])
async def test_a_key_is_taken_out_of_a_success_but_a_plain_word_is_not(shop, key, text):
    shop.script = [web.json_response({"text": f"{KEY} or test"})]

    assert (await shop.run(key=key)).outputs == {"out": [{"text": text}]}


async def test_a_key_follows_a_redirect_only_within_its_host(shop, other):
    shop.script = [redirect("/moved"), redirect(other.url)]
    result = await shop.run()

    assert shop.requests[1].headers["Authorization"] == f"Bearer {KEY}"
    assert (codes(result.errors), other.requests) == (["redirected"], [])


async def test_a_whole_url_gets_no_key_and_its_headers_stay_with_its_host(shop, other):
    shop.script = [redirect(other.url, 302)]
    await shop.run(call={"path": shop.url, "headers": {"X-Token": "t"}}, variables=PRIVATE)

    assert "Authorization" not in shop.requests[0].headers
    assert (other.requests[0].method, other.requests[0].headers.get("X-Token")) == ("GET", None)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"])
async def test_a_whole_url_may_not_be_private(shop, host):
    result = await shop.run(call={"path": shop.url.replace("127.0.0.1", host)})

    assert (codes(result.errors), shop.requests) == (["private_address"], [])


def test_which_addresses_are_public():
    private = ["10.1.2.3", "169.254.0.1", "100.64.0.1", "0.0.0.0", "fe80::1", "64:ff9b::a00:1"]

    assert [host for host in [*private, "8.8.8.8"] if is_public(host)] == ["8.8.8.8"]


async def test_a_proxy_is_used_without_a_local_look_up(shop, other, monkeypatch):
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "")
    shop.url = "http://shop.invalid"

    assert (await shop.run()).status == "ok"
    assert other.requests[0].host == "shop.invalid"


async def test_half_a_surrogate_pair_loses_no_reply(shop):
    shop.script = [web.Response(text='{"text": "cut \\ud83d"}')]

    assert (await shop.run()).outputs == {"out": [{"text": "cut ?"}]}


async def test_server_sent_events_arrive_whole(shop):
    async def events(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for byte in ': hi\r\ndata: {"a":\r\ndata: "é"}\r\n\r\ndata: 2\n\ndata: [DONE]\n\n'.encode():
            await response.write(bytes([byte]))
            await asyncio.sleep(0)
        return response

    shop.script, seen = [events], []
    await shop.run(call={"on_event": seen.append})

    assert seen == [{"a": "é"}, 2]
