"""Search sources as third parties ship them. Each test starts a process that has one installed."""

import json
import os
import sys
from pathlib import Path
from uuid import uuid4

import anyio
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from mcp import Client, StdioServerParameters

ACME = f"""
from decimal import Decimal

from block_runtime import Call, Provider
from exa_blocks.sources import PERIODS, SearchSource, SourceResults

ACME = Provider("acme", "Acme")

class AcmeSource(SearchSource):
    id = "{uuid4()}"
    name = "acme.find"
    providers = (ACME,)

    async def search(self, request, ctx):
        body = dict(q=request.query, n=request.num, since=PERIODS.get(request.freshness))
        data = await self.fetch(Call(ACME, "/find", body, price=self.price(request.num)), ctx)
        return SourceResults(self.read_hits(data["pages"], request, ctx), "Acme's answer")

    def price(self, num):
        return Decimal("0.002")
"""
PAGE = {
    "url": "https://acme.example/salt",
    "title": "Sodium from salt",
    "snippet": "Sodium is a soft metal that is won from molten salt by electrolysis.",
}
CLI = ["-c", "from exa_blocks.cli import main; main()"]
WEB_SEARCH = """
import asyncio, json, sys
from exa_blocks.tools import make_web_search
search = make_web_search(**json.loads(sys.argv[1]))
print(json.dumps(asyncio.run(search("sodium", count=2, freshness="week"))))
"""
OURS = ["exa", "brave", "tavily", "grok"]


def install(code=ACME, entry="acme = acme:AcmeSource"):
    Path("site/acme-1.dist-info").mkdir(parents=True)
    Path("site/acme.py").write_text(code)
    Path("site/acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    Path("site/acme-1.dist-info/entry_points.txt").write_text(f"[exa_blocks.sources]\n{entry}\n")


@pytest.fixture(autouse=True)
async def requests(monkeypatch):
    """What Acme's server on loopback was sent, as (authorization, body)."""
    received = []

    async def find(request):
        received.append((request.headers.get("Authorization"), await request.json()))
        return web.json_response({"pages": [PAGE]})

    app = web.Application()
    app.router.add_post("/find", find)
    async with TestServer(app) as server:
        monkeypatch.setenv("HOME", str(Path.cwd()))
        monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()))
        monkeypatch.setenv("ACME_BASE_URL", str(server.make_url("")))
        monkeypatch.setenv("ACME_API_KEY", "acme-key")
        yield received


@pytest.fixture
def our_keys(box, monkeypatch):
    for name, value in box.variables.items():
        monkeypatch.setenv(name, value)


async def python(*arguments):
    return await anyio.run_process([sys.executable, *arguments], check=False)


async def json_from(*arguments):
    done = await python(*arguments)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


async def research(*flags):
    return await json_from(*CLI, "research", "sodium", "--no-expand", "--json", *flags)


async def web_search(**settings):
    return await json_from("-c", WEB_SEARCH, json.dumps(settings))


async def test_research_asks_an_added_source_after_ours(our_keys):
    install()
    found = await research()

    assert found["plan"]["sources"] == [*OURS, "acme"]
    assert {"acme": 1} in [result["ranks"] for result in found["results"]]
    assert "answer" not in found


async def test_research_can_name_an_added_source(our_keys, box, requests):
    install()
    found = await research("--source", "Acme", "--num", "3")

    assert requests == [("Bearer acme-key", {"q": "sodium", "n": 3, "since": None})]
    assert (found["cost"]["usd"], box.count()) == ("0.002", 0)
    assert found["brief"]["answer"][0]["quote"] == PAGE["snippet"]


async def test_an_added_source_with_no_key_is_left_out_and_named(our_keys, monkeypatch):
    install()
    monkeypatch.delenv("ACME_API_KEY")

    assert (await research())["skipped"] == ["acme"]


async def test_web_search_takes_an_added_source_only_when_named_if_ours_have_keys(
    our_keys, requests
):
    install()
    usual, named = await web_search(), await web_search(provider="acme", api_key="other")

    assert (usual["provider"], named["provider"], named["cost"]["usd"]) == ("exa", "acme", "0.002")
    assert [result["url"] for result in named["results"]] == [PAGE["url"]]
    assert requests == [("Bearer other", {"q": "sodium", "n": 2, "since": "week"})]


async def test_a_free_source_with_no_key_serves_web_search_and_is_not_called_cached(monkeypatch):
    install(ACME.replace('"Acme")', '"Acme", needs_key=False)').replace("0.002", "0"))
    monkeypatch.delenv("ACME_API_KEY")
    reply = await web_search()

    assert (reply["provider"], reply["count"], "cached" in reply) == ("acme", 1, False)


async def test_the_mcp_tools_use_an_added_source_that_has_the_only_key():
    install()
    server = StdioServerParameters(command=sys.executable, args=[*CLI, "mcp"], env=dict(os.environ))
    async with Client(server) as client:
        for tool in ("web_search", "research"):
            reply = await client.call_tool(tool, {"query": "sodium"})
            assert PAGE["url"] in reply.content[0].text


@pytest.mark.parametrize(
    ("code", "name", "reason"),
    [
        ("import absent", "acme", "No module named 'absent'"),
        ("raise SystemExit('set a key')", "acme", "set a key"),
        ("AcmeSource = 1", "acme", "not a subclass of SearchSource"),
        (ACME.replace("    id =", "    uuid ="), "acme", "needs an `id`"),
        (ACME.replace("def search", "def find"), "acme", "needs an `async def search`"),
        (ACME.replace('Decimal("0.002")', "0.002"), "acme", "returns a Decimal"),
        (ACME + "    preference = 'first'", "acme", "whole number"),
        (ACME, "other", "named 'other'"),
        (ACME, "Acme", "small letters"),
        (ACME.replace('"acme",', '"exa",'), "exa", "another source has that name"),
    ],
    ids=lambda value: value[:30],
)
async def test_a_source_that_cannot_load_is_named_and_harms_no_other(code, name, reason, our_keys):
    install(code, f"{name} = acme:AcmeSource")
    found = await research()

    assert (found["status"], found["plan"]["sources"]) == ("ok", OURS)
    [message] = [n["message"] for n in found["notices"] if n["code"] == "broken_plugin"]
    assert reason in message


async def test_only_asking_for_a_broken_source_is_an_error(our_keys):
    install("import absent")
    command = await python(*CLI, "research", "sodium", "--source", "acme")
    tool = await python("-c", WEB_SEARCH, '{"provider": "acme"}')

    assert command.returncode == 2
    assert b"absent" in command.stderr
    assert b"The source 'acme' (acme:AcmeSource) cannot load" in tool.stderr
    assert (await web_search())["provider"] == "exa"


@pytest.mark.parametrize("result", ["1 / 0", "data", "SourceResults(data['pages'])"])
async def test_a_source_whose_search_is_faulty_fails_alone(result, our_keys):
    install(ACME.replace("return SourceResults", f"return {result}  # "))
    found = await research()

    assert [(f["source"], f["code"]) for f in found["failures"]] == [("acme", "invalid_reply")]
    assert (found["status"], found["count"]) == ("ok", 3)
