"""A job is created once: whatever happens to its reply, the run or the process."""

import asyncio
from decimal import Decimal

import pytest

from block_runtime import Graph, Run
from block_runtime.journal import Journal
from block_runtime.testing import run_block
from exa_blocks.sandbox import Fault
from tests.sandbox.web import Client

API = "/websets/v0"
WEBSET = {"webset_id": "mine"}
JOBS = {
    "agent.run": ("/agent/runs", {"query": "wind"}),
    "agent.create_research": ("/agent/runs", {"instructions": "wind"}),
    "websets.create": (f"{API}/websets", {"search_query": "wind"}),
    "websets.create_search": (
        f"{API}/websets/*/searches",
        {**WEBSET, "query": "wind", "wait_for_completion": True},
    ),
    "websets.create_enrichment": (
        f"{API}/websets/*/enrichments",
        {**WEBSET, "description": "Size", "wait_for_completion": True},
    ),
}
CREATES = JOBS | {
    "websets.find_or_create": (f"{API}/websets", {"external_id": "new"}),
    "websets.create_monitor": (f"{API}/monitors", {**WEBSET, "cron_expression": "0 9 * * 1"}),
}


class Story:
    """One run of a graph, and its resumes."""

    def __init__(self, box, journal, nodes, creates):
        self.box, self.journal, self.path = box, journal, creates
        outputs = {name: f"{name}.error" for name in nodes}
        graph = Graph.from_dict({"version": 1, "nodes": nodes, "outputs": outputs})
        self.run = Run(graph, credentials=box.credentials, journal=journal, allow_recurring=True)

    @property
    def creates(self):
        return self.box.count(self.path, method="POST")

    def resume(self, **options):
        self.run = self.journal.resume(self.run.id, credentials=self.box.credentials, **options)
        return self.run.execute()

    async def cancel_while_waiting(self):
        self.box.pace = 600
        self.run.listeners.append(lambda event: hasattr(event, "text") and self.run.cancel())
        result = await self.run.execute()
        self.box.pace = 0
        assert result.status == "cancelled"
        return result


@pytest.fixture
def story(box, tmp_path):
    def story(name, then=None, **inputs):
        path, usual = CREATES.get(name, (f"{API}/imports", {}))
        nodes = {"job": {"block": f"exa.{name}", "set": usual | inputs}}
        return Story(box, journal, nodes | ({"then": then} if then else {}), path)

    mine = {"external_id": "mine", "search_query": "cells"}
    run_block("exa.websets.create", mine, credentials=box.credentials).assert_ok()
    box.reset()
    journal = Journal(tmp_path / "journal.db")
    return story


def codes(entries):
    return [entry.code for entry in entries]


@pytest.mark.parametrize("lost", [502, "reset", "truncated"])
@pytest.mark.parametrize("name", CREATES)
async def test_a_lost_reply_is_found_again(box, story, name, lost):
    told = story(name)
    box.inject(Fault(lost, told.path, times=1, served=True))
    result = await told.run.execute()
    assert (result.status, told.creates, result.cost.usd) == ("ok", 1, box.bill)
    assert result.cost.unconfirmed == 0


@pytest.mark.parametrize("name", CREATES)
async def test_a_create_in_doubt_is_sent_again_only_on_request(box, story, name):
    told = story(name)
    box.inject(Fault(500, told.path, times=1))
    assert codes((await told.run.execute()).errors) == ["provider_error"]
    assert codes((await told.resume()).errors) == ["maybe_sent"]
    assert told.creates == 1
    assert (await told.resume(resend=True)).status == "ok"


@pytest.mark.parametrize("name", JOBS)
async def test_a_refused_create_is_tried_again(box, story, name):
    told = story(name)
    box.inject(Fault(429, told.path, times=1, retry_after=0), Fault(402, told.path, times=1))
    assert codes((await told.run.execute()).errors) == ["out_of_credit"]
    assert ((await told.resume()).status, told.creates) == ("ok", 3)


@pytest.mark.parametrize("name", JOBS)
async def test_a_resume_waits_again_after_a_timeout(box, story, name):
    box.pace = 600
    told = story(name, polling_timeout=0.01)
    assert codes((await told.run.execute()).errors) == ["timeout"]
    box.pace = 0
    result = await told.resume()
    assert (result.status, told.creates, result.cost.usd) == ("ok", 1, box.bill)


async def test_a_metered_run_left_going_is_corrected_to_its_cost(box, story):
    box.pace = 600
    told = story("agent.run", effort="auto", polling_timeout=0.01)
    assert (await told.run.execute()).cost.usd == 1
    box.pace = 0
    for _ in range(2):
        assert (await told.resume()).cost.usd == box.bill == Decimal("0.115")


@pytest.mark.parametrize("name", JOBS)
async def test_a_confirmed_cancel_lets_a_resume_create_anew(box, story, name):
    told = story(name)
    cancelled = await told.cancel_while_waiting()
    assert "job_cancelled" in codes(cancelled.notices)
    assert (box.count("*/cancel"), cancelled.cost.usd) == (1, box.bill)
    result = await told.resume()
    assert (result.status, told.creates, result.cost.usd) == ("ok", 2, box.bill)


@pytest.mark.parametrize("name", JOBS)
async def test_after_an_unconfirmed_cancel_a_resume_takes_the_job_up(box, story, name):
    told = story(name)
    box.inject(Fault(403, "*/cancel"))
    cancelled = await told.cancel_while_waiting()
    assert (codes(cancelled.errors), cancelled.cost.usd) == (["not_stopped"], box.bill)
    result = await told.resume()
    assert (result.status, told.creates, result.cost.usd) == ("ok", 1, box.bill)


async def test_a_job_is_cancelled_while_another_node_waits_for_it(box, story):
    wait = {"block": "exa.websets.wait", "link": {"webset_id": "job.webset_id"}}
    told = story("websets.create", wait, wait_for_initial_results=False)
    await told.cancel_while_waiting()
    assert box.count("*/cancel") == 1
    assert ((await told.resume()).status, told.creates) == ("ok", 2)


async def test_the_bill_keeps_the_items_of_a_cancelled_webset(box, story):
    told = story("websets.create")
    search = {"status": "canceled", "progress": {"found": 3}}

    def answer_the_cancel(event):
        if hasattr(event, "text") and box.pace:
            made = Client(box.url).send("GET", f"{API}/websets").json()["data"][0]
            after = made | {"searches": [made["searches"][0] | search]}
            box.inject(Fault(200, "*/cancel", body=after))

    told.run.listeners.append(answer_the_cancel)
    assert (await told.cancel_while_waiting()).cost.usd == 3 * Decimal("0.06125")
    assert (await told.resume()).cost.usd == 13 * Decimal("0.06125")


async def test_a_job_is_cancelled_before_the_reply_to_its_create(box, story):
    box.pace = 600
    told = story("agent.run")
    box.inject(Fault("delay", told.path, times=1, seconds=600))
    running = asyncio.create_task(told.run.execute())
    while not told.creates:
        await asyncio.sleep(0.01)
    told.run.cancel()
    result = await running
    assert (box.count("*/cancel", 200), result.cost.usd) == (1, box.bill)


async def test_a_finished_job_is_not_needed_for_a_resume(box, story):
    delete = {"block": "exa.websets.delete", "link": {"webset_id": "job.webset.id"}}
    told = story("websets.create", delete)
    first = await told.run.execute()
    again = await told.resume()
    assert (again.status, told.creates, again.cost) == ("ok", 1, first.cost)


async def test_an_import_whose_upload_failed_is_uploaded_on_resume(box, story):
    told = story("websets.create_import", title="Known", csv_data="url\na.example")
    box.inject(Fault(400, "*/uploads/*", times=1))
    assert codes((await told.run.execute()).errors) == ["invalid_request"]
    assert ((await told.resume()).status, told.creates) == ("ok", 1)


async def test_a_cancel_is_asked_for_until_exa_confirms_it(box, story):
    told = story("agent.run")
    box.inject(Fault(200, "*/cancel", times=1, body={"id": "r", "status": "running"}))
    cancelled = await told.cancel_while_waiting()
    assert (box.count("*/cancel"), cancelled.errors) == (2, [])
    assert "job_cancelled" in codes(cancelled.notices)
