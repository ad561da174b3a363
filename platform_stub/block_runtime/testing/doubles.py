"""Fixed outputs or a failure in place of a node or a block, installed or not."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, create_model

from block_runtime.block import Block, BlockOutput, Schema, SchemaField, pins_marked
from block_runtime.engine.context import FiringContext
from block_runtime.errors import BlockError, UsageError, suggest
from block_runtime.money import Estimate
from block_runtime.registry import find_block

if TYPE_CHECKING:
    from block_runtime.context import Context
    from block_runtime.graph.definition import Node, ParsedGraph
    from block_runtime.graph.model import Graph

Answer = Callable[[dict[str, Any]], Mapping[str, Any]]


@dataclass(frozen=True)
class Double:
    answer: Answer
    each: Collection[str] = ()


Replace = Mapping[Any, Double | type[Block]]
"""By a node's name, or by a block's name, id or class."""


def returns(
    answer: Answer | Mapping[str, Any] | None = None,
    /,
    *,
    each: Collection[str] = (),
    **outputs: Any,
) -> Double:
    """Give these outputs, or those that `answer` makes from a firing's inputs.

    An *each* pin takes a list, in which a `BlockError` fails that row. For a block that is not
    installed, `each` names those pins.
    """
    if callable(answer):
        return Double(lambda inputs: {**outputs, **answer(inputs)}, each)
    return Double(lambda _: {**outputs, **(answer or {})}, each)


def fails(message: str | Exception = "It failed.", code: str = "block_error") -> Double:
    """Fail every firing."""

    def answer(_: dict[str, Any]) -> Mapping[str, Any]:
        raise BlockError(str(message), code)

    return Double(answer)


def replacements(graph: Graph, replace: Replace) -> dict[str, type[Block]]:
    """A run's `replace`. A name that matches nothing is an error: the real block would run."""
    blocks: dict[str, type[Block]] = {}
    names: dict[str, None] = {}
    replace = {getattr(key, "name", key): value for key, value in replace.items()}
    for name, value in replace.items():
        if not isinstance(value, Double | type):
            raise UsageError(f"Replace '{name}' with returns(...), fails(...) or a block.")
    for node, spec, original in _nodes(graph):
        aliases = _aliases(node, spec, original)
        names |= dict.fromkeys(aliases)
        match next((replace[alias] for alias in aliases if alias in replace), None):
            case Double() as double:
                blocks[node] = _block(double, original or _stand_in(spec.block, double.each))
            case type() as block:
                blocks[node] = block
    for name in replace.keys() - names:
        raise UsageError(f"The graph has no node or block '{name}'.{suggest(name, names)}")
    return blocks


def _aliases(name: str, node: Node, block: type[Block] | None) -> list[str]:
    """What `replace` may call a node. Blocks, and the nodes of an imported graph, have ids too."""
    of_block = [getattr(block, "name", ""), getattr(block, "id", "")]
    return [name, *filter(None, [getattr(node, "id", ""), node.block, *of_block])]


def _nodes(graph: ParsedGraph, prefix: str = "") -> Iterator[tuple[str, Node, type[Block] | None]]:
    """Each node at any depth, by its whole name, with its block if its pins are known."""
    for name, node in graph.nodes.items():
        try:
            block = graph.blocks.get(node.block) or find_block(node.block)
        except UsageError:
            block = None
        yield prefix + name, node, None if node.graph else block
        if node.graph:
            yield from _nodes(node.graph, f"{prefix}{name}/")


class _Open(Schema):
    model_config = ConfigDict(extra="allow")


def _stand_in(name: str, each: Collection[str]) -> type[Block]:
    """A block that takes any input and may give any output."""
    names = [each] if isinstance(each, str) else each
    pins: dict[str, Any] = {pin: (Any, SchemaField(each=True)) for pin in names}
    output = create_model("Output", __base__=_Open, **pins)
    return type("StandIn", (Block,), {"name": name, "Input": _Open, "Output": output})


def _block(double: Double, original: type[Block]) -> type[Block]:
    """It keeps the original's pins, so inputs and outputs are checked as ever."""
    streams = pins_marked(original.Output, "each")

    class Replaced(original):  # type: ignore[valid-type,misc]
        providers = ()
        passes_values = False

        async def run(self, inputs: Any, ctx: Context) -> BlockOutput:
            try:
                outputs = double.answer(dict(ctx.inputs))
            except Exception as error:
                if not isinstance(error, BlockError):  # the test's own fault, such as an `assert`
                    assert isinstance(ctx, FiringContext)
                    ctx.run.control.abort(error)
                raise
            for pin, value in outputs.items():
                if pin in streams and not isinstance(value, list | tuple):
                    raise BlockError(f"'{pin}' is an each pin: give it a list.", "invalid_output")
                for item in value if pin in streams else [value]:
                    yield pin, item

        def estimate(self, inputs: Any, unknown: Mapping[str, int | None]) -> Estimate:
            return Estimate()

    return Replaced
