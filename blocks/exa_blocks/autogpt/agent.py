"""An agent in AutoGPT's export format, as a graph."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from dataclasses import replace as changed
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from block_runtime import Block, Graph, GraphError
from block_runtime.plugin import (
    GRAPH_VERSION,
    MAX_NESTING,
    MAX_NODES,
    JsonSchema,
    Node,
    Problem,
    describe_invalid,
)
from exa_blocks.autogpt.blocks import LACKING, block_with_id, is_static
from exa_blocks.autogpt.blocks.ends import INPUT_TYPES, SubGraph, choice_input, note, output
from exa_blocks.autogpt.coercion import Warn, coercer

if TYPE_CHECKING:
    from block_runtime.plugin import Plan

_READABLE = re.compile(r"(?![0-9a-fA-F]{8}-)[\w -]{1,60}")
_KEY = re.compile(r"(\w*_)?(credentials|api_key|bot_token)")


class SavedNode(BaseModel):
    id: str
    block_id: str
    input_default: dict[str, Any] = {}
    metadata: dict[str, Any] = {}


class SavedLink(BaseModel):
    source_id: str
    source_name: str
    sink_id: str
    sink_name: str
    is_static: bool = False


class Saved(BaseModel):
    """What counts in an export. All else in the file is derived, or tells where it came from."""

    id: str = ""
    version: int = 1
    name: str = ""
    description: str = ""
    instructions: str | None = None
    recommended_schedule_cron: str | None = None
    nodes: list[SavedNode] = Field(max_length=MAX_NODES)
    links: list[SavedLink] = Field([], max_length=10 * MAX_NODES)
    sub_graphs: list[Saved] = []

    def pins(self) -> tuple[set[str], set[str]]:
        """The names of its inputs, and of its outputs."""
        names = [(node.block_id, str(node.input_default.get("name"))) for node in self.nodes]
        return (
            {name for block, name in names if block in INPUT_TYPES},
            {name for block, name in names if block == output.id},
        )


class Link(NamedTuple):
    source: str
    source_pin: str
    sink: str
    sink_pin: str
    static: bool


@dataclass
class AgentNode(Node):
    id: str = ""
    block_id: str = ""


def read(data: Mapping[str, Any]) -> Agent | None:
    """The entry point of the format."""
    if not isinstance(nodes := data.get("nodes"), list):
        return None
    if "links" not in data and not any(isinstance(n, dict) and "block_id" in n for n in nodes):
        return None
    try:
        saved = Saved.model_validate({k: v for k, v in data.items() if v is not None})
    except ValidationError as error:
        message = f"This is no whole AutoGPT export ({describe_invalid(error)}). Export it again."
        raise _refusal(message) from None
    return Agent(saved)


class Agent(Graph):
    """`links` has every link. A node's own `link` shows just one for each pin."""

    format = "autogpt"

    def __init__(self, saved: Saved, outer: tuple[Agent, ...] = ()) -> None:
        """`outer` has the agents that it is a sub-graph of, outermost first."""
        super().__init__(
            {"version": GRAPH_VERSION, "name": saved.name, "description": saved.description}
        )
        self.saved, self._size = saved, 0
        top = outer[0] if outer else self
        top._size += len(saved.nodes) + 1
        if len(outer) > MAX_NESTING or top._size > 10 * MAX_NODES:
            raise _refusal(
                f"The sub-graph '{saved.name}' holds itself, or lies over {MAX_NESTING} deep, or "
                f"takes the agent over {10 * MAX_NODES:,} nodes. Flatten or split it.",
                "graph_too_large",
            )
        self.members: dict[str, AgentNode] = {}
        self.links: list[Link] = []
        names = self._add_nodes()
        self.nodes = dict(self.members)
        for link in saved.links:
            self._add_link(link, names)
        for node in self.members.values():
            if node.block_id == SubGraph.id and (
                child := _sub_graph(node.set, top.saved.sub_graphs)
            ):
                node.graph = Agent(child, (*outer, self))
        self.data = {} if outer else saved.model_dump()

    def compile(self, replace: Mapping[str, type[Block]], prefix: str) -> Plan:
        from exa_blocks.autogpt.plan import AgentPlan

        return AgentPlan(self, replace, prefix)

    def bind(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """A value of another type is converted as in AutoGPT, unless that would lose it."""
        bent = dict(inputs)
        for name, coerce in self._coercers.items():
            losses: list[str] = []
            if coerce and isinstance(inputs.get(name), str | int | float):
                value = coerce(inputs[name], losses.append)
                bent[name] = inputs[name] if losses else value
        return super().bind(bent)

    @cached_property
    def _coercers(self) -> dict[str, Callable[[Any, Warn], Any] | None]:
        return {name: coercer({"type": schema.get("type")}) for name, schema in self.inputs.items()}

    def locate(self, problems: Iterable[Problem]) -> list[Problem]:
        """Nobody edits an export by its lines, so a problem names its node's id instead."""
        return [changed(p, file=self.source.name if self.source else None) for p in problems]

    def _add_nodes(self) -> dict[str, str]:
        """Gives each node's name by its id."""
        names: dict[str, str] = {}
        taken = {saved.id for saved in self.saved.nodes}
        counts: Counter[str] = Counter()
        for saved in self.saved.nodes:
            if saved.id in names:
                raise _refusal(f"Two nodes have the id '{saved.id}'. Give one another.")
            settings = saved.input_default
            secret = ["value"] * (saved.block_id in INPUT_TYPES and bool(settings.get("secret")))
            for key in [*filter(_KEY.fullmatch, settings), *secret]:
                settings.pop(key, None)  # journals and exports hold this data
            block = block_with_id(saved.block_id)
            title = str(saved.metadata.get("customized_name") or "")
            name = saved.id
            if not _READABLE.fullmatch(name):
                stem = _stem(saved, title, block)
                while name in taken:
                    counts[stem] += 1
                    name = stem if counts[stem] == 1 else f"{stem}_{counts[stem]}"
            taken.add(name)
            names[saved.id] = name
            title = "" if title == name else title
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
            if isinstance(end := settings.get("name"), str) and end:
                if saved.block_id in INPUT_TYPES:
                    self.inputs.setdefault(end, _input_schema(saved))
                elif block is output:
                    self.outputs.setdefault(end, f"{name}.output")
        return names

    def _add_link(self, link: SavedLink, names: Mapping[str, str]) -> None:
        for end in (link.source_id, link.sink_id):
            if end not in names:
                message = f"A link names the node '{end}', which is not there. Remove the link."
                raise _refusal(message, "unknown_node")
        source, sink = names[link.source_id], names[link.sink_id]
        static = link.is_static or is_static(self.members[source].block_id)
        self.links.append(Link(source, link.source_name, sink, link.sink_name, static))
        self.members[sink].link.setdefault(link.sink_name, f"{source}.{link.source_name}")


def schema_pins(settings: Mapping[str, Any], side: str) -> set[str]:
    """The pins of a sub-graph's node, on the `input` or the `output` side."""
    match settings.get(f"{side}_schema"):
        case {"properties": dict(pins)}:
            return set(pins)
    return set()


def _sub_graph(settings: Mapping[str, Any], pool: list[Saved]) -> Saved | None:
    """Published agents name their sub-graphs by stale ids. Then the version and pins tell."""
    version = settings.get("graph_version")
    pins = schema_pins(settings, "input"), schema_pins(settings, "output")
    found = [saved for saved in pool if saved.id and saved.id == settings.get("graph_id")]
    if len(found) > 1:
        found = [saved for saved in found if saved.version == version][:1]
    found = found or [saved for saved in pool if saved.version == version and saved.pins() == pins]
    return found[0] if len(found) == 1 else None


def _stem(saved: SavedNode, title: str, block: type[Block] | None) -> str:
    settings = saved.input_default
    if saved.block_id in INPUT_TYPES or block is output:
        title = f"{'output' if block is output else 'input'} {settings.get('name', '')}"
    lacking = re.sub(r"\B(?=[A-Z])", " ", LACKING.get(saved.block_id, "unknown"))
    kind = block.name.removeprefix("autogpt.") if block else lacking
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


def _refusal(message: str, code: str = "invalid_graph") -> GraphError:
    return GraphError([Problem(code, message)])
