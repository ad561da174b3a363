"""A node of an agent, made ready to fire."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from pydantic import BaseModel, ValidationError

from block_runtime import Block, BlockError, UsageError
from block_runtime.plugin import json_schema, output_pins, suggest
from exa_blocks.autogpt import pins
from exa_blocks.autogpt.blocks.agent_io import output
from exa_blocks.autogpt.blocks.utility import Utility
from exa_blocks.autogpt.coercion import Warn, coercer
from exa_blocks.autogpt.model import AgentNode, schema_pins
from exa_blocks.autogpt.queues import UNUSABLE_INPUTS, QueueStep, Values
from exa_blocks.autogpt.stock import from_stock
from exa_blocks.autogpt.value_limits import check_value

# Inputs of AutoGPT's utility blocks that ours have no use for. A link to one still holds back
# the node until it has a value.
_IGNORED_INPUTS = {
    "advanced",
    "column_headers",
    "compress_prompt_to_fit",
    "credentials",
    "description",
    "files_name",
    "force_json_output",
    "max_retries",
    "name",
    "ollama_host",
    "options",
    "placeholder_values",
    "retry",
    "secret",
    "title",
}
# AutoGPT starts no block on a value of the wrong type. These faults it finds only in the block.
_FOUND_BY_RUNNING = ("value_error", "string_too_short")


class AgentStep(QueueStep):
    """A step that builds and converts its block's inputs as AutoGPT does."""

    def __init__(self, name: str, block: type[Block], node: AgentNode) -> None:
        super().__init__(name, block)
        self.node = node
        self.cheap = issubclass(block, Utility) and block.pure and block is not output
        self.outgoing, self.linked_inputs, self.static_inputs = {}, set(), set()
        self.constants = node.set
        self.dynamic_inputs = {}
        self._coercers = _coercers(block.Input)

    def firing_inputs(self, values: Values, notice: Callable[[str, str, str], None]) -> Values:
        def warn(pin: str, loss: str) -> None:
            notice(self.name, "coerced", f"On '{pin}', {loss}, as it does in AutoGPT.")

        return self.block_inputs(values, warn)

    def block_inputs(
        self, values: Values, warn: Callable[[str, str], None] = lambda *_: None
    ) -> Values:
        """The constants and `values` together, with dynamic pins merged and types converted.

        `warn` is given the pin and the loss, for each conversion that loses a value.
        """
        # Sorted, so that the order in which the values arrived makes no difference.
        data = self.constants | dict(sorted(values.items()))
        for name, (pin, path) in self.dynamic_inputs.items():
            if name in data:
                data[pin] = pins.placed(data.get(pin), path, data.pop(name))
        data = from_stock(type(self.block), data)
        for pin in self._coercers.keys() & data.keys():
            data[pin] = self._coercers[pin](data[pin], partial(warn, pin))
        return data

    def invalid_input(self, error: ValidationError) -> BlockError:
        refusal = super().invalid_input(error)
        would_start = all(fault["type"] in _FOUND_BY_RUNNING for fault in error.errors())
        return refusal if would_start else BlockError(refusal.message, UNUSABLE_INPUTS)

    def output(self, pin: str, value: Any, watched: bool) -> Any:
        if self.cheap and not (self.input_name or self.cyclic):  # a cycle has its own limit
            check_value(value)
        return value if self.child else super().output(pin, value, watched)

    def check_pin(self, pin: str, side: str) -> None:
        """Raise `UsageError` unless a link may end on this pin. `side` is `input` or `output`."""
        is_input = side == "input"
        model = self.block.Input if is_input else self.block.Output
        if self.child:
            graph = self.child.graph
            known = schema_pins(self.node.set, side) | set(
                graph.inputs if is_input else graph.outputs
            )
        elif model.model_config.get("extra") == "allow":
            return
        else:
            known = set(json_schema(model)["properties"] if is_input else output_pins(model))
        if is_input:
            undeclared = _IGNORED_INPUTS if isinstance(self.block, Utility) else {"credentials"}
        else:
            undeclared = {"error"}
        if pin not in known and pin not in undeclared:
            raise UsageError(f"there is no {side} '{pin}'.{suggest(pin, known)}", "unknown_pin")


@cache
def _coercers(model: type[BaseModel]) -> dict[str, Callable[[Any, Warn], Any]]:
    schemas = json_schema(model)["properties"]
    return {pin: coerce for pin, schema in schemas.items() if (coerce := coercer(schema))}
