"""Draws a graph of another format, such as an AutoGPT agent, which the builder cannot edit."""

from __future__ import annotations

from pydantic import Field

from block_runtime.graph.model import Graph
from block_runtime.server.api_types import (
    ApiReply,
    BlockJson,
    GraphJson,
)


class DrawnWire(ApiReply):
    source: str
    source_pin: str
    sink: str
    sink_pin: str


class ForeignDrawing(ApiReply):
    format: str
    graph: GraphJson = Field(description="Its inputs and nodes, as a native graph has them.")
    wires: list[DrawnWire]
    blocks: list[BlockJson] = Field(description="Its blocks that `/api/blocks` may not list.")


def drawing(graph: Graph) -> ForeignDrawing:
    """What the builder needs to draw `graph`.

    A graph of another format has a `format`, and `links` with the fields of a `DrawnWire`.
    """
    nodes = {
        name: {"block": n.block, "set": n.set, "description": n.description}
        for name, n in graph.nodes.items()
    }
    about = {"name": graph.name, "description": graph.description, "inputs": graph.inputs}
    links = getattr(graph, "links", ())
    return ForeignDrawing(
        format=getattr(graph, "format", ""),
        graph={"version": 1, **about, "nodes": nodes},
        wires=[DrawnWire.model_validate(link, from_attributes=True) for link in links],
        blocks=[block.describe() for block in graph.blocks.values()],
    )
