"""One graph of an export as it is drawn: the agent, or the sub-graph for a level of rows."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from block_runtime import UsageError
from block_runtime.plugin import MAX_INDEX, JsonSchema, link_types
from exa_blocks.autogpt import pins
from exa_blocks.autogpt.agent import Saved, SavedLink, SavedNode
from exa_blocks.autogpt.blocks import data, ends

Losses = frozenset[tuple[int, str]]
"""The places where a value may have gone missing on its way, each with its depth of rows."""


@dataclass(frozen=True)
class Source:
    sheet: Sheet
    node: str
    pin: str
    losses: Losses = frozenset()

    def part(self, *path: str | int) -> Source:
        """It sends nothing for null."""
        return replace(self, pin=dynamic(self.pin, path))

    def through(self, block_id: str, sink: str, pin: str, stem: str, **settings: Any) -> Source:
        """The value after a new node, which gives one value for each that it gets."""
        node = self.sheet.add(stem, block_id, **settings)
        self.sheet.connect(self, node, sink)
        return replace(self, node=node, pin=pin)

    def lookup(self, key: str) -> Source:
        """A field that is there. It sends null too."""
        return self.through(data.find_in_dictionary.id, "input", "output", f"get_{key}", key=key)

    def padded(self, name: str, schema: JsonSchema) -> Source | None:
        """A field or an item, and null if it is missing. None if the type leaves open which."""
        if link_types.kinds(schema) - {"null"} == {"object"}:
            block, empty = data.add_to_dictionary.id, {name: None}
            whole = self.through(block, "entries", "updated_dictionary", "pad", dictionary=empty)
            return whole.lookup(name)
        if link_types.is_list(schema) and link_types.is_index(name) and 0 <= int(name) <= MAX_INDEX:
            nulls = [None] * (int(name) + 1)
            whole = self.through(data.add_to_list.id, "list", "updated_list", "pad", entries=nulls)
            return whole.through(data.get_list_item.id, "list", "item", "get", index=int(name))
        return None


class Sheet:
    def __init__(self, name: str, taken: set[str], outer: Sheet | None = None) -> None:
        """`taken` has the ids of nodes on all sheets."""
        self.name, self.taken, self.outer = name, taken, outer
        self.nodes: list[SavedNode] = []
        self.links: list[SavedLink] = []
        self.brought: dict[Source, Source] = {}
        """For each value from an outer sheet, the input that stands for it."""
        self._caller = ""
        if outer:
            self._caller = outer.add("for_each", ends.SubGraph.id, agent_name=name)
            self._call = outer.nodes[-1].input_default

    def add(self, stem: str, block_id: str, /, **settings: Any) -> str:
        """Add a node that the graph has none for."""
        stem = stem.replace(" ", "_")
        name, number = stem, 1
        while name in self.taken:
            name = f"{stem}_{(number := number + 1)}"
        self.taken.add(name)
        self.nodes.append(SavedNode(id=name, block_id=block_id, input_default=settings))
        return name

    def connect(self, source: Source, node: str, pin: str, static: bool = False) -> None:
        link = {"source_id": source.node, "source_name": source.pin, "sink_id": node}
        self.links.append(SavedLink(**link, sink_name=pin, is_static=static))

    def bring(self, source: Source, may_be_null: bool, opens: Sheet | None) -> Source:
        """A value of this or an outer sheet, here. `opens` is the sheet whose rows it makes."""
        if source.sheet is self or not self.outer:
            return source
        if source not in self.brought:
            near, name = self.outer.bring(source, may_be_null, opens), f"{source.node} {source.pin}"
            if may_be_null:  # an input passes on no null
                block = data.create_dictionary.id
                near = near.through(block, "values_#_value", "dictionary", "wrap")
            self.outer.connect(near, self._caller, name, static=opens is not self)
            node = self.add(f"input_{source.node}", ends.any_input.id, name=name)
            inner = Source(self, node, "result", source.losses)
            self.brought[source] = inner.lookup("value") if may_be_null else inner
        return self.brought[source]

    def give(self, source: Source, name: str) -> None:
        """Make a value of this sheet an output of the agent."""
        pin = f"each {name}" if self.outer else name  # one named `error` would fail the caller
        self.connect(source, self.add(f"output_{pin}", ends.output.id, name=pin), "value")
        if self.outer:
            self.outer.give(Source(self.outer, self._caller, pin), name)

    def saved(self, description: str = "") -> Saved:
        """Call it on inner sheets first."""
        self._lay_out()
        saved = Saved(name=self.name, description=description, nodes=self.nodes, links=self.links)
        saved.id = str(uuid5(NAMESPACE_URL, saved.model_dump_json()))
        if self.outer:
            self._call |= {"graph_id": saved.id, "graph_version": saved.version}
        return saved

    def _lay_out(self) -> None:
        """In columns, each node to the right of its sources."""
        sources: dict[str, set[str]] = {node.id: set() for node in self.nodes}
        for link in self.links:
            sources[link.sink_id].add(link.source_id)
        columns: dict[str, int] = {}
        for name in TopologicalSorter(sources).static_order():
            columns[name] = max((columns[source] + 1 for source in sources[name]), default=0)
        heights: Counter[int] = Counter()
        for node in self.nodes:
            column = columns[node.id]
            node.metadata["position"] = {"x": 650 * column, "y": 700 * heights[column]}
            heights[column] += 1


def dynamic(pin: str, path: pins.Path) -> str:
    name, (base, before) = pins.joined(pin, path), pins.split(pin)
    if pins.split(name) != (base, (*before, *path)):
        raise UsageError(f"AutoGPT would read '{name}' as other parts. Rename its fields.")
    return name
