"""Where an agent meets the outside: inputs, outputs, sub-graphs and notes."""

import math
from datetime import date, time
from typing import Any

from pydantic import ConfigDict

from block_runtime import BlockError, BlockOutput, Context, Schema
from block_runtime.plugin import JsonSchema
from exa_blocks.autogpt.blocks.text import fill_template
from exa_blocks.autogpt.blocks.utility import UTILITIES, PinValues, Utility, utility
from exa_blocks.autogpt.queues import nested_outputs

INPUT_TYPES: dict[str, JsonSchema] = {}
"""By block id, what a run may give for an input."""


def _input_block(suffix: str, block_id: str, kind: Any, schema: JsonSchema) -> type[Utility]:
    default = schema.get("default")

    def give(value: kind = default) -> PinValues:
        """An input of the agent. With no value it gives nothing."""
        if value is not None:
            yield "result", value

    give.__name__ = f"input{suffix}"
    INPUT_TYPES[block_id] = schema
    return utility(block_id, "result", static=True)(give)


_TEXT = {"type": "string"}
any_input = _input_block("", "c0a8e994-ebf1-4a9c-a4d8-89d09c86741b", Any, {})
text_input = _input_block("_text", "7fcd3bcb-8e1b-4e69-903d-32d3d4a92158", str | None, _TEXT)
_input_block("_long_text", "90a56ffb-7024-4b2b-ab50-e26c5e5ab8ba", str | None, _TEXT)
choice_input = _input_block("_choice", "655d6fdf-a334-421c-b733-520549c07cd1", str | None, _TEXT)
number_input = _input_block(
    "_number", "96dae2bb-97a2-41c2-bd2f-13a3b5a8ea98", int | None, {"type": "number"}
)
toggle_input = _input_block(
    "_toggle", "cbf36ab5-df4a-43b6-8a7f-f7ed8652116e", bool, {"type": "boolean", "default": False}
)
_input_block(
    "_date", "7e198b09-4994-47db-8b4d-952d98241817", date | None, _TEXT | {"format": "date"}
)
_input_block("_time", "2a1c757e-86cf-4c7e-aacf-060dc382e434", time | None, _TEXT)
_input_block(
    "_table",
    "5603b273-f41e-4020-af7d-fbc9c6a8d928",
    list[dict[str, Any]],
    {"type": "array", "default": []},
)


@utility("363ae599-353e-4804-937e-b2ee3cef3da4", "output name", static=True)
def output(name: str, value: Any = None, format: str = "", escape_html: bool = False) -> PinValues:
    """An output of the agent. `format` shapes only what goes on to other nodes."""
    if not format:
        yield "output", value
        yield "name", name
        return
    try:
        yield "output", fill_template(format, {name: value}, escape_html)
    except BlockError as error:
        yield "output", f"Error: {error.message}"


@utility("cc10ff7b-7753-4ff2-9af6-9399b1a7eddc", "output")
def note(text: str = "") -> PinValues:
    """A comment on the canvas."""
    yield "output", text


class SubGraph(Utility):
    """Run another agent, once for each firing."""

    id = "e189baac-8c20-45a1-94a7-55177ea42565"
    name = "autogpt.agent"
    reusable = False
    timeout = math.inf

    class Input(Schema):
        model_config = ConfigDict(extra="allow")

    class Output(Schema):
        model_config = ConfigDict(extra="allow")

    def run(self, inputs: Input, ctx: Context) -> BlockOutput:
        return nested_outputs(ctx)


UTILITIES[SubGraph.id] = SubGraph
