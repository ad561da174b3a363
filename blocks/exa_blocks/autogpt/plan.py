"""Checks an agent, and wires it for the queue rule."""

from __future__ import annotations

from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace as changed
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

from pydantic import BaseModel, ValidationError

from block_runtime import Block, BlockError, UsageError
from block_runtime.plugin import (
    BatchInputs,
    JsonSchema,
    Plan,
    Problem,
    describe_invalid,
    input_problems,
    json_schema,
    output_pins,
    suggest,
)
from exa_blocks.autogpt import pins
from exa_blocks.autogpt.agent import Agent, AgentNode, Link, schema_pins
from exa_blocks.autogpt.blocks import LACKING
from exa_blocks.autogpt.blocks.ends import INPUT_TYPES, SubGraph, note, output
from exa_blocks.autogpt.blocks.utility import Utility
from exa_blocks.autogpt.coercion import Warn, coercer
from exa_blocks.autogpt.queues import UNUSABLE, Queued, Queues, Values, Wire
from exa_blocks.autogpt.stock import from_stock

if TYPE_CHECKING:
    from block_runtime import Context, Run
    from block_runtime.plugin import GraphEstimate, Matcher, RowPath, Step

# Inputs of AutoGPT's utility blocks that ours have no use for. A link to one still holds back
# the node until it has a value.
_IDLE_PINS = {
    *("advanced", "column_headers", "compress_prompt_to_fit", "credentials", "description"),
    *("files_name", "force_json_output", "max_retries", "name", "ollama_host", "options"),
    *("placeholder_values", "retry", "secret", "title"),
}


class AgentStep(Queued):
    def __init__(self, name: str, block: type[Block], node: AgentNode) -> None:
        super().__init__(name, block)
        self.node = node
        self.cheap = issubclass(block, Utility) and block.pure and block is not output
        self.wires, self.needs, self.static = {}, set(), set()
        self.constants = node.set
        self.parts: dict[str, tuple[str, pins.Path]] = {}
        """The dynamic pins among the constants and links."""
        self._coercers = _coercers(block.Input)

    def fill(self, values: Values, run: Run) -> Values:
        def warn(pin: str, loss: str) -> None:
            run.report.notice(self.name, "coerced", f"On '{pin}', {loss}, as it does in AutoGPT.")

        return self.inputs(values, warn)

    def inputs(self, values: Values, warn: Callable[[str, str], None] = lambda *_: None) -> Values:
        data = self.constants | dict(sorted(values.items()))  # whichever came first
        for name, (pin, path) in self.parts.items():
            if name in data:
                data[pin] = pins.placed(data.get(pin), path, data.pop(name))
        data = from_stock(type(self.block), data)
        for pin in self._coercers.keys() & data.keys():
            data[pin] = self._coercers[pin](data[pin], partial(warn, pin))
        return data

    def start(self, ctx: Context) -> AsyncGenerator[tuple[str, Any], None]:
        try:
            inputs = self.block.Input.model_validate(ctx.inputs)
        except ValidationError as error:
            # AutoGPT starts no block on values of the wrong type. Finer faults it finds by running.
            fine = all(e["type"] in ("value_error", "string_too_short") for e in error.errors())
            code = "invalid_input" if fine else UNUSABLE
            raise BlockError(f"Invalid input: {describe_invalid(error)}.", code) from None
        return cast("AsyncGenerator[tuple[str, Any], None]", self.block.run(inputs, ctx))

    def output(self, pin: str, value: Any, watched: bool) -> Any:
        return value if self.child else super().output(pin, value, watched)


@cache
def _coercers(model: type[BaseModel]) -> dict[str, Callable[[Any, Warn], Any]]:
    schemas = json_schema(model)["properties"]
    return {pin: coerce for pin, schema in schemas.items() if (coerce := coercer(schema))}


class AgentPlan(Plan):
    def __init__(self, agent: Agent, replace: Mapping[str, type[Block]], prefix: str) -> None:
        super().__init__(agent)
        self.agent = agent
        self.list_outputs = set(agent.outputs)
        self.queued: dict[str, AgentStep] = {}
        self._replace, self._prefix = replace, prefix
        for name, node in agent.members.items():
            if node.block != note.name or node.link:
                with self._at(name):
                    self._add_step(name, node)
        for link in agent.links:
            self._add_link(link)
        for name, step in self.queued.items():
            with self._at(name):
                self._check_constants(name, step)
        self._order()
        self._find_unchecked()
        if not self.problems and not any(step.starts for step in self.queued.values()):
            message = f"No node of '{agent.name}' can start. Add an input, or an unlinked node."
            self.problems.append(Problem("invalid_graph", message))

    def matcher(
        self, run: Run, row: RowPath, done: Callable[[Matcher], None], parent: Context | None
    ) -> Matcher:
        return Queues(self.queued.values(), run, row, done, parent)

    def estimate(self, inputs: Mapping[str, Any], each: BatchInputs | None) -> GraphEstimate:
        from exa_blocks.autogpt.estimate import estimate_agent

        return estimate_agent(self, inputs, each)

    def output_type(self, name: str) -> JsonSchema:
        return {"type": "array"}

    def why_idle(self, step: Step) -> str:
        return "no full set of inputs reached it"

    @contextmanager
    def _at(self, name: str) -> Iterator[None]:
        """Note an error as a problem of this node, and go on."""
        try:
            yield
        except UsageError as error:
            self._refuse(name, error.code, error.message)

    def _refuse(self, name: str, code: str, text: str) -> None:
        node_id = self.agent.members[name].id
        where = f"Node '{self._prefix}{name}'" + (f" ({node_id})" if node_id != name else "")
        self.problems.append(Problem(code, f"{where}: {text}", ("nodes", name)))

    def _add_step(self, name: str, node: AgentNode) -> None:
        aliases = (self._prefix + name, node.id, node.block, node.block_id)
        stand_in = next((self._replace[a] for a in aliases if a in self._replace), None)
        if not (block := stand_in or self.agent.blocks.get(node.block) or self._given(node)):
            known = f" ({LACKING[node.block_id]})" if node.block_id in LACKING else ""
            message = f"exa-blocks lacks the block {node.block_id}{known}."
            raise UsageError(f"{message} Remove it, or replace it in a test.", "unknown_block")
        step = AgentStep(self._prefix + name, block, node)
        step.starts = not node.link
        if node.block_id in (*INPUT_TYPES, output.id):
            if not (isinstance(end := node.set.get("name"), str) and end):
                raise UsageError("`name` needs a value. Set it.", "missing_input")
            if node.block_id == output.id:
                step.gives = end
                step.wanted.add("output")
            else:
                step.takes, step.starts = end, True
        if node.block_id == SubGraph.id:
            given = node.set.get("inputs")
            step.constants = given if isinstance(given, dict) else {}
            if not stand_in:
                self._nest(name, step, node)
        self.queued[name] = step

    def _given(self, node: AgentNode) -> type[Block] | None:
        """A block passed to `Graph.load` under the missing block's id."""
        given = (b for b in self.agent.blocks.values() if getattr(b, "id", "") == node.block_id)
        return next(given, None)

    def _nest(self, name: str, step: AgentStep, node: AgentNode) -> None:
        if not node.graph:
            raise UsageError(
                f"no one graph in `sub_graphs` is '{node.set.get('graph_id')}' or has its version "
                "and pins. Export the agent again, or replace the node in a test.",
                "unknown_graph",
            )
        node.graph.blocks |= self.agent.blocks
        step.child = node.graph.compile(self._replace, f"{step.name}/")
        step.each |= node.graph.outputs.keys()
        self.problems += [changed(p, path=("nodes", name, *p.path)) for p in step.child.problems]

    def _add_link(self, link: Link) -> None:
        source, sink = self.queued.get(link.source), self.queued.get(link.sink)
        if sink:
            with self._at(link.sink):
                sink.needs.add(link.sink_pin)
                sink.static |= {link.sink_pin} if link.static else set()
                _check_pin(sink, pins.base(link.sink_pin), "input")
        if source:
            with self._at(link.source):
                pin, path = pins.split(link.source_pin)
                _check_pin(source, pin, "output")
                source.wanted.add(pin)
                if sink and "_@_" not in link.source_pin:  # plain data has no attributes
                    pick = partial(pins.picked, path) if path else None
                    wire = Wire(sink, link.sink_pin, link.static, pick)
                    source.wires.setdefault(pin, []).append(wire)

    def _check_constants(self, name: str, step: AgentStep) -> None:
        names = {name: pins.split(name) for name in (*step.constants, *step.node.link)}
        step.parts = {name: parts for name, parts in names.items() if parts[1]}
        later = [(pins.base(linked),) for linked in step.needs] + [("value",)] * bool(step.takes)
        for _, code, text in input_problems(step.block.Input, step.inputs({}), later):
            self._refuse(name, code, text)

    def _order(self) -> None:
        """Put sources first. What is then left over lies in or behind a cycle."""

        def sinks(step: Queued) -> list[Queued]:
            return [wire.sink for wires in step.wires.values() for wire in wires]

        waits = Counter(sink for step in self.queued.values() for sink in sinks(step))
        ordered: list[Queued] = [step for step in self.queued.values() if not waits[step]]
        for step in ordered:
            for sink in sinks(step):
                waits[sink] -= 1
                if not waits[sink]:
                    ordered.append(sink)
        for step in +waits:
            step.loops = True
        self.steps = {step.name.removeprefix(self._prefix): step for step in (*ordered, *+waits)}

    def _find_unchecked(self) -> None:
        """A node in a cycle is held back if it needs a new value from a node that is."""
        wires = [w for step in self.queued.values() for ws in step.wires.values() for w in ws]
        unsure = Counter((wire.sink, wire.name) for wire in wires)
        held: list[Queued] = [step for step in self.queued.values() if not step.needs]
        for step in self.queued.values():
            step.unchecked = bool(step.needs)
        for source in held:
            for wire in chain.from_iterable(source.wires.values()):
                sink = wire.sink
                unsure[sink, wire.name] -= 1
                limited = {name for name in sink.needs if not unsure[sink, name]}
                if sink.unchecked and (limited - sink.static or limited == sink.needs):
                    sink.unchecked = False
                    held.append(sink)


def _check_pin(step: AgentStep, pin: str, side: str) -> None:
    model = step.block.Input if side == "input" else step.block.Output
    if step.child:
        known = schema_pins(step.node.set, side) | set(getattr(step.child.graph, f"{side}s"))
    elif model.model_config.get("extra") == "allow":
        return
    else:
        known = set(json_schema(model)["properties"] if side == "input" else output_pins(model))
    idle = _IDLE_PINS if isinstance(step.block, Utility) else {"credentials"}
    if pin not in known and pin not in (idle if side == "input" else {"error"}):
        raise UsageError(f"there is no {side} '{pin}'.{suggest(pin, known)}", "unknown_pin")
