"""A run that begins in one interface keeps its settings in any other. The provider counts."""

import os
import sqlite3
from contextlib import closing
from itertools import permutations

import pytest

from block_runtime.plugin import announce_sandbox
from tests.interfaces.conftest import Asked, Refused
from tests.interfaces.graphs import FINDS, PAGES, posts
from tests.interfaces.stand_in import StandIn, until

WAYS = ["python", "shell", "builder"]


@pytest.fixture(params=list(permutations(WAYS, 2)), ids=" to ".join)
def ways(request, site):
    return [site.ways[name] for name in request.param]


@pytest.fixture
def word():
    """One that the cache does not know."""
    return os.urandom(4).hex()


@pytest.fixture(scope="module")
def served():
    """It counts as a served sandbox, and takes the hook's requests too."""
    with StandIn() as provider, announce_sandbox(provider.server_port):
        yield provider


def stopped(way, provider, asked):
    """The id of a run whose searches were refused."""
    provider.refusing = {"/search": 500}
    result = way.begin(asked)
    assert result["status"] == "failed"
    provider.reset()
    return result["run_id"]


@pytest.mark.parametrize(("allowed", "posted"), [(True, 2), (False, 0)])
def test_allow_private(site, ways, word, allowed, posted):
    asked = Asked(posts(site.provider), [word], allow_private=allowed)
    result = ways[1].resume(stopped(ways[0], site.provider, asked))
    if site.fleet:  # only a worker's own flag counts, and the run says so
        assert ("--allow-private does not reach" in str(result["notices"])) == allowed
        posted = 0
    assert site.provider.count("/hook") == posted
    assert [error["code"] for error in result["errors"]] == ["private_address"] * (2 - posted)


@pytest.mark.parametrize(
    ("setting", "age_minutes", "bought"), [("no_cache", 0, 1), ("long_cache", 30, 0)]
)
def test_the_cache(site, ways, word, setting, age_minutes, bought):
    run_id = stopped(ways[0], site.provider, Asked(FINDS, [word], **{setting: True}))
    site.ways["python"].begin(Asked(FINDS, [word], long_cache=True))
    with closing(sqlite3.connect(site.cache_file)) as db, db:
        db.execute("UPDATE replies SET stored = stored - ?", [60 * age_minutes])
    site.provider.reset()
    assert ways[1].resume(run_id)["status"] == "ok"
    assert site.provider.count("/search") == bought


def test_the_cap(site, ways, word):
    first = ways[0].begin(Asked(FINDS, [f"{word}{n}" for n in range(5)], budget="0.015"))
    assert ways[1].resume(first["run_id"])["status"] == "over_budget"
    assert site.provider.count("/search") == 2
    assert ways[1].resume(first["run_id"], budget="0.022")["status"] == "over_budget"
    assert ways[0].resume(first["run_id"])["cost"]["usd"] == "0.021"
    assert site.provider.count("/search") == 3


def test_the_sandbox_and_its_docs(site, ways, word):
    asked = Asked(posts(site.provider), [f"medlar {word}"], "0.001", docs=True, allow_private=True)
    first = ways[0].begin(asked)
    assert first["status"] == "over_budget"
    outputs = ways[1].resume(first["run_id"], budget="1")["outputs"]
    assert (outputs, site.provider.log) == ({"titles": ["Quince"], "sent": [False]}, [])


def test_a_served_sandbox(site, ways, word, served):
    with site.pointed_at(served):
        run_id = stopped(ways[0], served, Asked(posts(served), [word], allow_private=True))
        assert site.journal.find(run_id).sandbox
    assert is_refused(ways[1], run_id)
    with site.pointed_at(served):
        outputs = ways[1].resume(run_id)["outputs"]
    assert outputs == {"titles": [f"{word} 0", f"{word} 1"], "sent": [False, False]}
    assert (served.log, site.provider.log) == ([f"POST /search {word}"], [])


def test_a_live_run_does_not_go_on_in_a_served_sandbox(site, ways, word, served):
    run_id = stopped(ways[0], site.provider, Asked(FINDS, [word]))
    served.reset()
    with site.pointed_at(served):
        assert is_refused(ways[1], run_id)
    assert served.log == []
    assert ways[1].resume(run_id)["status"] == "ok"


def is_refused(way, run_id):
    """Workers hold the base URLs, so there the attempt fails."""
    try:
        return {error["code"] for error in way.resume(run_id)["errors"]} == {"wrong_sandbox"}
    except Refused as refusal:
        return "wrong_sandbox" in str(refusal)


@pytest.mark.parametrize("way", WAYS)
def test_pinned_outputs(site, word, way):
    builder, provider = site.builder(), site.provider
    sheet = Asked(PAGES, [f"{word}x{n:02}" for n in range(40)]).sheet
    first = builder.start(PAGES, sheet, until="find", cache=False)
    builder.result(first)
    provider.holding = [f"{word}x3"]
    pinned = builder.start(PAGES, sheet, pins={"run_id": first, "nodes": ["find"]}, cache=False)
    until(lambda: provider.count(f"/contents https://{word}x3"))
    builder.post(f"/runs/{pinned}/cancel")
    provider.holding = []
    assert builder.result(pinned)["status"] == "cancelled"

    result = site.ways[way].resume(pinned)
    assert (result["status"], len(result["outputs"]["texts"])) == ("ok", 80)
    assert provider.count("/search") == 40
    assert "find" not in result["cost"]["by_node"]
