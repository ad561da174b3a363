"""Exa's agent runs. One is queued for a step, runs for a step, and then quotes the best pages."""

import time
from decimal import Decimal
from typing import Literal

from pydantic import ConfigDict, Field

from exa_blocks.sandbox.exa import grounded
from exa_blocks.sandbox.service import Body, Json, Refusal, Request, Response, Service
from exa_blocks.sandbox.store import stamp, stateful
from exa_blocks.sandbox.structured import check_exa_schema

_FIXED = {"minimal": "0.012", "low": "0.025", "medium": "0.10", "high": "0.50", "xhigh": "1"}
_METERED_UNITS = {"auto": 1, "ultra": 4}
_UNIT_PRICE, _SEARCH_PRICE = Decimal("0.10"), Decimal("0.005")
_MOST_ACTIVE = 50
_ERRORS = {
    401: ("AUTHENTICATION_ERROR", "TEAM_NOT_FOUND"),
    404: ("NOT_FOUND", "RUN_NOT_FOUND"),
    429: ("RATE_LIMIT_ERROR", "CONCURRENCY_LIMIT_REACHED"),
}
_NO_RESULT: Json = {
    "stopReason": None,
    "completedAt": None,
    "output": {"text": "", "structured": None, "grounding": []},
    "usage": {"agentComputeUnits": 0, "searches": 0, "emails": 0, "phoneNumbers": 0},
    "costDollars": {"total": 0, "agentCompute": 0, "search": 0, "emails": 0, "phoneNumbers": 0},
}


class _Exact(Body):
    model_config = ConfigDict(extra="forbid")


class _Budget(_Exact):
    max_cost_dollars: float | None = Field(default=None, ge=1, le=100)
    max_duration_seconds: int | None = Field(default=None, ge=300, le=10_800)


class _Rows(_Exact):
    data: list[Json] | None = None
    exclusion: list[Json] | None = None


class _Source(_Exact):
    provider: str


class _Run(_Exact):
    query: str = Field(min_length=1)
    effort: Literal["minimal", "low", "medium", "high", "xhigh", "auto", "ultra"] = "auto"
    output_schema: Json | None = None
    system_prompt: str | None = None
    input: _Rows | None = None
    previous_run_id: str | None = None
    metadata: dict[str, str] | None = None
    data_sources: list[_Source] | None = Field(default=None, max_length=5)
    budget: _Budget | None = None
    user_identifier: str | None = Field(default=None, max_length=64)


def _error(refusal: Refusal) -> Json:
    other = "SERVER_ERROR" if refusal.status >= 500 else "INVALID_REQUEST"
    kind, code = _ERRORS.get(refusal.status, (other, other))
    own = refusal.tag.startswith(("PREVIOUS_RUN", "INVALID_OUTPUT"))
    return {
        "error": {"type": kind, "code": refusal.tag if own else code, "message": refusal.message}
    }


agents = Service("agents", _error, "/agent/runs", limit=lambda _: ("agents", 0.5), part_of="exa")


@agents.route("POST", "")
@stateful
def create(request: Request) -> Response:
    asked = request.parse(_Run)
    _check(request, asked)
    pages = request.index.search(asked.query, 3)
    answer = grounded(asked.output_schema, pages, asked.query)
    units = _METERED_UNITS.get(asked.effort, 0)
    searching = _SEARCH_PRICE * len(pages) if units else 0
    usd = Decimal(_FIXED.get(asked.effort, units * _UNIT_PRICE + searching))
    cost = {"total": usd, "agentCompute": usd - searching, "search": searching}
    spent: Json = {
        "usage": {"agentComputeUnits": units, "searches": len(pages)},
        "costDollars": {name: float(amount) for name, amount in cost.items()},
    }
    output = {
        "text": grounded(None, pages, asked.query)["content"],
        "structured": answer["content"] if asked.output_schema else None,
        "grounding": answer["grounding"],
    }
    fields = {
        "status": "queued",
        "request": request.json,
        **_NO_RESULT,
        "_output": output if pages else None,
        "_spent": {name: {**part, "emails": 0, "phoneNumbers": 0} for name, part in spent.items()},
    }
    return Response(_shown(request.store.add("agent_run", fields)), usd)


@agents.route("GET", "")
@stateful
def list_runs(request: Request) -> Response:
    page = request.store.page(request, "agent_run", sizes=(20, 100))
    runs = [_shown(_advanced(request, run)) for run in page["data"]]
    return Response({**page, "object": "list", "data": runs})


@agents.route("GET", "/{id}")
@stateful
def get(request: Request) -> Response:
    return Response(_shown(_named(request)))


@agents.route("POST", "/{id}/cancel")
@stateful
def cancel(request: Request) -> Response:
    return Response(_shown(_end(request, _named(request), "cancelled", "cancelled")))


@agents.route("POST", "/{id}/stop")
@stateful
def stop(request: Request) -> Response:
    run = _named(request)
    if run["request"].get("effort") != "ultra":
        raise Refusal(400, "Only a run with ultra effort can be stopped")
    return Response(_shown(_end(request, run, "completed", "stopped")))


@agents.route("DELETE", "/{id}")
@stateful
def delete(request: Request) -> Response:
    request.store.delete(id := _named(request)["id"])
    return Response({"id": id, "object": "agent_run.deleted", "deleted": True})


@agents.route("GET", "/{id}/events")
@stateful
def events(request: Request) -> Response:
    run = _named(request)
    names = ["created", *["started"] * (run["status"] != "queued")]
    times = [run["createdAt"]] * len(names)
    if run["completedAt"]:
        names, times = [*names, run["status"]], [*times, run["completedAt"]]
    listed = [
        {"id": str(n), "event": f"agent_run.{name}", "data": {"id": run["id"]}, "createdAt": at}
        for n, (name, at) in enumerate(zip(names, times, strict=True), 1)
    ]
    later = [event for event in listed if str(event["id"]) > request.query.get("cursor", "")]
    page = later[: request.store.page_size(request, (20, 100))]
    more = len(later) > len(page)
    cursor = page[-1]["id"] if more else None
    return Response({"object": "list", "data": page, "hasMore": more, "nextCursor": cursor})


def _check(request: Request, asked: _Run) -> None:
    if asked.budget and asked.effort in _FIXED:
        raise Refusal(400, "budget needs the effort auto or ultra")
    if asked.budget and asked.budget.max_duration_seconds and asked.effort != "ultra":
        raise Refusal(400, "maxDurationSeconds needs the effort ultra")
    if asked.output_schema:
        check_exa_schema(asked.output_schema, "INVALID_OUTPUT_SCHEMA")
    if asked.previous_run_id:
        earlier = request.store.find("agent_run", id=asked.previous_run_id)
        if not earlier:
            raise Refusal(404, "There is no such previous run", "PREVIOUS_RUN_NOT_FOUND")
        if _advanced(request, earlier[0])["status"] != "completed":
            raise Refusal(400, "The previous run is not completed", "PREVIOUS_RUN_NOT_COMPLETED")
    active = [
        run for s in ("queued", "running") for run in request.store.find("agent_run", status=s)
    ]
    if sum(not _advanced(request, run)["completedAt"] for run in active) >= _MOST_ACTIVE:
        raise Refusal(429, f"A team may have {_MOST_ACTIVE} active runs")


def _named(request: Request) -> Json:
    return _advanced(request, request.store.get("agent_run", request.parts["id"]))


def _advanced(request: Request, run: Json) -> Json:
    """A run whose query has no word in common with any page fails."""
    age = time.time() - run["_at"]
    if age >= 2 * request.pace:
        end = ("completed", "schema_satisfied") if run["_output"] else ("failed", "error")
        return _end(request, run, *end)
    if age >= request.pace and run["status"] == "queued":
        return request.store.change(run, {"status": "running"})
    return run


def _end(request: Request, run: Json, status: str, reason: str) -> Json:
    """However a run ends, it costs what the sandbox billed at its start."""
    if run["completedAt"]:
        return run
    output = run["_output"] if status == "completed" and run["_output"] else run["output"]
    ended = {"status": status, "stopReason": reason, "completedAt": stamp(time.time())}
    return request.store.change(run, {**ended, **run["_spent"], "output": output})


def _shown(run: Json) -> Json:
    return {name: value for name, value in run.items() if name != "updatedAt"}
