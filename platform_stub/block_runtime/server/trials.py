"""Runs for trying things out: up to one node, or with the outputs of some nodes pinned."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from block_runtime.block import Block, BlockOutput
from block_runtime.engine.context import Context
from block_runtime.errors import BlockError, UsageError, suggest
from block_runtime.events import RowPath
from block_runtime.graph.model import Graph
from block_runtime.graph.step import Step, output_pins
from block_runtime.money import Estimate
from block_runtime.server.outline import native
from block_runtime.server.tally import Stored, Tally


def upstream(graph: Graph, nodes: Iterable[str]) -> set[str]:
    """These nodes, and all that feed them."""
    native(graph)
    found, waiting = set(), list(nodes)
    while waiting:
        if (name := waiting.pop()) not in graph.nodes:
            message = f"The graph has no node '{name}'.{suggest(name, graph.nodes)}"
            raise UsageError(message, "unknown_node")
        found.add(name)
        owners = {_owner(source) for source in graph.nodes[name].link.values()}
        waiting += (owners & graph.nodes.keys()) - found
    return found


def up_to(graph: Graph, node: str) -> Graph:
    """The graph without what `node` does not need.

    What the rest would read stays an output, as a block may ask only for what is read.
    """
    kept, data = upstream(graph, [node]), graph.to_dict()
    links = {name: list(other.link.values()) for name, other in graph.nodes.items()}
    read = [s for name in links if name not in kept for s in links[name]]
    read = [s for s in [*read, *graph.outputs.values()] if _owner(s) in kept]
    if node not in map(_owner, read) and (step := graph.plan().steps.get(node)):
        read += [f"{node}.{pin}" for pin in output_pins(step.block.Output)[:1]]
    used = {".".join(s.split(".")[:2]) for name in kept for s in links[name]}
    inputs = {
        name: schema if f"inputs.{name}" in used else {"default": None} | schema
        for name, schema in graph.inputs.items()
    }
    nodes = {name: spec for name, spec in data["nodes"].items() if name in kept}
    return Graph.from_dict(
        data | {"inputs": inputs, "nodes": nodes, "outputs": {s: s for s in read}}
    )


def pinned(graph: Graph, nodes: Iterable[str], past: Tally) -> dict[str, type[Block]]:
    """Blocks that give again what `nodes` gave in a past run.

    The nodes that feed them are pinned too: they would be paid for in vain, and fresh rows of
    theirs would meet old ones.
    """
    plan, blocks = graph.plan(), {}
    before = {step.name: step for step in _within(past.graph.plan().steps.values())}
    frozen = upstream(graph, [name for name in nodes if name in graph.nodes])
    for step in _within(plan.steps[name] for name in frozen if name in plan.steps):
        if not (old := before.get(step.name)) or old.block.name != step.block.name:
            message = f"'{step.name}' was not part of the pinned run. Unpin the nodes after it."
            raise UsageError(message, "not_pinned")
        if not step.block.role:  # these do nothing but pass on what the others give
            firings = past.stored(step.name)
            # A run from the shell or on workers keeps only the outputs that its links read.
            given = {pin for f in firings.values() for pin, v in f.outputs if v not in (None, [])}
            if lacking := step.wanted - old.wanted - given - {"error"}:
                message = (
                    f"The pinned run has no '{step.name}.{min(lacking)}'. Unpin, and run again."
                )
                raise UsageError(message, "not_pinned")
            blocks[step.name] = _replaying(step, firings)
    return blocks


def _owner(source: str) -> str:
    return source.partition(".")[0]


def _within(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if step.child:
            yield from _within(step.child.steps.values())


def _replaying(step: Step, firings: Mapping[RowPath, Stored]) -> type[Block]:
    sizes: dict[str, int] = {}
    for firing in firings.values():
        for pin, values in firing.by_pin().items():
            is_list = pin not in step.each and isinstance(values[0], list)
            sizes[pin] = max(sizes.get(pin, 0), len(values[0] if is_list else values))

    class Pinned(type(step.block)):  # type: ignore[misc]
        providers = ()

        async def run(self, inputs: Any, ctx: Context) -> BlockOutput:
            firing = firings.get(ctx.row)
            if not firing or firing.status == "cut":
                raise BlockError("The pinned run did not finish this row. Unpin it.", "not_pinned")
            if firing.inputs is not None and firing.inputs != ctx.inputs:
                ctx.notice("pin_outdated", "It is pinned, so its new inputs had no effect.")
            failures = {tuple(e.row): BlockError(e.message, e.code) for e in firing.errors}
            for pin, value in firing.outputs:
                row = (*ctx.row, ctx.yielded.get(pin, 0))
                failed = value is None and pin in step.each and row in failures
                yield pin, failures[row] if failed else value
            if firing.status == "failed":
                raise BlockError(firing.errors[-1].message, firing.errors[-1].code)

        def estimate(self, inputs: Any, unknown: Mapping[str, int | None]) -> Estimate:
            return Estimate(items=sizes)

    return Pinned
