"""Turns a graph of rows into an agent of queues, wherever both give the same values.

A run-level value reaches rows over a static link, and values of one row pair up in order. Where
that could mix rows up, their level becomes a sub-graph, which AutoGPT runs apart for each row.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

from block_runtime import Graph, UsageError
from block_runtime.plugin import (
    Gather,
    JsonSchema,
    Level,
    Link,
    Problem,
    RowPlan,
    RowStep,
    find_pin,
    link_types,
)
from exa_blocks.autogpt import pins
from exa_blocks.autogpt.agent import Agent, Saved, SavedNode
from exa_blocks.autogpt.blocks import ends
from exa_blocks.autogpt.counterparts import Counterpart, counterpart
from exa_blocks.autogpt.sheets import Losses, Sheet, Source, dynamic
from exa_blocks.autogpt.stock import DROP_IN

_LABELS = ("title", "description", "secret")


class _NeedsSheet(Exception):
    """Its argument is a level whose rows would be mixed up in one graph."""


def translate(graph: Graph, drop_in: bool) -> tuple[Agent, list[Problem]]:
    """The agent for a graph that passes its check, and all that could not be put in it."""
    job = _translated(graph, drop_in)
    return Agent(job.saved.model_copy(update={"sub_graphs": job.sub_graphs})), job.problems


def _translated(graph: Graph, drop_in: bool) -> _Translation:
    plan, apart = cast("RowPlan", graph.plan()), set[Level]()
    while True:
        try:
            return _Translation(plan, drop_in, apart)
        except _NeedsSheet as need:
            apart.add(need.args[0])


class _Translation:
    def __init__(self, plan: RowPlan, drop_in: bool, apart: set[Level]) -> None:
        self.graph, self.wiring, self.drop_in, self.apart = plan.graph, plan.wiring, drop_in, apart
        self.problems: list[Problem] = []
        self.sub_graphs: list[Saved] = []
        self.streams = set(plan.list_outputs)
        """The outputs that are one list here, and many values there."""
        self._top = Sheet(self.graph.name, set(self.graph.nodes))
        self._sheets = {self.wiring.root: self._top}
        self._inputs: dict[str, str] = {}
        self._made: dict[str, Counterpart] = {}
        self._losses: dict[str, Losses] = {}
        self._ends: list[tuple[str, Sheet, Losses]] = []
        self._streaming: set[str] = set()
        if self.graph.budget is not None:
            message = "An agent has no budget of its own. Remove `budget` to export it uncapped."
            self.problems.append(Problem("not_exportable", message, ("budget",)))
        for name, schema in self.graph.inputs.items():
            with self._at("inputs", name):
                self._add_input(name, schema)
        for name, step in self.wiring.steps.items():
            with self._at("nodes", name):
                self._add_step(name, step)
        for name, source in self.wiring.outputs.items():
            with self._at("outputs", name):
                self._add_output(name, source.link if isinstance(source, Gather) else source)
        for name, sheet, losses in self._ends:
            with self._at("nodes", name):
                _check_needs(sheet, losses)
        self.sub_graphs += [
            sheet.saved() for sheet in reversed(self._sheets.values()) if sheet.outer
        ]
        self.saved = self._top.saved(self.graph.description)

    @contextmanager
    def _at(self, section: str, name: str) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            message = f"{section.title().removesuffix('s')} '{name}': {error.message}"
            self.problems.append(Problem("not_exportable", message, (section, name)))

    def _sheet(self, level: Level) -> Sheet:
        """Where the nodes of a level go."""
        if level not in self._sheets:
            outer = self._sheet(level.chain[-2])
            if level not in self.apart:
                return outer
            self._sheets[level] = Sheet(f"For each {level.label}", outer.taken, outer)
        return self._sheets[level]

    def _add_input(self, name: str, schema: JsonSchema) -> None:
        if "default" in schema and schema["default"] is None:
            raise UsageError("in AutoGPT an input with no value stops its nodes. Give a default.")
        settings: dict[str, Any] = {key: schema[key] for key in _LABELS if key in schema}
        kinds, block = link_types.kinds(schema), ends.any_input
        if "default" in schema:
            settings["value"] = schema["default"]
        if kinds == {"string"}:
            block = ends.choice_input if "enum" in schema else ends.text_input
            settings |= {"options": schema["enum"]} if "enum" in schema else {}
        elif kinds == {"integer"}:
            block = ends.number_input
        elif kinds == {"boolean"} and "default" in schema:
            block = ends.toggle_input
        self._inputs[name] = self._top.add(f"input_{name}", block.id, name=name, **settings)

    def _add_step(self, name: str, step: RowStep) -> None:
        node, level = self.graph.nodes[name], step.level
        if step.gather and not level.depth:
            self._streaming.add(f"{name}.items")
            return
        if node.optional or node.timeout:
            raise UsageError("AutoGPT has no `optional` or `timeout` on a node. Remove that.")
        made = self._nested(name, step) if step.child else counterpart(step, self.drop_in)
        sheet, metadata = self._sheet(level), {"customized_name": name}
        sheet.nodes.append(
            SavedNode(id=name, block_id=made.id, input_default=made.settings, metadata=metadata)
        )
        sources = [
            (link, self._source(link, sheet, _takes_null(step, link))) for link in step.links
        ]
        fed = [(link, source) for link, source in sources if source]
        for link, _ in fed:
            if link.slot.depth and not link.local and link.slot.level not in self.apart:
                raise _NeedsSheet(link.slot.level)  # only a sub-graph's own values can repeat
        paired = {
            frozenset(loss for loss in source.losses if loss[0] == level.depth)
            for link, source in fed
            if link.local
        }
        if len(paired) > 1 and level.depth and level not in self.apart:
            raise _NeedsSheet(level)
        _wire(sheet, name, made, fed)
        if len(fed) == len(sources):
            self._made[name] = made
            self._losses[name] = frozenset().union(*(source.losses for _, source in fed))
            if not step.wanted:
                self._ends.append((name, sheet, self._losses[name]))

    def _nested(self, name: str, step: RowStep) -> Counterpart:
        if not isinstance(step.child, RowPlan) or "error" in step.wanted:
            raise UsageError("a sub-graph must be a graph of ours, whose `error` nothing reads.")
        for link in step.links:
            if len(link.sink) > 1 or (_may_be_null(link.schema) and not link.drops_null):
                raise UsageError(
                    f"a sub-graph takes only whole values, and no null. Link '{link.source}' to "
                    f"the whole of '{link.sink[0]}', and give that input a type."
                )
        child = _translated(step.child.graph, self.drop_in)
        if child.problems:
            raise UsageError(" ".join(problem.message for problem in child.problems))
        self.sub_graphs += [child.saved, *child.sub_graphs]
        self._streaming |= {f"{name}.{pin}" for pin in child.streams}
        given = {pin: value for pin, value in step.constants.items() if pin != "graph"}
        settings = {"graph_id": child.saved.id, "graph_version": child.saved.version}
        return Counterpart(ends.SubGraph.id, settings | {"inputs": given}, gates=step.wanted)

    def _source(
        self, link: Link, sheet: Sheet | None, takes_null: bool, as_stream: bool = False
    ) -> Source | None:
        """The value on `sheet`, or else on its own. None if its node's problem is already told."""
        node, pin, *_ = link.source.split(".")
        if f"{node}.{pin}" in self._streaming and not as_stream:
            raise UsageError(
                f"AutoGPT cannot tell when a stream ends, so '{node}.{pin}' can feed only an "
                "output. Link a list pin, such as a search's `results`, in its place."
            )
        if node == "inputs" and pin in self._inputs:
            source, schema = Source(self._top, self._inputs[pin], "result"), self.graph.inputs[pin]
            may_be_null = False
        elif made := self._made.get(node):
            step = self.wiring.steps[node]
            if lacking := made.lacks.intersection(link.fields[:2]):
                raise UsageError(f"the stock block gives no '{min(lacking)}'. {DROP_IN}")
            is_gate = pin == "error" or pin in made.gates
            own = [link.slot.level.label] if pin in step.each else []
            own += [f"{node}.{pin}"] if is_gate else [node] * made.may_fail
            losses = self._losses[node] | {(step.level.depth, place) for place in own}
            source = Source(self._sheet(step.level), node, made.outputs.get(pin, pin), losses)
            schema = step.output_schema["properties"].get(pin, {})
            may_be_null = _may_be_null(schema)
        else:
            return None
        if sheet:
            level = link.slot.level
            opens = self._sheet(level) if level in self.apart and link.slot is level.item else None
            source = sheet.bring(source, may_be_null, opens)
        return self._part(source, schema, link, takes_null)

    def _part(self, source: Source, schema: JsonSchema, link: Link, takes_null: bool) -> Source:
        """A dynamic pin sends nothing for null, where a link of ours sends null."""
        is_there, made = True, self._made.get(link.source.split(".")[0])
        for name in link.fields:
            is_there &= link_types.kinds(schema) == {"object"} and name in link_types.fields_of(
                schema
            )
            # A block gives every field that it declares, but a person may leave one out.
            if _holds(self.graph.inputs, schema.get("properties")):
                is_there &= link_types.is_required(schema, name)
            inner = link_types.within(schema, name) or {}
            if made and name in made.records:
                inner = {"type": ["object", "null"]}
            if is_there:
                source = source.lookup(name) if _may_be_null(inner) else source.part(name)
            elif not takes_null and not name.startswith("-"):  # the row is lost either way
                key = (
                    int(name) if link_types.is_list(schema) and link_types.is_index(name) else name
                )
                lost = source.losses | {(link.slot.depth, link.source)}
                source = replace(source.part(key), losses=lost)
            elif not _wrapping(link) and (padded := source.padded(name, schema)):
                source = padded
            else:
                raise UsageError(
                    f"'{link.source}' may be missing, and then AutoGPT sends nothing where we send "
                    "null. Link the whole value, or a stream's own item."
                )
            schema = inner
        return source

    def _add_output(self, name: str, link: Link) -> None:
        if as_stream := link.source in self._streaming and not link.slot.depth:
            self.streams.add(name)  # an output of AutoGPT gathers a stream by itself
            if gather := self.wiring.steps[link.source.split(".")[0]].gather:
                link, as_stream = gather.link, False
        if pins.base(name) != name:
            raise UsageError("AutoGPT would read that name as parts. Rename it.")
        if source := self._source(link, None, takes_null=True, as_stream=as_stream):
            source.sheet.give(source, name)
            self._ends.append((link.source.split(".")[0], source.sheet, source.losses))


def _wire(sheet: Sheet, name: str, made: Counterpart, fed: list[tuple[Link, Source]]) -> None:
    """Link a node, and any that goes before it."""
    parts, taken = [(name, made)], set[str]()
    if before := made.before:
        parts.append((sheet.add(f"{name}_test", before.id, **before.settings), before))
        taken = {str(link.sink[0]) for link, _ in fed if link.local} & before.inputs.keys()
        sheet.connect(Source(sheet, parts[1][0], "output"), name, "input", static=not taken)
    for node, part in parts:
        for link, source in fed:
            pin, *path = link.sink
            for base, *first in part.inputs.get(str(pin), [] if before else [(pin,)]):
                sink = dynamic(str(base), (*first, *path, *_wrapping(link)))
                sheet.connect(source, node, sink, static=not link.local)


def _check_needs(sheet: Sheet, losses: Losses) -> None:
    """A sub-graph waits for all of its inputs, where a node of ours waits for its own."""
    for source in sheet.brought:
        if not source.losses <= losses:
            raise UsageError(
                f"in AutoGPT it would wait for '{source.node}', and be lost if that fails, as "
                "other nodes of its rows need it. Put their values together with flow.record."
            )
    if sheet.outer:
        _check_needs(sheet.outer, losses)


def _may_be_null(schema: JsonSchema) -> bool:
    return bool(link_types.kinds(schema) & {None, "null"})


def _takes_null(step: RowStep, link: Link) -> bool:
    _, schema, has_default = find_pin(step.input_schema, ".".join(map(str, link.sink)))
    return has_default or _may_be_null(schema)


def _holds(schema: Any, part: Any) -> bool:
    inner = schema.values() if isinstance(schema, dict) else schema
    return isinstance(schema, dict | list) and (
        schema == part or any(_holds(s, part) for s in inner)
    )


def _wrapping(link: Link) -> pins.Path:
    """One value into a list pin is its first item."""
    kinds = link_types.kinds(link.schema)
    if not link.wraps or link_types.is_list(link.schema):
        return ()
    if kinds & {None, "array", "null"}:
        raise UsageError(f"AutoGPT has to know if '{link.source}' is a list. Give it a type.")
    return (0,)
