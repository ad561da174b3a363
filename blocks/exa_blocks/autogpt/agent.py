"""An agent in AutoGPT's export format, as a graph."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace as changed
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from block_runtime import Block, Graph, GraphError
from block_runtime.plugin import (
    GRAPH_VERSION,
    MAX_NESTING,
    MAX_NODES,
    JsonSchema,
    Plan,
    Problem,
    describe_invalid,
)
from exa_blocks.autogpt.blocks import MISSING_BLOCK_NAMES, block_with_id, is_static
from exa_blocks.autogpt.blocks.agent_io import INPUT_TYPES, SubGraph, choice_input, note, output
from exa_blocks.autogpt.coercion import Warn, coercer
from exa_blocks.autogpt.model import (
    AgentLink,
    AgentNode,
    SavedAgent,
    SavedLink,
    SavedNode,
    schema_pins,
)
from exa_blocks.autogpt.plan import AgentPlan

_READABLE_ID = re.compile(r"(?![0-9a-fA-F]{8}-)[\w -]{1,60}")
_SECRET_SETTING = re.compile(r"(\w*_)?(credentials|api_key|bot_token)")


def read(data: Mapping[str, Any]) -> Agent | None:
    """The format's entry point: the agent in `data`, or None if that is no AutoGPT export."""
    if not isinstance(nodes := data.get("nodes"), list):
        return None
    if "links" not in data and not any(isinstance(n, dict) and "block_id" in n for n in nodes):
        return None
    try:
        saved = SavedAgent.model_validate({k: v for k, v in data.items() if v is not None})
    except ValidationError as error:
        message = f"This is no whole AutoGPT export ({describe_invalid(error)}). Export it again."
        raise _graph_error(message) from None
    return Agent(saved)


class Agent(Graph):
    """A graph that runs by AutoGPT's rule.

    Several links may lead to one pin. `links` has them all, and a node's own `link` the first.
    """

    format = "autogpt"

    def __init__(self, saved: SavedAgent, outer: tuple[Agent, ...] = ()) -> None:
        """`outer` has the agents that it is a sub-graph of, outermost first."""
        super().__init__(
            {"version": GRAPH_VERSION, "name": saved.name, "description": saved.description}
        )
        self.saved, self._total_nodes = saved, 0
        top = outer[0] if outer else self
        top._total_nodes += len(saved.nodes) + 1
        if len(outer) > MAX_NESTING or top._total_nodes > 10 * MAX_NODES:
            raise _graph_error(
                f"The sub-graph '{saved.name}' holds itself, or lies over {MAX_NESTING} deep, or "
                f"takes the agent over {10 * MAX_NODES:,} nodes. Flatten or split it.",
                "graph_too_large",
            )
        self.members: dict[str, AgentNode] = {}
        """The same as `nodes`, typed so that their ids can be read."""
        self.links: list[AgentLink] = []
        names = self._add_nodes()
        self.nodes = dict(self.members)
        for link in saved.links:
            self._add_link(link, names)
        for node in self.members.values():
            if node.block_id == SubGraph.id and (
                child := _find_sub_graph(node.set, top.saved.sub_graphs)
            ):
                node.graph = Agent(child, (*outer, self))
        self.data = {} if outer else saved.model_dump()

    def compile(self, replace: Mapping[str, type[Block]], prefix: str) -> Plan:
        return AgentPlan(self, self.members, self.links, replace, prefix)

    def adapt_inputs(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """A value of another type is converted as in AutoGPT, unless that would lose it."""
        converted = dict(inputs)
        for name, coerce in self._coercers.items():
            losses: list[str] = []
            if coerce and isinstance(inputs.get(name), str | int | float):
                value = coerce(inputs[name], losses.append)
                converted[name] = inputs[name] if losses else value
        return converted

    @cached_property
    def _coercers(self) -> dict[str, Callable[[Any, Warn], Any] | None]:
        return {name: coercer({"type": schema.get("type")}) for name, schema in self.inputs.items()}

    def locate(self, problems: Iterable[Problem]) -> list[Problem]:
        """Nobody edits an export by its lines, so a problem names its node's id instead."""
        return [changed(p, file=self.source.name if self.source else None) for p in problems]

    def _add_nodes(self) -> dict[str, str]:
        """Add the saved nodes, and return the name of each by its id."""
        names: dict[str, str] = {}
        taken = {saved.id for saved in self.saved.nodes}
        counts: Counter[str] = Counter()
        for saved in self.saved.nodes:
            if saved.id in names:
                raise _graph_error(f"Two nodes have the id '{saved.id}'. Give one another.")
            _remove_secrets(saved)
            block = block_with_id(saved.block_id)
            title = str(saved.metadata.get("customized_name") or "")
            name = saved.id
            if not _READABLE_ID.fullmatch(name):
                stem = _name_stem(saved, title, block)
                while name in taken:
                    counts[stem] += 1
                    name = stem if counts[stem] == 1 else f"{stem}_{counts[stem]}"
            taken.add(name)
            names[saved.id] = name
            self._add_node(name, "" if title == name else title, saved, block)
        return names

    def _add_node(self, name: str, title: str, saved: SavedNode, block: type[Block] | None) -> None:
        """Add one node, and the agent's input or output if it stands for one."""
        settings = saved.input_default
        self.members[name] = AgentNode(
            block.name if block else saved.block_id,
            settings,
            description=str(settings.get("text", "")) if block is note else title,
            position=_position(saved.metadata.get("position")),
            id=saved.id,
            block_id=saved.block_id,
        )
        if block:
            self.blocks[block.name] = block
        if isinstance(io_name := settings.get("name"), str) and io_name:
            if saved.block_id in INPUT_TYPES:
                self.inputs.setdefault(io_name, _input_schema(saved))
            elif block is output:
                self.outputs.setdefault(io_name, f"{name}.output")

    def _add_link(self, link: SavedLink, names: Mapping[str, str]) -> None:
        for end in (link.source_id, link.sink_id):
            if end not in names:
                message = f"A link names the node '{end}', which is not there. Remove the link."
                raise _graph_error(message, "unknown_node")
        source, sink = names[link.source_id], names[link.sink_id]
        static = link.is_static or is_static(self.members[source].block_id)
        self.links.append(AgentLink(source, link.source_name, sink, link.sink_name, static))
        self.members[sink].link.setdefault(link.sink_name, f"{source}.{link.source_name}")


def _remove_secrets(saved: SavedNode) -> None:
    """Remove keys and a secret input's value, which would end up in journals and exports."""
    settings = saved.input_default
    if saved.block_id in INPUT_TYPES and settings.get("secret"):
        settings.pop("value", None)
    for key in list(filter(_SECRET_SETTING.fullmatch, settings)):
        del settings[key]


def _find_sub_graph(settings: Mapping[str, Any], sub_graphs: list[SavedAgent]) -> SavedAgent | None:
    """The one sub-graph that a node's settings refer to, or None.

    Published agents name their sub-graphs by stale ids. Those are found by version and pins.
    """
    version = settings.get("graph_version")
    pins = schema_pins(settings, "input"), schema_pins(settings, "output")
    found = [saved for saved in sub_graphs if saved.id and saved.id == settings.get("graph_id")]
    if len(found) > 1:
        found = [saved for saved in found if saved.version == version][:1]
    found = found or [
        saved for saved in sub_graphs if saved.version == version and saved.pin_names() == pins
    ]
    return found[0] if len(found) == 1 else None


def _name_stem(saved: SavedNode, title: str, block: type[Block] | None) -> str:
    """A name for a node whose id is not readable, from its title or else its block."""
    settings = saved.input_default
    if saved.block_id in INPUT_TYPES or block is output:
        title = f"{'output' if block is output else 'input'} {settings.get('name', '')}"
    missing = re.sub(r"\B(?=[A-Z])", " ", MISSING_BLOCK_NAMES.get(saved.block_id, "unknown"))
    kind = block.name.removeprefix("autogpt.") if block else missing
    words = re.findall(r"[^\W_]+", str(title or settings.get("agent_name") or kind).lower())
    return "_".join(words)[:40].rstrip("_") or "node"


def _position(saved: Any) -> list[float] | None:
    match saved:
        case {"x": int(x) | float(x), "y": int(y) | float(y)}:
            return [x, y]
    return None


def _input_schema(saved: SavedNode) -> JsonSchema:
    settings, schema = saved.input_default, dict(INPUT_TYPES[saved.block_id])
    schema |= {k: settings[k] for k in ("title", "description") if isinstance(settings.get(k), str)}
    if settings.get("secret"):
        schema["secret"] = True
    options = settings.get("options") or settings.get("placeholder_values")
    if saved.block_id == choice_input.id and isinstance(options, list) and options:
        schema["enum"] = [str(option) for option in options]
    if settings.get("value") is not None:
        schema["default"] = settings["value"]
    elif settings.get("advanced"):
        schema.setdefault("default", None)
    return schema


def _graph_error(message: str, code: str = "invalid_graph") -> GraphError:
    return GraphError([Problem(code, message)])
