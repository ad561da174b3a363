"""The most that an agent can cost, from how often each node can fire."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, cast

from block_runtime import Estimate, UsageError
from block_runtime.plugin import (
    ZERO,
    BatchInputs,
    GraphEstimate,
    block_estimate,
    common_inputs,
    input_problems,
)
from exa_blocks.autogpt import pins
from exa_blocks.autogpt.plan import AgentPlan, AgentStep
from exa_blocks.autogpt.queues import Queued


def estimate_agent(
    plan: AgentPlan, inputs: Mapping[str, Any], each: BatchInputs | None
) -> GraphEstimate:
    total = GraphEstimate()
    if each is None:
        known, passes = plan.graph.bind(inputs), 1
    else:
        known, _, passes = common_inputs(plan.graph, inputs, each)
    total.row_prices[None] = _Walk(total, known, passes, True).price(plan)
    return total


class _Walk:
    """One graph. A stream of unknown length, or a cycle, counts as one value and as unbounded."""

    def __init__(
        self, total: GraphEstimate, inputs: Mapping[str, Any], passes: int, bounded: bool
    ) -> None:
        self.total, self.inputs, self.passes, self.bounded = total, inputs, passes, bounded
        self.arrivals: dict[Queued, Counter[str]] = defaultdict(Counter)
        self.values: dict[Queued, dict[str, Any]] = defaultdict(dict)
        self.sizes: dict[Queued, dict[str, int | None]] = defaultdict(dict)
        self.endless: set[Queued] = set()
        self.outputs: Counter[str] = Counter()

    def price(self, plan: AgentPlan) -> Decimal:
        """The price of one pass."""
        return sum((self._visit(cast("AgentStep", step)) for step in plan.steps.values()), ZERO)

    def _visit(self, step: AgentStep) -> Decimal:
        arrivals = self.arrivals[step]
        flowing = [arrivals[name] for name in step.needs - step.static]
        linked = min(flowing) if flowing else 1 + sum(arrivals[name] - 1 for name in step.static)
        count = max(1, linked + (step.starts and bool(step.needs)))
        bounded = self.bounded and not step.loops and step not in self.endless
        values = {n: v for n, v in self.values[step].items() if arrivals[n] == 1 and not step.loops}
        later = step.needs - values.keys()
        if step.takes and step.takes in self.inputs:
            values["value"] = self.inputs[step.takes]
        elif step.takes:
            later.add("value")
        known = step.inputs(values | dict.fromkeys(later - step.parts.keys()))
        unknown = {pin: self._size(step, pin, known.get(pin)) for pin in map(pins.base, later)}
        if step.takes:
            for _, code, text in input_problems(step.block.Input, known, []):
                raise UsageError(f"The input '{step.takes}' is not valid: {text}", code)
        if isinstance(step.child, AgentPlan):
            inner = _Walk(self.total, known, self.passes * count, bounded)
            usd = inner.price(step.child)
            one = Estimate(usd=usd, items=inner.outputs)
        else:
            one = block_estimate(step.block, known, unknown)
        if not step.child and (one.calls or one.usd or one.note or not one.bounded):
            self.total.nodes[step.name] = one.times(count * self.passes, bounded)
        if step.gives and bounded:
            self.outputs[step.gives] += count
        for pin, wires in step.wires.items():
            each = one.items.get(pin) if pin in step.each else 1
            for wire in wires:
                first = wire.name not in self.arrivals[wire.sink]
                self.arrivals[wire.sink][wire.name] += count * (1 if each is None else each)
                if each is None or not bounded:
                    self.endless.add(wire.sink)
                size = None if pin in step.each or wire.pick else one.items.get(pin)
                if step.takes and not wire.pick and (value := known.get("value")) is not None:
                    self.values[wire.sink][wire.name] = value
                self.sizes[wire.sink][wire.name] = size if first else None
        return one.usd * count

    def _size(self, step: AgentStep, pin: str, known: Any) -> int | None:
        """The most items on a pin, which dynamic pins may add to."""
        size = len(known) if isinstance(known, list) else 0
        whole = self.sizes[step].get(pin) if pin in step.needs or step.takes else size
        ends = [
            p[0] + 1 for name, p in step.parts.values() if name == pin and isinstance(p[0], int)
        ]
        return None if whole is None else max([whole, *ends])
