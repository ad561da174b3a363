"""Builds in Python the same graphs that files hold."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol, TypeVar, cast, overload

from pydantic import BaseModel, TypeAdapter

from block_runtime.block import Block
from block_runtime.errors import GraphError, UsageError
from block_runtime.graph.definition import GRAPH_VERSION
from block_runtime.graph.model import Graph

T = TypeVar("T")
OutputT = TypeVar("OutputT", bound=BaseModel, covariant=True)
_REQUIRED: Any = object()


class Ref:
    """A value that a run will give. Attributes and indices lead to pins and fields."""

    def __init__(self, source: str) -> None:
        self.__source = source

    def __getattr__(self, name: str) -> Ref:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, key: str | int) -> Ref:
        return Ref(f"{self.__source}.{key}")

    def __repr__(self) -> str:
        return self.__source

    def __format__(self, spec: str) -> str:
        raise TypeError(f"{self!r} has no value yet. Put it into text with text.template.")

    def __iter__(self) -> Iterator[Ref]:
        raise TypeError(f"{self!r} has no value yet. Go through it with flow.each.")


class _Declares(Protocol[OutputT]):
    @property
    def Output(self) -> type[OutputT]: ...


class GraphBuilder:
    """To a type checker, an input has its own type, and a node is its block's `Output`."""

    def __init__(self, name: str = "", **about: Any) -> None:
        """`about` may hold `description` and `budget`."""
        self._data = {"version": GRAPH_VERSION, "name": name, **about, "inputs": {}, "nodes": {}}
        self._blocks: list[type[Block]] = []

    def input(self, name: str, kind: type[T], default: T = _REQUIRED, **schema: Any) -> T:
        """Declare an input. Further keywords go into its JSON Schema."""
        given = {} if default is _REQUIRED else {"default": default}
        self._data["inputs"][name] = TypeAdapter(kind).json_schema() | schema | given
        return cast("T", Ref(f"inputs.{name}"))

    @overload
    def add(self, name: str, block: str, /, **pins: Any) -> Any: ...
    @overload
    def add(
        self, name: str, block: Callable[[], _Declares[OutputT]], /, **pins: Any
    ) -> OutputT: ...
    def add(self, name: str, block: Any, /, **pins: Any) -> Any:
        """Add a node. A pin takes a constant, an earlier value, or a dict or list with both."""
        if name in self._data["nodes"]:
            raise UsageError(f"There is already a node '{name}'. Choose another name.")
        if not isinstance(block, str):
            self._blocks.append(block)
        node = {"block": getattr(block, "name", block), "set": {}, "link": {}}
        for pin, value in pins.items():
            if isinstance(value, Graph):
                self._blocks += value.blocks.values()
                value = value.to_dict()
            for path, part in _parts(pin, value):
                kind, held = ("link", repr(part)) if isinstance(part, Ref) else ("set", part)
                node[kind][path] = held
        self._data["nodes"][name] = {key: value for key, value in node.items() if value}
        return Ref(name)

    def configure(self, node: Any, **options: Any) -> None:
        """Set `optional`, `timeout` or `credential` on a node that `add` gave."""
        self._data["nodes"][repr(node)] |= options

    def build(self, **outputs: Any) -> Graph:
        """The graph with these outputs. It raises `GraphError` with every problem."""
        sources = {name: repr(value) for name, value in outputs.items()}
        graph = Graph.from_dict({**self._data, "outputs": sources}, blocks=self._blocks)
        if problems := graph.check():
            raise GraphError(problems)
        return graph


def _parts(pin: str, value: Any) -> list[tuple[str, Any]]:
    """A value whole, or, if it holds a `Ref`, as dotted pins."""
    if not isinstance(value, Mapping | list | tuple):
        return [(pin, value)]
    items = value.items() if isinstance(value, Mapping) else enumerate(value)
    parts = [part for key, item in items for part in _parts(f"{pin}.{key}", item)]
    return parts if any(isinstance(part, Ref) for _, part in parts) else [(pin, value)]
