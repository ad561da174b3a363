"""Which runs are sandbox runs, and what a resume never does unasked."""

import json
import subprocess

import pytest

from block_runtime import Block, Credentials, Graph, Journal, UsageError, run_sync
from exa_blocks import ExaSearchBlock
from exa_blocks.sandbox import Page, Sandbox
from tests.interfaces.builder_process import Builder
from tests.interfaces.conftest import COMMAND, Refused, Shell
from tests.interfaces.graphs import FINDS, posts
from tests.interfaces.stand_in import StandIn

PAGES = [Page("https://example.org/quince", "Quince", "A quince is no medlar.")]


@pytest.fixture
def hook():
    with StandIn() as provider:
        yield provider


def post_once(graph, variables):
    """Whether it was a sandbox run, and whether it sent its request."""
    journal, credentials = Journal(), Credentials(variables=variables)
    options = {"journal": journal, "credentials": credentials, "allow_private": True}
    result = run_sync(Graph.from_dict(graph), {"word": "medlar"}, **options)
    assert result.status == "ok", result
    return journal.find().sandbox, *result.outputs["sent"]


@pytest.mark.parametrize(("flags", "live"), [([], False), (["--as-live"], True)])
def test_the_sandbox_command(hook, tmp_path, flags, live):
    (tmp_path / "quince.md").write_text("A quince is no medlar.")
    command = [*COMMAND, "sandbox", "--json", "--docs", tmp_path, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            variables = json.loads(process.stdout.readline())["variables"]
            assert post_once(posts(hook), variables) == (not live, live)
        finally:
            process.kill()
    assert hook.count("/hook") == live


def test_a_sandbox_as_live_counts_as_live(hook):
    with Sandbox(PAGES, as_live=True) as box:
        assert post_once(posts(hook), box.variables) == (False, True)


def test_a_real_key_for_another_provider_makes_a_run_live(hook):
    """Its node has no rows, so the provider is never called."""
    graph = posts(hook)
    graph["nodes"] |= {
        "none": {"block": "flow.each", "set": {"items": []}},
        "brave": {"block": "brave.search", "link": {"query": "none.item"}},
    }
    with Sandbox(PAGES) as box:
        exa = {name: value for name, value in box.variables.items() if name.startswith("EXA_")}
        assert post_once(graph, exa | {"BRAVE_API_KEY": "not-a-real-key"}) == (False, True)
        assert post_once(graph, box.variables) == (True, False)


def test_the_key_of_a_hook_does_not_make_a_run_live(hook):
    with Sandbox(PAGES) as box:
        variables = box.variables | {"HTTP_API_KEY_CHAT": "not-a-real-key"}
        assert post_once(posts(hook, credential="chat"), variables) == (True, False)
    assert hook.log == []


def test_the_environment_opens_no_private_address_to_a_resumed_sandbox_run(
    hook, tmp_path, monkeypatch
):
    monkeypatch.setenv("EXA_BLOCKS_ALLOW_PRIVATE", "1")
    (tmp_path / "quince.md").write_text("A quince is no medlar.")
    node = {"block": "http.request", "set": {"url": hook.url}}
    graph = Graph.from_dict({"version": 1, "nodes": {"get": node}, "outputs": {"s": "get.status"}})
    first = run_sync(graph, journal=Journal(), sandbox=True, sandbox_docs=tmp_path)
    assert (first.status, Shell(None).resume(first.run_id)["status"]) == ("failed", "failed")
    assert hook.log == []


class Broken(Block):
    name = "broken"
    Input, Output = ExaSearchBlock.Input, ExaSearchBlock.Output

    async def run(self, inputs, ctx):
        raise ValueError("It broke.")
        yield


async def test_a_replaced_block_does_not_become_the_real_one_unasked(hook, monkeypatch):
    for name, value in hook.variables.items():
        monkeypatch.setenv(name, value)
    journal, graph = Journal(), Graph.from_dict(FINDS)
    run = journal.new_run(graph, {"word": "fig"}, replace={"find": Broken})
    await run.execute()
    assert (await journal.resume(replace={"exa.search": Broken}).execute()).status == "failed"

    for options in ({}, {"replace": None}):
        with pytest.raises(UsageError, match="replaced"):
            journal.resume(**options)
    with pytest.raises(Refused, match="missing_replacement"):
        Shell(None).resume(run.id)
    with Builder(COMMAND) as builder:
        assert "missing_replacement" in builder.http.post(f"/runs/{run.id}/resume", json={}).text
    assert hook.log == []
    assert (await journal.resume(replace={}).execute()).status == "ok"
