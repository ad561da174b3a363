"""The queue rule: values wait on each pin, and the nth on one meets the nth on the others.

It knows no rows, so it allows cycles. A firing's place is its number among its node's firings.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, cast

from pydantic_core import to_json

from block_runtime import Context, Run
from block_runtime.plugin import MAX_ROWS, Failure, Gap, Matcher, OverBudget, RowPath, Step

MAX_TURNS = 12_000
"""The firings, in one pass, of a node in or behind a cycle. Any other may have `MAX_ROWS`."""
MAX_LOOP_BYTES = 32 << 20
"""Of one value in a cycle, where it could double at each turn."""
MAX_GROWTH_BYTES = 64 << 20
"""Of all values that are no smaller than the one before, on a pin that nothing holds back."""
UNUSABLE = "unusable_inputs"
"""The code of a failure that leaves the `error` pin silent, as the block never ran."""
Values = dict[str, Any]


@dataclass(slots=True)
class Wire:
    sink: Queued
    name: str
    static: bool
    pick: Callable[[Any], Any] | None
    """Takes a part of the value. If that is null, nothing is sent."""


class Queued(Step):
    wires: dict[str, list[Wire]]
    """By output pin."""
    needs: set[str]
    """The linked inputs. A set of values fires once it has them all."""
    static: set[str]
    """Those of them whose last value is used again."""
    starts = loops = False
    unchecked = False
    """Whether only a cycle feeds it, so that nothing outside limits its firings."""
    takes: str | None = None
    """The graph's input that replaces its `value`."""
    gives: str | None = None
    """The graph's output that gathers its `value`. An outer graph gets its `output` pin."""

    def fill(self, values: Values, run: Run) -> Values:
        """The block's inputs for a full set of values."""
        raise NotImplementedError


@dataclass(slots=True)
class _Firing:
    ctx: Context
    held: deque[tuple[str, Any]] = field(default_factory=deque)
    """What it gave while an earlier firing of its node was still under way."""
    ended: bool = False
    gap: Gap | None = None


@dataclass(slots=True)
class _Queue:
    """All that one node has waiting or under way."""

    sets: dict[int, Values] = field(default_factory=dict)
    opened: int = 0
    next_set: dict[str, int] = field(default_factory=dict)
    """For each input, the oldest set that may lack it."""
    latest: Values | None = None
    fired: int = 0
    firings: deque[_Firing] = field(default_factory=deque)
    unstarted: deque[Context] = field(default_factory=deque)
    running: int = 0
    cut: bool = False
    last_size: dict[str, int] = field(default_factory=dict)
    growth: int = 0


class Queues(Matcher):
    tell: Callable[[tuple[str, Any]], None] | None = None

    def __init__(
        self,
        steps: Iterable[Queued],
        run: Run,
        row: RowPath,
        done: Callable[[Matcher], None],
        parent: Context | None,
    ) -> None:
        super().__init__(run, row, done, parent)
        self._steps = list(steps)
        self._queues: dict[Queued, _Queue] = defaultdict(_Queue)
        self._outputs: dict[str, list[Any]] = {s.gives: [] for s in self._steps if s.gives}
        self._inputs: Values = {}
        self._unfinished = 1
        self._runaway = False

    def start(self, inputs: Values) -> None:
        self._inputs = inputs
        for step in self._steps:
            if step.starts:
                self._fire(step, {})
        self._count_down()

    def emit(self, ctx: Context, pin: str, value: Any) -> None:
        step = cast("Queued", ctx.step)
        if type(value) is not Gap:
            if step.loops:
                self._weigh(step, pin, len(to_json(value)))
            ctx.scope.held.append((pin, value))
            self._pass_on(step)

    def finish(self, ctx: Context, gap: Gap | None) -> None:
        step, firing = cast("Queued", ctx.step), ctx.scope
        queue = self._queues[step]
        if gap is Gap.FAILED and ctx.failures[-1].code != UNUSABLE:
            firing.held.append(("error", ctx.failures[-1].message))
        firing.ended, firing.gap = True, gap
        queue.running -= 1
        self._launch(queue)
        self._pass_on(step)
        self._count_down()

    def outputs(self) -> tuple[dict[str, Any], dict[str, Gap]]:
        outputs = {name: list(values) for name, values in self._outputs.items()}
        if self.cut or self._unfinished:
            return outputs, dict.fromkeys(outputs, Gap.CUT)
        lost = self.errors and not any(outputs.values())
        return outputs, dict.fromkeys(outputs if lost else (), Gap.FAILED)

    def _weigh(self, step: Queued, pin: str, size: int) -> None:
        queue = self._queues[step]
        if step.unchecked and size >= queue.last_size.get(pin, 0):
            queue.growth += size
        queue.last_size[pin] = size
        if size > MAX_LOOP_BYTES:
            self._halt(step, "value_too_large", f"'{pin}' grew over {MAX_LOOP_BYTES >> 20} MiB.")
        elif queue.growth > MAX_GROWTH_BYTES:
            cause = f"It gave over {MAX_GROWTH_BYTES >> 20} MiB in {queue.fired:,} firings."
            self._halt(step, "value_too_large", cause)

    def _halt(self, step: Queued, code: str, cause: str) -> None:
        """Fire nothing more in this pass."""
        if not self._runaway:
            self._runaway = True
            remedy = "Give its loop a way out, or split" if step.loops else "Split"
            self.fail(Failure(step.name, list(self.row), code, f"{cause} {remedy} the job."))

    def _pass_on(self, step: Queued) -> None:
        """Send on what a node gave: all of an earlier firing before any of a later one."""
        queue = self._queues[step]
        while queue.firings and not queue.cut:
            firing = queue.firings[0]
            while firing.held:
                self._send(step, *firing.held.popleft())
            if not firing.ended:
                return
            queue.firings.popleft()
            firing.ctx.scope = None  # with no cycle, it is freed at once
            queue.cut = firing.gap is Gap.CUT  # later values would meet this firing's partners
            if step.gives and not firing.gap:
                self._outputs[step.gives].append(firing.ctx.inputs.get("value"))

    def _send(self, step: Queued, pin: str, value: Any) -> None:
        if self.tell and step.gives and pin == "output":
            self.tell((step.gives, value))
        for wire in step.wires.get(pin, ()):
            if not wire.pick:
                self._receive(wire, value)
            elif (part := wire.pick(value)) is not None:
                self._receive(wire, part)

    def _receive(self, wire: Wire, value: Any) -> None:
        step, queue = wire.sink, self._queues[wire.sink]
        number = queue.next_set.get(wire.name, 0)
        while number < queue.opened and number not in queue.sets:
            number += 1
        queue.next_set[wire.name] = number + 1
        queue.opened = max(queue.opened, number + 1)
        queue.sets.setdefault(number, {})[wire.name] = value
        if self._fire_if_full(step, queue, number) and wire.static:
            for waiting in list(queue.sets):
                self._fire_if_full(step, queue, waiting)

    def _fire_if_full(self, step: Queued, queue: _Queue, number: int) -> bool:
        values = queue.sets[number]
        if step.static and queue.latest:
            values = {name: queue.latest[name] for name in step.static} | values
        if len(values) < len(step.needs):
            return False
        del queue.sets[number]
        queue.latest = values
        self._fire(step, values)
        return True

    def _fire(self, step: Queued, values: Values) -> None:
        queue, limit = self._queues[step], MAX_TURNS if step.loops else MAX_ROWS
        if queue.fired == limit:
            self._halt(step, "too_many_firings", f"It fired {limit:,} times, which is the limit.")
        if self._runaway:
            return
        if step.takes in self._inputs:
            values = values | {"value": self._inputs[step.takes]}
        ctx = Context(self.run, self, step, (*self.row, queue.fired), step.fill(values, self.run))
        ctx.scope, ctx.may_spend = _Firing(ctx), self.may_spend
        queue.fired += 1
        queue.firings.append(ctx.scope)
        queue.unstarted.append(ctx)
        self._unfinished += 1
        self._launch(queue)

    def _launch(self, queue: _Queue) -> None:
        if queue.unstarted and queue.running < self.run.capacity:
            queue.running += 1
            self.run.scheduler.submit(queue.unstarted.popleft())

    def _count_down(self) -> None:
        self._unfinished -= 1
        if self._unfinished:
            return
        for step, queue in self._queues.items():
            if count := len(queue.sets):
                given = set(next(reversed(queue.sets.values())))
                lacking = sorted(step.needs - given - (step.static if queue.latest else set()))
                self.run.report.notice(
                    step.name,
                    "unfilled_inputs",
                    f"{count:,} set{'s' * (count > 1)} of inputs never filled, for lack of a "
                    f"value on {', '.join(map(repr, lacking))}.",
                )
        self.done(self)


async def nested_outputs(ctx: Context) -> AsyncIterator[tuple[str, Any]]:
    """Run a node's nested graph on its inputs, and give each output as it comes."""
    assert ctx.step.child
    given: asyncio.Queue[tuple[str, Any] | None] = asyncio.Queue()
    child = ctx.step.child.matcher(ctx.run, ctx.row, lambda _: given.put_nowait(None), ctx)
    assert isinstance(child, Queues)
    child.tell = given.put_nowait
    child.start(ctx.inputs)
    while output := await given.get():
        yield output
    if child.cut:
        raise OverBudget("The nested graph reached the cap.")
