"""The block that turns a graph into a monitor."""

import json
from collections.abc import Mapping
from typing import Any

from block_runtime.block import Block, BlockOutput, Example, JsonSchema, Schema, SchemaField
from block_runtime.context import Context
from block_runtime.errors import BlockError
from block_runtime.library.flow import FilterBlock
from block_runtime.urls import canonical_url


class OnlyNewBlock(Block):
    """Let an item through unless an earlier run of this graph delivered it.

    The graph is known by its name and file. An item is delivered once its row has succeeded.
    """

    id = "5b0f6c0e-7a54-4f0b-9d1e-3c8a2f6d41b7"
    name = "flow.only_new"
    category = "LOGIC"
    reusable = False
    example = Example({"item": "https://example.com/a"}, {"item": "https://example.com/a"})

    class Input(Schema):
        item: Any = SchemaField(description="One item, such as a search's `result`.")
        key: Any = SchemaField(
            None, description="What tells items apart. By default the item's URL, else all of it."
        )
        group: str = SchemaField(
            "", description="Each group, such as a topic, has its own memory.", advanced=True
        )
        memory: str = SchemaField(
            "", description="Graphs that give the same name here share a memory.", advanced=True
        )

    class Output(Schema):
        item: Any = SchemaField(description="The item, if it is new.", gate=True)

    async def run(self, inputs: Input, ctx: Context) -> BlockOutput:
        key = json.dumps([inputs.group.strip().casefold(), _identity(inputs)], sort_keys=True)
        if ctx.is_new(key, inputs.memory.strip()):
            yield "item", inputs.item

    @classmethod
    def infer(cls, inputs: Mapping[str, JsonSchema]) -> Mapping[str, JsonSchema]:
        return {"item": FilterBlock.infer(inputs)["item"]}


def _identity(inputs: OnlyNewBlock.Input) -> Any:
    """An item whose key is empty goes by its URL, so that such items do not pass for each other."""
    key, item = inputs.key, inputs.item
    if key is None or key == "":
        if isinstance(item, list) and any(isinstance(part, dict) for part in item):
            message = "It takes one item at a time. Link `result`, not `results`, or use flow.each."
            raise BlockError(message, "invalid_input")
        key = (item.get("url") or item) if isinstance(item, dict) else item
    return canonical_url(key) if isinstance(key, str) else key
