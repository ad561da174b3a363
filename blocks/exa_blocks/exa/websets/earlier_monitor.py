"""Finds the monitor that a graph has made before, so that running it again adds none."""

from datetime import datetime

from exa_blocks.exa.remote.client import ExaClient, Json, PagedList
from exa_blocks.exa.remote.jobs import MARK, without_mark
from exa_blocks.exa.websets.shapes import list_in
from exa_blocks.exa.websets.watch import read_webset


async def earlier_monitor(exa: ExaClient, body: Json) -> Json | None:
    """The monitor that does what `body` asks for, on its Webset or an earlier run's copy of it."""
    webset = await read_webset(exa, body["websetId"])
    others = []
    for monitor in list_in(webset, "monitors"):
        if _does_the_same(monitor, body, webset):
            _tell_of(exa, monitor, "The Webset")
            return monitor
        others.append(monitor["id"])
    if copied := await _monitor_of_a_copy(exa, webset, body):
        remedy = "To use one Webset in all runs, or to tell two apart, give it an external_id."
        _tell_of(exa, copied, f"An earlier run's Webset {copied.get('websetId')}", remedy)
    elif others:
        message = f"The Webset has other monitors, with other settings: {', '.join(others)}."
        exa.ctx.notice("other_monitors", f"{message} Delete those that you no longer want.")
    return copied


async def _monitor_of_a_copy(exa: ExaClient, webset: Json, body: Json) -> Json | None:
    """A graph that creates its Webset has a new one in each run, which asks for the same."""
    if not (request := _request_for(webset)):
        return None
    async for other in PagedList(exa.websets.list):
        if _request_for(other) == request and _is_older(other, exa.ctx.now):
            for monitor in list_in(other, "monitors"):
                if _does_the_same(monitor, body, other):
                    return monitor
    return None


def _request_for(webset: Json) -> Json | None:
    """What a graph asked of a Webset, less what Exa may choose. None if it has its own name."""
    searches = list_in(webset, "searches")
    if webset.get("externalId") or MARK not in (webset.get("metadata") or {}) or not searches:
        return None
    first = min(searches, key=lambda search: search.get("createdAt") or "")
    return {"query": first.get("query"), "metadata": without_mark(webset["metadata"])}


def _is_older(webset: Json, run_began: datetime) -> bool:
    """The Websets of one run are meant to be several, however alike they are."""
    created = webset.get("createdAt")
    return not created or datetime.fromisoformat(created).timestamp() < run_began.timestamp()


def _does_the_same(monitor: Json, body: Json, webset: Json) -> bool:
    """A setting that `body` leaves open may have been filled in by Exa."""
    cadence = {"timezone": "Etc/UTC"} | (monitor.get("cadence") or {})
    search = {"behavior": "append"} | ((monitor.get("behavior") or {}).get("config") or {})
    asked = body["behavior"]["config"]
    default_queries = [None, *(each.get("query") for each in list_in(webset, "searches"))]
    if "query" not in asked and search.get("query") not in default_queries:
        return False
    return bool(body["cadence"].items() <= cadence.items() and asked.items() <= search.items())


def _tell_of(exa: ExaClient, monitor: Json, whose: str, remedy: str = "") -> None:
    message = f"{whose} has this monitor already ({monitor['id']}), so none was created."
    if monitor.get("status") == "disabled":
        message += " It is disabled, and exa.websets.update_monitor turns it on."
    exa.ctx.notice("monitor_exists", f"{message} {remedy}".strip())
