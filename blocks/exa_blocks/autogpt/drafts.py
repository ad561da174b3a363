"""One graph of an export while it is built: the agent, or the sub-graph for a level of rows."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from block_runtime import UsageError
from block_runtime.plugin import MAX_INDEX, JsonSchema, link_types
from exa_blocks.autogpt import pins
from exa_blocks.autogpt.blocks import agent_io, data
from exa_blocks.autogpt.model import SavedAgent, SavedLink, SavedNode

Losses = frozenset[tuple[int, str]]
"""Where a value may have gone missing on its way: the depth of rows, and a node or pin."""


@dataclass(frozen=True)
class DraftValue:
    """The value on an output pin of a node in a draft."""

    draft: GraphDraft
    node: str
    pin: str
    losses: Losses = frozenset()

    def part(self, *path: str | int) -> DraftValue:
        """A part of the value, taken by a dynamic pin, which sends nothing for null."""
        return replace(self, pin=dynamic_pin(self.pin, path))

    def through(self, block_id: str, sink: str, pin: str, stem: str, **settings: Any) -> DraftValue:
        """The value after a new node, which gives one value for each that it gets.

        It enters that node on the input `sink`, and leaves on the output `pin`.
        """
        node = self.draft.add(stem, block_id, **settings)
        self.draft.connect(self, node, sink)
        return replace(self, node=node, pin=pin)

    def lookup(self, key: str) -> DraftValue:
        """A field that is always present, taken by a node, which sends null too."""
        return self.through(data.find_in_dictionary.id, "input", "output", f"get_{key}", key=key)

    def padded(self, name: str, schema: JsonSchema) -> DraftValue | None:
        """A field or an item, which is null where it is missing.

        Returns None if `schema` does not say whether the value is a record or a list.
        """
        if link_types.kinds(schema) - {"null"} == {"object"}:
            block, empty = data.add_to_dictionary.id, {name: None}
            whole = self.through(block, "entries", "updated_dictionary", "pad", dictionary=empty)
            return whole.lookup(name)
        if link_types.is_list(schema) and link_types.is_index(name) and 0 <= int(name) <= MAX_INDEX:
            nulls = [None] * (int(name) + 1)
            whole = self.through(data.add_to_list.id, "list", "updated_list", "pad", entries=nulls)
            return whole.through(data.get_list_item.id, "list", "item", "get", index=int(name))
        return None


class GraphDraft:
    def __init__(self, name: str, taken: set[str], outer: GraphDraft | None = None) -> None:
        """`taken` has the node ids of all drafts. With `outer`, this is a sub-graph of that one."""
        self.name, self.taken, self.outer = name, taken, outer
        self.nodes: list[SavedNode] = []
        self.links: list[SavedLink] = []
        self.imported: dict[DraftValue, DraftValue] = {}
        """For each value from an outer draft, the input that stands for it."""
        self._caller = ""
        """The node of the outer draft that runs this one."""
        if outer:
            self._caller = outer.add("for_each", agent_io.SubGraph.id, agent_name=name)
            self._caller_settings = outer.nodes[-1].input_default

    def add(self, stem: str, block_id: str, /, **settings: Any) -> str:
        """Add a node that stands for none of ours, and return its id, made from `stem`."""
        stem = stem.replace(" ", "_")
        name, number = stem, 1
        while name in self.taken:
            number += 1
            name = f"{stem}_{number}"
        self.taken.add(name)
        self.nodes.append(SavedNode(id=name, block_id=block_id, input_default=settings))
        return name

    def connect(self, source: DraftValue, node: str, pin: str, static: bool = False) -> None:
        self.links.append(
            SavedLink(
                source_id=source.node,
                source_name=source.pin,
                sink_id=node,
                sink_name=pin,
                is_static=static,
            )
        )

    def import_value(
        self, source: DraftValue, may_be_null: bool, opens: GraphDraft | None
    ) -> DraftValue:
        """Make a value of this or an outer draft available here, through inputs if need be.

        `opens` is the draft that runs once for each such value. Into others the link is static.
        """
        if source.draft is self or not self.outer:
            return source
        if source not in self.imported:
            outside = self.outer.import_value(source, may_be_null, opens)
            name = f"{source.node} {source.pin}"
            if may_be_null:  # an input passes on no null
                block = data.create_dictionary.id
                outside = outside.through(block, "values_#_value", "dictionary", "wrap")
            self.outer.connect(outside, self._caller, name, static=opens is not self)
            node = self.add(f"input_{source.node}", agent_io.any_input.id, name=name)
            inner = DraftValue(self, node, "result", source.losses)
            self.imported[source] = inner.lookup("value") if may_be_null else inner
        return self.imported[source]

    def add_output(self, source: DraftValue, name: str) -> None:
        """Make a value of this draft an output of the agent."""
        pin = f"each {name}" if self.outer else name  # one named `error` would fail the caller
        self.connect(source, self.add(f"output_{pin}", agent_io.output.id, name=pin), "value")
        if self.outer:
            self.outer.add_output(DraftValue(self.outer, self._caller, pin), name)

    def saved(self, description: str = "") -> SavedAgent:
        """The finished graph. Call it on inner drafts first: it gives their callers their ids."""
        self._lay_out()
        saved = SavedAgent(
            name=self.name, description=description, nodes=self.nodes, links=self.links
        )
        saved.id = str(uuid5(NAMESPACE_URL, saved.model_dump_json()))
        if self.outer:
            self._caller_settings |= {"graph_id": saved.id, "graph_version": saved.version}
        return saved

    def _lay_out(self) -> None:
        """Position the nodes in columns, each to the right of its sources."""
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


def dynamic_pin(pin: str, path: pins.Path) -> str:
    """The name for a path within a pin. Raises `UsageError` if a key holds a separator."""
    name = pins.joined(pin, path)
    base, outer_path = pins.split(pin)
    if pins.split(name) != (base, (*outer_path, *path)):
        raise UsageError(f"AutoGPT would read '{name}' as other parts. Rename its fields.")
    return name
