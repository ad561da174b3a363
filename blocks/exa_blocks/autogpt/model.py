"""The data of an agent: as AutoGPT's export holds it, and its nodes and links once read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from block_runtime.plugin import MAX_NODES, Node
from exa_blocks.autogpt.blocks.agent_io import INPUT_TYPES, output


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


class SavedAgent(BaseModel):
    """The fields of an export that matter. The others are derived, or tell where it came from."""

    id: str = ""
    version: int = 1
    name: str = ""
    description: str = ""
    instructions: str | None = None
    recommended_schedule_cron: str | None = None
    nodes: list[SavedNode] = Field(max_length=MAX_NODES)
    links: list[SavedLink] = Field([], max_length=10 * MAX_NODES)
    sub_graphs: list[SavedAgent] = []

    def pin_names(self) -> tuple[set[str], set[str]]:
        """The names of its inputs, and of its outputs."""
        names = [(node.block_id, str(node.input_default.get("name"))) for node in self.nodes]
        return (
            {name for block, name in names if block in INPUT_TYPES},
            {name for block, name in names if block == output.id},
        )


class AgentLink(NamedTuple):
    """A link between two nodes, which it knows by name and not by id."""

    source: str
    source_pin: str
    sink: str
    sink_pin: str
    static: bool


@dataclass
class AgentNode(Node):
    """A node, with the ids that the export has for it and for its block."""

    id: str = ""
    block_id: str = ""


def schema_pins(settings: Mapping[str, Any], side: str) -> set[str]:
    """The pins that a sub-graph's node declares. `side` is `input` or `output`."""
    match settings.get(f"{side}_schema"):
        case {"properties": dict(pins)}:
            return set(pins)
    return set()
