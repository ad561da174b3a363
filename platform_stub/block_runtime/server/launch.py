"""Turns a request into a run, or into the quote for one."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pydantic import Base64Bytes, Field, StrictFloat

from block_runtime.engine.run import Options, Run
from block_runtime.errors import GraphError, Problem, UsageError, suggest
from block_runtime.graph.model import Graph
from block_runtime.journal.codec import dump
from block_runtime.money import DEFAULT_CAP, as_text, dollars
from block_runtime.server.api_types import (
    ApiReply,
    ApiRequest,
    EstimateJson,
    GraphJson,
)
from block_runtime.server.host import Host
from block_runtime.server.trials import pinned, up_to
from block_runtime.tables import Batch


class GraphRequest(ApiRequest):
    path: str | None = Field(None, description="A file of the folder. It need not exist yet.")
    graph: GraphJson | None = Field(None, description="The graph, if not that in the file.")


class UploadedSheet(ApiRequest):
    name: str = Field(description="The file's name, whose ending tells its format.")
    content: Base64Bytes
    sheet: str | None = Field(None, description="Which sheet of a workbook.")


class PinnedOutputs(ApiRequest):
    run_id: str
    nodes: list[str] = Field(description="They and those before them give that run's outputs.")


class LaunchRequest(GraphRequest):
    inputs: dict[str, Any] = {}
    sheet: UploadedSheet | None = Field(
        None, description="The graph runs once for each of its rows."
    )
    sandbox: bool = False
    budget: str | StrictFloat | None = None
    cache: bool = True
    until: str | None = Field(None, description="Run only this node and those that it needs.")
    pins: PinnedOutputs | None = None


class ResumeRequest(ApiRequest):
    budget: str | StrictFloat | None = Field(
        default=None, description="A new cap, for the whole run."
    )
    secrets: dict[str, Any] = {}


class EstimateReply(ApiReply):
    estimate: EstimateJson = Field(description="As `exa-blocks estimate --json` prints it.")
    cap: str
    rows: int | None = Field(description="Those of the sheet.")
    notices: list[str]
    missing_keys: list[Problem]


@dataclass
class _Job:
    graph: Graph
    batch: Batch | None
    options: Options


def quote(launch: LaunchRequest, host: Host) -> EstimateReply:
    job = _job(launch, host)
    plan = job.graph.plan(job.options.get("replace"))
    if plan.problems:
        raise GraphError(plan.problems)
    caps = [dollars(job.options["budget"]), job.graph.budget]
    credentials = None if host.runs.journal.remote else job.options.get("credentials")
    return EstimateReply(
        estimate=plan.estimate(launch.inputs, job.batch.inputs if job.batch else None).to_dict(),
        cap=as_text(min(cap for cap in caps if cap is not None)),
        rows=len(job.batch.rows) if job.batch else None,
        notices=job.batch.notices if job.batch else [],
        missing_keys=plan.missing_keys(credentials) if credentials else [],
    )


def prepare(launch: LaunchRequest, host: Host) -> Run:
    job = _job(launch, host)
    details = launch.model_dump(include={"path", "until", "pins"}, exclude_none=True)
    details["no_cache"] = job.options.get("cache") is None
    trial = bool(launch.until or job.options.get("replace"))
    if launch.sandbox or host.sandbox_only:
        details |= host.sandbox_details
    return host.runs.journal.new_run(
        job.graph, launch.inputs, batch=job.batch, details=details, trial=trial, **job.options
    )


def reopen(run_id: str, resume: ResumeRequest, host: Host) -> Run:
    sandbox = bool(host.runs.journal.find(run_id).sandbox)
    if host.sandbox_only and not sandbox:
        raise UsageError("This is a real run. Start the builder without --sandbox to resume it.")
    tally, options = host.runs.tally(run_id), host.options(sandbox)
    if sandbox and any(tally.request.details.get(k) != v for k, v in host.sandbox_details.items()):
        message = "This run searched another sandbox. Go on with `exa-blocks resume {}`."
        raise UsageError(message.format(tally.run_id), "wrong_sandbox")
    options["budget"] = None if resume.budget is None else _amount(resume.budget)
    if tally.request.details.get("no_cache"):
        options["cache"] = None
    if pins := tally.request.details.get("pins"):
        options["replace"] = pinned(tally.graph, pins["nodes"], host.runs.tally(pins["run_id"]))
    return host.runs.journal.resume(tally.run_id, secrets=resume.secrets, **options)


def _job(launch: LaunchRequest, host: Host) -> _Job:
    sandbox = launch.sandbox or host.sandbox_only
    graph, batch = host.folder.graph(launch.path, launch.graph), None
    named = graph.nodes.keys()
    if launch.until:
        graph = up_to(graph, launch.until)
    if sheet := launch.sheet:
        batch = host.folder.batch(sheet.name, sheet.content, sheet.sheet, graph, [*launch.inputs])
    options = host.options(sandbox)
    caps = (launch.budget, options.get("budget"), DEFAULT_CAP)
    options["budget"] = _amount(next(cap for cap in caps if cap is not None))
    if not launch.cache:
        options["cache"] = None
    if (pins := launch.pins) and pins.nodes:
        past = host.runs.tally(pins.run_id)
        if unknown := set(pins.nodes) - named - past.graph.nodes.keys():
            message = f"There is no node '{min(unknown)}' to pin.{suggest(min(unknown), named)}"
            raise UsageError(message, "unknown_node")
        if host.runs.journal.find(pins.run_id).sandbox and not sandbox:
            message = "The pinned outputs come from the sandbox. Unpin them for a real run."
            raise UsageError(message, "not_pinned")
        if _cells(past.request.batch) != _cells(batch):
            message = "The pinned outputs belong to other rows. Use the same sheet, or unpin them."
            raise UsageError(message, "not_pinned")
        options["replace"] = pinned(graph, pins.nodes, past)
    return _Job(graph, batch, options)


def _cells(batch: Batch | None) -> bytes:
    return dump(batch and batch.rows)


def _amount(given: object) -> Decimal:
    if (usd := dollars(given)) is None:
        raise UsageError(f"The cap '{given}' is no amount. Give US dollars, such as 2.50.")
    return usd
