"""The keys that a graph file may have, and what each may hold."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from block_runtime.block import JsonSchema
from block_runtime.errors import GraphError, Problem, suggest
from block_runtime.money import dollars

if TYPE_CHECKING:
    from block_runtime.graph.model import Graph

GRAPH_VERSION = 1
MAX_NODES = 10_000


@dataclass
class Node:
    block: str
    set: dict[str, Any] = field(default_factory=dict)
    link: dict[str, str] = field(default_factory=dict)
    optional: bool = False
    timeout: float | None = None
    credential: str | None = None
    description: str = ""
    position: list[float] | None = None
    """Where the visual builder draws it."""
    graph: Graph | None = None
    """What a `flow.graph` node nests."""


@dataclass
class Shape:
    version: int
    nodes: dict[str, Node] = field(default_factory=dict)
    name: str = ""
    description: str = ""
    budget: float | str | None = None
    inputs: dict[str, JsonSchema] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)


def _is(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in kinds


def _is_name(value: Any) -> bool:
    return type(value) is str and len(value) < 25 and value.replace("-", "_").isidentifier()


_Rules = Mapping[str, tuple[Callable[[Any], bool], str]]
_TEXT = (_is(str), "text")
_SOURCE = "a source such as `find.result.url`; a constant goes under `set`"
_GRAPH: _Rules = {
    "version": (
        lambda v: v in (GRAPH_VERSION, str(GRAPH_VERSION)),
        f"{GRAPH_VERSION}; a higher one needs a newer exa-blocks",
    ),
    "name": _TEXT,
    "description": _TEXT,
    "budget": (lambda v: dollars(v) is not None, "US dollars, such as 0.50"),
    "inputs": (_is(dict), "a mapping of names to JSON Schemas"),
    "nodes": (
        lambda v: type(v) is dict and len(v) <= MAX_NODES,
        "a mapping of at most 10,000 nodes",
    ),
    "outputs": (_is(dict), "a mapping of names to sources"),
}
_NODE: _Rules = {
    "block": (_is(str), "a block's name, such as flow.value"),
    "set": (_is(dict), "a mapping of pins to values"),
    "link": (_is(dict), "a mapping of pins to sources"),
    "optional": (_is(bool), "true or false"),
    "timeout": (lambda v: type(v) in (int, float) and v > 0, "seconds, above 0 and without quotes"),
    "credential": (_is_name, "the short name of a stored key, and never the key itself"),
    "description": _TEXT,
    "position": (lambda v: type(v) is list and len(v) == 2, "[x, y]"),
}


def read_shape(data: Any) -> Shape:
    """Raises every fault of form at once. A key with no value counts as left out."""
    problems: list[Problem] = []

    def refuse(path: tuple[str, ...], message: str) -> None:
        problems.append(Problem("invalid_graph", message, path))

    def keys(given: Any, rules: _Rules, needed: str, *path: str) -> dict[str, Any]:
        what = f"Node '{path[-1]}'" if path else "A graph"
        if not isinstance(given, dict):
            refuse(path, f"{what} must be a mapping, with the keys {', '.join(rules)}.")
            return {}
        if given.get(needed) is None:
            refuse(path, f"{what} needs `{needed}`, which is {rules[needed][1]}.")
        kept = {}
        for key, value in given.items():
            if key not in rules:
                refuse((*path, key), f"{what} cannot have '{key}'.{suggest(key, rules)}")
            elif value is not None and not rules[key][0](value):
                refuse((*path, key), f"`{key}` must be {rules[key][1]}.")
            elif value is not None:
                kept[key] = value
        return kept

    def sources(links: Mapping[str, Any], *path: str) -> None:
        for name, source in links.items():
            if not isinstance(source, str):
                refuse((*path, name), f"'{name}' must be {_SOURCE}.")

    top = keys(data, _GRAPH, "version")
    nodes = {
        name: keys(node, _NODE, "block", "nodes", name)
        for name, node in top.pop("nodes", {}).items()
    }
    for name, node in nodes.items():
        sources(node.get("link", {}), "nodes", name, "link")
        if name in ("", "inputs") or "." in name or "/" in name:
            refuse(("nodes", name), f"Rename '{name}': a node is not `inputs`, and has no . or /.")
    inputs: dict[str, Any] = {
        name: {} if s is None else s for name, s in top.pop("inputs", {}).items()
    }
    for name, schema in inputs.items():
        if not isinstance(schema, dict) or "." in name:
            example = "a name without a dot and a JSON Schema, as in `topic: {type: string}`"
            refuse(("inputs", name), f"The input '{name}' needs {example}.")
    sources(top.get("outputs", {}), "outputs")
    if problems:
        raise GraphError(problems)
    return Shape(**top, inputs=inputs, nodes={name: Node(**node) for name, node in nodes.items()})
