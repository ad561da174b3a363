"""How a run stands: what the builder shows on each node, and its timeline."""

from __future__ import annotations

from collections import Counter
from itertools import islice

from pydantic import Field

from block_runtime.events import Event, Fired, Progress, Started
from block_runtime.money import ZERO, as_text, credits
from block_runtime.results import Failure, Notice, RunResult
from block_runtime.server.api_types import (
    ApiReply,
)
from block_runtime.server.tally import NodeTally, Tally

MAX_LISTED = 20
"""Errors, and notices, of one node. The table of its outputs has every error."""
_BARS = 400
_PAUSE = 1.0


class NodeState(ApiReply):
    running: int = 0
    statuses: dict[str, int] = Field({}, description="Its firings: ok, partial, failed or cut.")
    counts: dict[str, int] = Field({}, description="How many values each output gave.")
    lengths: dict[str, int] = Field({}, description="How many items each list output held.")
    failures: int = 0
    usd: str = "0"
    progress: str = ""
    errors: list[Failure] = []
    notices: list[Notice] = []


class RunState(ApiReply):
    run_id: str
    status: str = Field(description="That of a result, or `running`, or `interrupted`.")
    usd: str
    credits: int
    estimated: bool
    elsewhere: dict[str, int] = Field(description="Work that a provider bills apart.")
    nodes: dict[str, NodeState]
    errors: list[Failure] = Field(description="Those of no node.")
    notices: list[Notice] = Field(description="Those of no node.")


class RunTimeline(ApiReply):
    seconds: float
    nodes: dict[str, list[tuple[float, float]]] = Field(description="When each was at work.")


class Activity:
    """Listens to a run for what the journal does not keep: the work under way."""

    def __init__(self) -> None:
        self.running: Counter[str] = Counter()
        self.progress: dict[str, str] = {}
        self.notices: list[Notice] = []

    def __call__(self, event: Event) -> None:
        match event:
            case Started():
                self.running[event.node] += 1
            case Fired() if self.running[event.node]:  # workers tell only of a firing's end
                self.running[event.node] -= 1
                self.progress.pop(event.node, None)
            case Progress():
                self.progress[event.node] = event.text[-200:]
            case Notice(node=None):
                self.notices.append(event)


def run_state(tally: Tally, status: str, result: RunResult | None, activity: Activity) -> RunState:
    """A nested graph's cost and notices count for the node that holds it."""
    costs = result.cost.by_node if result else {n: node.usd for n, node in tally.nodes.items()}
    notices = result.notices if result else list(activity.notices)
    if not result:
        notices += [Notice(n, *said) for n, node in tally.nodes.items() for said in node.notices]
    spent = dict.fromkeys(tally.graph.nodes, ZERO)
    told: dict[str, list[Notice]] = {}
    for name, usd in costs.items():
        spent[_outer(name)] = spent.get(_outer(name), ZERO) + usd
    for notice in notices:
        told.setdefault(_outer(notice.node), []).append(notice)
    nodes = {}
    for name, usd in spent.items():
        node = tally.nodes.get(name, NodeTally())
        nodes[name] = NodeState(
            running=activity.running[name],
            statuses=+node.statuses,
            counts=+node.counts,
            lengths=dict(node.lengths),
            failures=sum(map(len, node.errors.values())),
            usd=as_text(usd),
            progress=activity.progress.get(name, ""),
            errors=list(islice((e for row in node.errors.values() for e in row), MAX_LISTED)),
            notices=told.get(name, [])[:MAX_LISTED],
        )
    total = sum(spent.values(), ZERO)
    return RunState(
        run_id=tally.run_id,
        status=status,
        usd=as_text(total),
        credits=credits(total),
        estimated=bool(result and result.cost.estimated),
        elsewhere=dict(result.cost.elsewhere) if result else {},
        nodes=nodes,
        errors=[e for e in result.errors if not e.node][:MAX_LISTED] if result else [],
        notices=told.get("", []),
    )


def timeline(tally: Tally) -> RunTimeline:
    """A pause, as before a resume, is cut to a second. Firings too close to tell apart are one."""
    firings = sorted(
        (mark.started, mark.seconds, name)
        for name, node in tally.nodes.items()
        if name in tally.graph.nodes
        for mark in node.marks.values()
    )
    zero, end, spans = firings[0][0] if firings else 0, 0.0, []
    for started, seconds, name in firings:
        zero += max(0, started - zero - end - _PAUSE)
        spans.append((name, started - zero, started - zero + seconds))
        end = max(end, started - zero + seconds)
    nodes: dict[str, list[tuple[float, float]]] = {}
    for name, start, stop in spans:
        bars = nodes.setdefault(name, [])
        if bars and start <= bars[-1][1] + end / _BARS:
            bars[-1] = bars[-1][0], max(bars[-1][1], stop)
        else:
            bars.append((start, stop))
    return RunTimeline(seconds=end, nodes=nodes)


def _outer(node: str | None) -> str:
    return (node or "").partition("/")[0]
