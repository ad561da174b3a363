"""What a run gave: its result, the values at each node, and files of them."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response

from block_runtime.errors import UsageError
from block_runtime.results import RunResult
from block_runtime.server.host import Hosted
from block_runtime.server.lines import BATCH, Followed, Table, ValueLine, ValuePage, trace
from block_runtime.server.state import RunTimeline, timeline
from block_runtime.tables import Batch, render_results
from block_runtime.tables.layout import batch_records

router = APIRouter(tags=["results"], prefix="/runs/{run_id}")


def _followed(
    level: Annotated[list[str], Query(default_factory=list, description="A table's `levels`.")],
    row: Annotated[list[int], Query(default_factory=list, description="A line's `row`.")],
) -> Followed:
    return Followed(level, row)


Following = Annotated[Followed, Depends(_followed)]
Node = Annotated[str | None, Query(description="With none, the graph's outputs.")]
Pin = Annotated[str | None, Query(description="An output. With none, the node's inputs.")]


@router.get("/result")
def read_result(run_id: str, host: Hosted) -> dict[str, Any]:
    """The result of a run that has ended, as `exa-blocks run --json` prints it."""
    return host.runs.result(run_id).to_dict()


@router.get("/lines")
def read_lines(
    run_id: str,
    host: Hosted,
    followed: Following,
    node: Node = None,
    pin: Pin = None,
    skip: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> ValuePage:
    """A page of a node's inputs or outputs. With `level` and `row`, only those of that row.

    With neither `node` nor `pin`, a batch's rows beside their outputs.
    """
    if node:
        with host.runs.tally(run_id).current() as tally:
            table = Table(tally, node, pin, followed)
        lines = list(table.lines(skip, skip + limit))
        return ValuePage(total=len(table.places), levels=table.levels, lines=lines)
    result, batch = host.runs.result(run_id), _batch(run_id, host)
    if batch and result.rows and not pin:
        page = Batch(batch.columns, batch.rows[skip : skip + limit])
        records = enumerate(batch_records(page, result.rows[skip : skip + limit]), skip)
        lines = [
            ValueLine(row=[n], value=record, status=result.rows[n].status) for n, record in records
        ]
        return ValuePage(total=len(batch.rows), levels=[BATCH], lines=lines)
    values = given if isinstance(given := _output(result, pin), list) else [given]
    lines = [ValueLine(row=[], value=value) for value in values[skip : skip + limit]]
    return ValuePage(total=len(values), levels=[], lines=lines)


@router.get("/download", response_class=Response)
def download(
    run_id: str,
    host: Hosted,
    format: Literal["csv", "xlsx", "json"],
    node: Node = None,
    pin: Pin = None,
) -> Response:
    """The same lines as a file. With neither `node` nor `pin`, what `run --out` would write."""
    if node:
        with host.runs.tally(run_id).current() as tally:
            table = Table(tally, node, pin, Followed())
        name = pin or "inputs"
        content = render_results(format, {name: [_record(line, name) for line in table.lines()]})
    elif pin:
        content = render_results(format, {pin: _output(host.runs.result(run_id), pin)})
    else:
        result = host.runs.result(run_id)
        content = render_results(format, result.outputs, _batch(run_id, host), result.rows or ())
    headers = {"content-disposition": f'attachment; filename="results.{format}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.get("/trace")
def trace_row(run_id: str, host: Hosted, followed: Following) -> dict[str, str]:
    """How each node that had a part in a row fared in it: `ok`, `failed` or `skipped`."""
    with host.runs.tally(run_id).current() as tally:
        return trace(tally, followed)


@router.get("/timeline")
def read_timeline(run_id: str, host: Hosted) -> RunTimeline:
    """When each node was at work, in seconds from the start."""
    with host.runs.tally(run_id).current() as tally:
        return timeline(tally)


def _output(result: RunResult, pin: str | None) -> Any:
    if pin is None or pin not in result.outputs:
        names = ", ".join(result.outputs) or "none"
        raise UsageError(
            f"Give `node`, or one of the run's outputs as `pin`: {names}.", "not_found"
        )
    return result.outputs[pin]


def _batch(run_id: str, host: Hosted) -> Batch | None:
    return host.runs.tally(run_id).request.batch


def _record(line: ValueLine, name: str) -> Any:
    if line.error:
        return {"error": line.error}
    return line.value if isinstance(line.value, dict) else {name: line.value}
