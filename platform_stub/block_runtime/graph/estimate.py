"""The most that a run can cost, worked out without a call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, create_model

from block_runtime import link_types
from block_runtime.block import Block, spellings
from block_runtime.errors import BlockError, GraphError, UsageError
from block_runtime.graph.pins import input_problems
from block_runtime.graph.plan import BatchInputs
from block_runtime.graph.wiring import Gather, Level, Link, RowStep, Slot, pick
from block_runtime.money import ZERO, Estimate, as_text, credits

if TYPE_CHECKING:
    from block_runtime.graph.compiler import RowPlan
    from block_runtime.graph.model import Graph

_FREE = Estimate()


@dataclass
class GraphEstimate:
    nodes: dict[str, Estimate] = field(default_factory=dict)
    """The total of each node that calls a provider. Where it is not `bounded`, that of one row."""
    row_prices: dict[object, Decimal] = field(default_factory=dict)
    """The price of a whole row of each level. Under None, that of a row of a batch."""

    @property
    def usd(self) -> Decimal:
        return sum((node.usd for node in self.nodes.values()), ZERO)

    @property
    def calls(self) -> int:
        return sum(node.calls for node in self.nodes.values())

    @property
    def credits(self) -> int:
        return credits(self.usd)

    @property
    def bounded(self) -> bool:
        return all(node.bounded for node in self.nodes.values())

    @property
    def elsewhere(self) -> bool:
        """Whether a provider bills some of the work apart."""
        return any(node.elsewhere for node in self.nodes.values())

    def to_dict(self) -> dict[str, Any]:
        def line(part: Estimate | GraphEstimate) -> dict[str, Any]:
            amount = {"usd": as_text(part.usd), "credits": credits(part.usd)}
            return {"calls": part.calls, **amount, "bounded": part.bounded}

        by_node = {name: {**line(node), "note": node.note} for name, node in self.nodes.items()}
        for name, node in self.nodes.items():
            if node.elsewhere:
                by_node[name]["elsewhere"] = node.elsewhere
        return {**line(self), "by_node": by_node}


def estimate(
    graph: Graph, inputs: Mapping[str, Any] | None = None, *, each: BatchInputs | None = None
) -> GraphEstimate:
    """The most calls and dollars by node. It needs no key."""
    if problems := graph.check():
        raise GraphError(problems)
    return graph.plan().estimate(inputs or {}, each)


def estimate_rows(
    plan: RowPlan, inputs: Mapping[str, Any], each: BatchInputs | None
) -> GraphEstimate:
    total = GraphEstimate()
    sizes: dict[str, int | None]
    if each is None:
        known, sizes, count = plan.graph.bind(inputs), {}, 1
    else:
        known, sizes, count = common_inputs(plan.graph, inputs, each)
    walk = _Walk(plan, total, known, sizes, _Rows(count, True))
    total.row_prices[None] = walk.price()
    return total


def block_estimate(
    block: Block, known: Mapping[str, Any], unknown: Mapping[str, int | None]
) -> Estimate:
    """Ask a block what one firing can cost, when the pins in `unknown` get their values later."""
    return (_ask(block, known, unknown) or _unpriced(block)) if _estimates(block) else _FREE


def _unpriced(block: Block) -> Estimate:
    return Block.estimate(block, None, {})


def _estimates(block: Block) -> bool:
    return bool(block.providers) or type(block).estimate is not Block.estimate


def _ask(
    block: Block, known: Mapping[str, Any], unknown: Mapping[str, int | None]
) -> Estimate | None:
    """None if what is known is not valid, or if the block's own code needs the rest."""
    pins = spellings(block.Input)
    absent = frozenset(
        name
        for name, info in block.Input.model_fields.items()
        if pins[name] in unknown and pins[name] not in known and info.is_required()
    )
    try:
        return block.estimate(_lenient(block.Input, absent).model_validate(known), unknown)
    except UsageError:  # such as a price that is set wrongly
        raise
    except Exception:
        return None


def _refuse_inputs(
    step: RowStep, known: dict[str, Any], given: set[str | int], later: list[Link]
) -> None:
    """A run's input that a block would refuse keeps the run from starting."""
    if given and not step.optional:
        for place, code, text in input_problems(
            step.block.Input, known, (link.sink for link in later)
        ):
            if not place or place[0] in given:
                raise UsageError(f"Node '{step.name}': {text}", code)


@cache
def _lenient(model: type[BaseModel], absent: frozenset[str]) -> type[BaseModel]:
    loosened: dict[str, Any] = dict.fromkeys(absent, (Any, None))
    return create_model(model.__name__, __base__=model, **loosened) if absent else model


def common_inputs(
    graph: Graph, inputs: Mapping[str, Any], each: BatchInputs
) -> tuple[dict[str, Any], dict[str, int | None], int]:
    """The inputs that all usable rows share, the longest list in each other, and the rows."""
    first: dict[str, Any] | None = None
    sizes: dict[str, int | None] = {}
    refusal, count = None, 0
    for row in each:
        try:
            bound = graph.bind_row(inputs, row)
        except BlockError as error:
            refusal = refusal or error
            continue
        first, count = first or bound, count + 1
        for name, value in bound.items():
            if name in sizes or value != first[name]:
                sizes[name] = max(sizes.get(name) or _size(first[name]), _size(value))
    if refusal and first is None:
        raise UsageError(f"No row can run. In the first: {refusal.message}", refusal.code)
    if first is None:
        return {}, dict.fromkeys(graph.inputs), 0
    return {name: value for name, value in first.items() if name not in sizes}, sizes, count


def _size(value: Any) -> int:
    return len(value) if isinstance(value, list) else 1


@dataclass(frozen=True)
class _Rows:
    """How many rows a level has. A stream of unknown length counts as one row, and unbounded."""

    count: int
    bounded: bool

    def times(self, each: int | None) -> _Rows:
        return _Rows(self.count * (1 if each is None else each), self.bounded and each is not None)


class _Walk:
    """Carries what is known, and the lengths of lists and streams, through one graph."""

    def __init__(
        self,
        plan: RowPlan,
        total: GraphEstimate,
        known: Mapping[str, Any],
        sizes: Mapping[str, int | None],
        rows: _Rows,
    ) -> None:
        self.wiring = wiring = plan.wiring
        self.total = total
        self.values = {wiring.inputs[name]: value for name, value in known.items()}
        self.sizes: dict[Slot, int | None] = {wiring.inputs[n]: size for n, size in sizes.items()}
        self.rows: dict[Level, _Rows] = {wiring.root: rows}
        self.lengths: dict[Level, int | None] = {}

    def price(self) -> Decimal:
        """The price of one pass."""
        prices = self.total.row_prices
        for step in self.wiring.steps.values():
            usd = self._visit(step)
            for level in reversed(step.level.chain if usd else ()):
                prices[level] = prices.get(level, ZERO) + usd
                usd *= self.lengths.get(level) or 1
        return prices.get(self.wiring.root, ZERO)

    def _visit(self, step: RowStep) -> Decimal:
        rows, known = self.rows[step.level], step.constants.copy()
        later = [link for link in step.links if link.slot not in self.values]
        given = {
            link.sink[0]
            for link in step.links
            if link.slot in self.values and link.put(known, self.values[link.slot]) is not None
        }
        if step.child:
            return self._nested(step, known, later)
        unknown = self._sizes(later, step)
        one = _ask(step.block, known, unknown) if given or _estimates(step.block) else _FREE
        if one is None:
            _refuse_inputs(step, known, given, later)
            one = _unpriced(step.block)
        for pin, level in step.streams.items():
            self.lengths[level] = one.items.get(pin)
            self.rows[level] = rows.times(one.items.get(pin))
        for pin, slot in step.slots.items():
            self.sizes[slot] = one.items.get(pin)
            if pin in one.values:
                self.values[slot] = one.values[pin]
        if one.calls or one.usd or one.note or not one.bounded:
            self.total.nodes[step.name] = one.times(rows.count, rows.bounded)
        return one.usd

    def _nested(self, step: RowStep, known: dict[str, Any], later: list[Link]) -> Decimal:
        from block_runtime.graph.compiler import RowPlan

        child, rows = step.child, self.rows[step.level]
        assert child
        if not isinstance(child, RowPlan):
            self.total.nodes[step.name] = Estimate(bounded=False)
            return ZERO
        inputs = child.graph.inputs
        defaults = {name: schema.get("default") for name, schema in inputs.items()}
        sizes = {
            name: size if size is None or not defaults[name] else max(size, _size(defaults[name]))
            for name, size in self._sizes(later, step).items()
            if name in inputs
        }
        values = {
            name: default if known.get(name) is None else known[name]
            for name, default in defaults.items()
            if name not in sizes
        }
        walk = _Walk(child, self.total, values, sizes, rows)
        usd = walk.price()
        for pin, slot in step.slots.items():
            if source := child.wiring.outputs.get(pin):
                self.sizes[slot] = walk._most(source)
        return usd

    def _sizes(self, links: list[Link], step: RowStep) -> dict[str, int | None]:
        """The most items on each linked pin, and on the pins that a dotted one lies within."""
        sizes: dict[str, int | None] = {}
        for link in links:
            path = tuple(map(str, link.sink))
            for depth in range(1, len(path)):
                holder = pick(step.constants, path[:depth])
                sizes[".".join(path[:depth])] = len(holder) if isinstance(holder, list) else None
            gather = step.gather if step.gather and link.slot is step.gather.into else None
            sizes[".".join(path)] = self._most(gather or link)
        return sizes

    def _most(self, source: Link | Gather) -> int | None:
        """The most items that a link can bring, or a gathered stream can hold."""
        if isinstance(source, Gather):
            rows = _Rows(1, True)
            for level in source.link.slot.level.chain[source.depth + 1 :]:
                rows = rows.times(self.lengths[level])
            return rows.count if rows.bounded else None
        if source.slot in self.values:
            return _size(pick(self.values[source.slot], source.fields))
        if not link_types.kinds(source.schema) & {None, "array"}:
            return 1
        size = None if source.fields else self.sizes.get(source.slot)
        return source.schema.get("maxItems") if size is None else size
