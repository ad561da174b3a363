"""Writes a graph in AutoGPT's export format."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from block_runtime import Graph, GraphError
from block_runtime.plugin import Problem
from exa_blocks.autogpt import pins
from exa_blocks.autogpt.agent import Agent
from exa_blocks.autogpt.model import AgentNode, schema_pins
from exa_blocks.autogpt.stock import DROP_IN_ADVICE, OUR_INPUTS, OUR_OUTPUTS
from exa_blocks.autogpt.translation import translate

_COPIED_FIELDS = ("name", "description", "instructions", "recommended_schedule_cron")


def export(graph: Graph, *, drop_in: bool = False) -> dict[str, Any]:
    """The graph as the JSON data of an AutoGPT export.

    With `drop_in`, it is for an AutoGPT that has our blocks installed. Raises `GraphError` with
    every reason why AutoGPT could not run it with the same meaning.
    """
    # A block that we lack is still one of AutoGPT's.
    lenient = ("unknown_block",) if isinstance(graph, Agent) else ()
    if problems := [problem for problem in graph.check() if problem.code not in lenient]:
        raise GraphError(problems)
    agent, problems = (graph, []) if isinstance(graph, Agent) else translate(graph, drop_in)
    if problems := [*problems, *_export_problems(agent, drop_in)]:
        raise GraphError(graph.locate(problems))
    descendants: dict[str, dict[str, Any]] = {}
    data = _export_data(agent, descendants)
    return {**data, "sub_graphs": list(descendants.values())}


def _export_data(agent: Agent, descendants: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The data of one agent. Its sub-graphs, at any depth, are added to `descendants` by id."""
    saved, nodes = agent.saved, []
    for index, node in enumerate(agent.members.values()):
        settings = node.set
        if isinstance(node.graph, Agent):
            child = _export_data(node.graph, descendants)
            descendants[child["id"]] = child
            settings = _sub_graph_settings(node.graph, child["id"], settings)
        x, y = node.position or (600 * index, 0)
        metadata = {**saved.nodes[index].metadata, "position": {"x": x, "y": y}}
        ids = {"id": node.id, "block_id": node.block_id}
        nodes.append({**ids, "input_default": deepcopy(settings), "metadata": metadata})
    graph_id = saved.id
    if not graph_id or descendants.get(graph_id, {}).get("version") not in (None, saved.version):
        graph_id = str(uuid5(NAMESPACE_URL, saved.model_dump_json()))
    links = [
        {
            "source_id": agent.members[link.source].id,
            "source_name": link.source_pin,
            "sink_id": agent.members[link.sink].id,
            "sink_name": link.sink_pin,
            "is_static": link.static,
        }
        for link in agent.links
    ]
    return {
        "id": graph_id,
        "version": saved.version,
        "is_active": True,
        **{key: getattr(saved, key) for key in _COPIED_FIELDS},
        "forked_from_id": None,
        "forked_from_version": None,
        "nodes": nodes,
        "links": links,
    }


def _sub_graph_settings(child: Agent, child_id: str, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of a sub-graph's node. AutoGPT finds the graph by id, and the pins here."""
    settings = {"inputs": {}, **settings, "user_id": ""}
    for side, names in (("input", child.inputs), ("output", child.outputs)):
        known = schema_pins(settings, side)
        if not known or names.keys() - known:
            properties = {pin: {"title": pin} for pin in (*names, *sorted(known))}
            settings[f"{side}_schema"] = {"type": "object", "properties": properties}
    return settings | {"graph_id": child_id, "graph_version": child.saved.version}


def _export_problems(agent: Agent, drop_in: bool) -> Iterator[Problem]:
    """All that AutoGPT would refuse or lose in an agent and its sub-graphs."""
    for name in agent.inputs:
        if name == "credentials" or name.endswith("_credentials"):
            yield Problem("not_exportable", f"AutoGPT reserves the input name '{name}'. Rename it.")
    read = {(link.source, pins.base(link.source_pin)) for link in agent.links}
    for name, node in agent.members.items():
        if isinstance(node.graph, Agent):
            yield from _export_problems(node.graph, drop_in)
        elif _has_key(node.set, "credentials"):
            yield _node_problem(name, "AutoGPT deletes every key named 'credentials'. Rename it.")
        if not drop_in:
            yield from _stock_problems(name, node, read)


def _stock_problems(name: str, node: AgentNode, read: set[tuple[str, str]]) -> Iterator[Problem]:
    """The pins in use that the stock block lacks. `read` has each linked output, with its node."""
    for pin, default in OUR_INPUTS.get(node.block, {}).items():
        if pin in map(pins.base, node.link) or node.set.get(pin) not in (None, default):
            yield _node_problem(name, f"the stock block has no input '{pin}'. {DROP_IN_ADVICE}")
    for pin in OUR_OUTPUTS.get(node.block, ()):
        if (name, pin) in read:
            yield _node_problem(name, f"the stock block has no output '{pin}'. {DROP_IN_ADVICE}")


def _node_problem(node: str, text: str) -> Problem:
    return Problem("not_exportable", f"Node '{node}': {text}", ("nodes", node))


def _has_key(value: Any, key: str) -> bool:
    if isinstance(value, dict):
        return key in value or _has_key(list(value.values()), key)
    return isinstance(value, list) and any(_has_key(item, key) for item in value)
