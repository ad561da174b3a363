"""Estimating, starting, watching, stopping and resuming runs."""

from __future__ import annotations

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any

import anyio
from anyio import to_thread
from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from block_runtime.json_bytes import dump_json
from block_runtime.server.api_types import (
    ApiReply,
)
from block_runtime.server.host import Hosted
from block_runtime.server.launch import (
    EstimateReply,
    LaunchRequest,
    ResumeRequest,
    StartedRun,
    prepare,
    quote,
    reopen,
)
from block_runtime.server.outline import NodeOutline, outline
from block_runtime.server.state import RunState

router = APIRouter(tags=["runs"])
_TICK_SECONDS = 0.1
_EVENT_DATA = {"$ref": f"#/components/schemas/{RunState.__name__}"}


class RunReference(ApiReply):
    run_id: str


class ListedRun(ApiReply):
    run_id: str
    name: str
    status: str
    sandbox: bool
    trial: bool = Field(description="True if it ran up to one node, or with pins.")
    started: datetime
    ended: datetime | None
    cap: str
    rows: int | None = Field(description="Those of its sheet.")
    usd: str
    credits: int
    estimated: bool
    unconfirmed: str = Field("0", description="The part of `usd` whose replies never came.")


class RunDetail(ListedRun):
    path: str | None = Field(description="The graph's file, if this API started the run.")
    until: str | None
    pinned: list[str]
    inputs: dict[str, Any]
    secrets: list[str] = Field(description="The inputs that a resume must be given again.")
    blocks: dict[str, str] = Field(description="Each node's block.")
    outputs: list[str]
    outline: dict[str, NodeOutline]
    state: RunState


@router.post("/estimate")
def estimate_run(body: LaunchRequest, host: Hosted) -> EstimateReply:
    """The most that a run would cost, and its cap. This spends nothing."""
    return quote(body, host)


@router.post("/runs", status_code=201)
async def start_run(body: LaunchRequest, host: Hosted) -> StartedRun:
    """Start a run. A wrong graph or input, or a missing key, is refused before any call."""
    run, repeats = await to_thread.run_sync(prepare, body, host)
    return StartedRun(run_id=await host.runs.start(run), repeats=repeats)


@router.get("/runs")
def list_runs(
    host: Hosted,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    skip: Annotated[int, Query(ge=0, le=1 << 31)] = 0,
    name: str | None = None,
) -> list[ListedRun]:
    """The journal's runs, the newest first. Those of the command line are among them."""
    return [ListedRun(**run.to_dict()) for run in host.runs.journal.runs(limit, skip, name=name)]


@router.get("/runs/{run_id}")
def read_run(run_id: str, host: Hosted) -> RunDetail:
    """What a run was asked, and how it stands."""
    run = host.runs.firing_index(run_id).description
    graph = run.graph
    return RunDetail(
        **host.runs.journal.find(run_id).to_dict(),
        path=run.graph_file,
        until=run.until,
        pinned=list(run.pinned.nodes) if run.pinned else [],
        inputs=run.inputs,
        secrets=list(run.secrets),
        blocks={name: node.block for name, node in graph.nodes.items()},
        outputs=list(graph.outputs),
        outline=outline(graph).nodes,
        state=host.runs.state(run_id),
    )


@router.get(
    "/runs/{run_id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {"schema": _EVENT_DATA}}}},
)
async def stream_events(run_id: str, host: Hosted) -> StreamingResponse:
    """Server-sent events: `progress` up to ten times a second, and `finished` last.

    Each holds the run's whole `RunState`, so a client that reconnects has missed nothing.
    """
    first = await to_thread.run_sync(host.runs.state, run_id)

    async def events() -> AsyncIterator[bytes]:
        state, sent = first, None
        while state.status == "running":
            if state != sent:
                yield _event(b"progress", state)
            await anyio.sleep(_TICK_SECONDS)
            state, sent = await to_thread.run_sync(host.runs.state, run_id), state
            if host.runs.closing and state.status == "running":
                return
        yield _event(b"finished", state)

    return StreamingResponse(events(), media_type="text/event-stream")


@router.post("/runs/{run_id}/cancel", status_code=202)
async def cancel_run(run_id: str, host: Hosted) -> RunReference:
    """Stop a run. It keeps what it has finished."""
    await host.runs.cancel(run_id)
    return RunReference(run_id=run_id)


@router.post("/runs/{run_id}/resume", status_code=202)
async def resume_run(run_id: str, host: Hosted, body: ResumeRequest | None = None) -> RunReference:
    """Retry what failed or never finished. Nothing that succeeded is paid for again."""
    run = await to_thread.run_sync(reopen, run_id, body or ResumeRequest(), host)
    return RunReference(run_id=await host.runs.start(run))


def _event(name: bytes, state: RunState) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name, dump_json(state.model_dump()))
