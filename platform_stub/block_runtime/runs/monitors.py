"""What front ends need to know of monitors."""

from __future__ import annotations

from block_runtime.graph.definition import Node, ParsedGraph
from block_runtime.results import RunResult, outlines_of
from block_runtime.store.delivery import has_passed_items
from block_runtime.store.store import Store


def is_monitor(graph: ParsedGraph) -> bool:
    return any(map(_passes_only_new, graph.nodes.values()))


def found_nothing_new(graph: ParsedGraph, result: RunResult, journal: Store | None) -> bool:
    """Whether a monitor's outputs are empty, but for its inputs and such as a count of 0."""
    if not is_monitor(graph):
        return False
    uninformative = {"inputs"}
    if journal and not has_passed_items(journal.db, result.run_id):
        uninformative |= _behind_only_new(graph)
    names = [name for name, source in graph.outputs.items() if _node(source) not in uninformative]
    rows = outlines_of(result.outcomes)
    return all(row.outputs.get(name) in (None, [], "") for row in rows for name in names)


def _passes_only_new(node: Node) -> bool:
    return node.block == "flow.only_new" or bool(node.graph and is_monitor(node.graph))


def _behind_only_new(graph: ParsedGraph) -> set[str]:
    found: set[str] = set()
    reached = {name for name, node in graph.nodes.items() if _passes_only_new(node)}
    while reached:
        found |= reached
        reached = {
            name
            for name, node in graph.nodes.items()
            if name not in found and not reached.isdisjoint(map(_node, node.link.values()))
        }
    return found


def _node(source: str) -> str:
    return source.partition(".")[0]
