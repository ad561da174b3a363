"""The native rule: a value meets only values of its own row, or of the rows around it."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from block_runtime.engine.context import Context
from block_runtime.engine.heap import Heap
from block_runtime.engine.lanes import PENDING, Lane, Scope
from block_runtime.engine.matcher import Matcher
from block_runtime.events import RowPath
from block_runtime.graph.wiring import Gather, Level, Link, RowStep, Slot, Wiring, pick
from block_runtime.results import Gap

if TYPE_CHECKING:
    from block_runtime.engine.run import Run

_REASONS = {Gap.NOTHING: "gave nothing", Gap.FAILED: "failed", Gap.CUT: "was stopped by the cap"}


class Rows(Matcher):
    def __init__(
        self,
        wiring: Wiring,
        run: Run,
        row: RowPath,
        done: Callable[[Matcher], None],
        parent: Context | None,
    ) -> None:
        super().__init__(run, row, done, parent)
        self._wiring = wiring
        self._ready: deque[tuple[Scope, RowStep]] = deque()
        self._resting: list[Scope] = []
        self._unfinished = 0
        self._root = self._open(wiring.root, (), row, None, self.may_spend)

    def start(self, inputs: dict[str, Any]) -> None:
        root = self._root
        self._ready.extend((root, step) for step in self._wiring.root.steps if not step.links)
        for name, slot in self._wiring.inputs.items():
            self._settle(root, slot, inputs[name])
        self._advance()

    def emit(self, ctx: Context, pin: str, value: Any) -> Awaitable[None] | None:
        step = cast("RowStep", ctx.step)
        if slot := step.slots.get(pin):
            self._settle(ctx.scope, slot, value)
            self._advance()
            return None
        level = step.streams[pin]
        path = (*ctx.row, ctx.yielded[pin] - 1)
        if not level.steps:  # it is only gathered, so the row has no work to keep track of
            for gather in level.item.gathers:
                ctx.scope.at(gather.depth).heaps[gather].add(path, value, gather.link.fields)
            return None
        lane = self.run.lane(level)
        if lane.busy >= lane.room():
            return lane.when_free(partial(self._add_row, level, ctx.scope, path, lane, value))
        self._add_row(level, ctx.scope, path, lane, value)
        return None

    def finish(self, ctx: Context, gap: Gap | None) -> None:
        step, scope = cast("RowStep", ctx.step), ctx.scope
        if ctx.failures and gap is not Gap.CUT:
            if slot := step.slots.get("error"):
                self._settle(scope, slot, ctx.failures[-1].message)
            gap = None if step.optional else gap
        self._close(scope, step, gap, ctx.yielded)
        self._resting.append(scope)
        self._advance()

    def outputs(self) -> tuple[dict[str, Any], dict[str, Gap]]:
        outputs: dict[str, Any] = {}
        gaps = {}
        for name, source in self._wiring.outputs.items():
            if isinstance(source, Gather):
                heap = self._root.heaps[source]
                outputs[name], gap = heap.values(), heap.gap()
            else:
                value = self._root.values[source.slot.index]
                gap = Gap.CUT if value is PENDING else value if type(value) is Gap else None
                outputs[name] = None if gap else pick(value, source.fields)
            if gap:
                gaps[name] = gap
        return outputs, gaps

    def _add_row(self, level: Level, outer: Scope, path: RowPath, lane: Lane, value: Any) -> None:
        may_spend = outer.may_spend and not (self.ledger.exhausted or self.run.ledger.exhausted)
        scope = self._open(level, (*outer.above, outer), path, lane, may_spend)
        self._settle(scope, level.item, value)
        self._advance()

    def _open(
        self,
        level: Level,
        above: tuple[Scope, ...],
        path: RowPath,
        lane: Lane | None,
        may_spend: bool,
    ) -> Scope:
        scope = Scope(level, above, path, lane, may_spend)
        self._unfinished += len(level.steps)
        for gather in level.gathers:
            scope.heaps[gather] = Heap()
        for gather in level.crossed_by:
            above[gather.depth].heaps[gather].pending += 1
        for step, slot in level.borrowed:
            owner = above[slot.depth]
            if owner.values[slot.index] is PENDING:
                scope.waits[step.index] += 1
                owner.waiting.setdefault(slot, []).append((scope, step))
                if slot.sure:
                    scope.hold()
        return scope

    def _settle(self, scope: Scope, slot: Slot, value: Any) -> None:
        scope.values[slot.index] = value
        waits = scope.waits
        for step in slot.readers:
            waits[step.index] -= 1
            if not waits[step.index]:
                self._ready.append((scope, step))
        if scope.waiting:
            for inner, step in scope.waiting.pop(slot, ()):
                inner.waits[step.index] -= 1
                if not inner.waits[step.index]:
                    self._ready.append((inner, step))
                if slot.sure:
                    self._resting.append(inner)
        for gather in slot.gathers:
            owner = scope.at(gather.depth)
            owner.heaps[gather].add(scope.path, value, gather.link.fields)
            self._count_down(owner, gather)

    def _count_down(self, owner: Scope, gather: Gather) -> None:
        heap = owner.heaps[gather]
        heap.pending -= 1
        if not heap.pending and gather.into:
            del owner.heaps[gather]
            self._settle(owner, gather.into, heap.gap() or heap.values())

    def _close(self, scope: Scope, step: RowStep, gap: Gap | None, yielded: dict[str, int]) -> None:
        """Settle all that a firing or a skip left open."""
        for pin, slot in step.slots.items():
            if scope.values[slot.index] is PENDING:
                self._settle(scope, slot, gap or (Gap.NOTHING if pin in step.gates else None))
        for pin, level in step.streams.items():
            for gather in level.crossed_by:
                owner = scope.at(gather.depth)
                if gap or pin not in yielded:
                    owner.heaps[gather].add_gap(gap or Gap.NOTHING, at_source=owner is scope)
                self._count_down(owner, gather)
        self._unfinished -= 1

    def _advance(self) -> None:
        """Fire or skip all that is ready. This is a loop, so that a long chain needs no stack."""
        ready = self._ready
        while ready:
            scope, step = ready.popleft()
            inputs = self._inputs(scope, step)
            if isinstance(inputs, Gap):
                self._close(scope, step, inputs, {})
            else:
                ctx = Context(self.run, self, step, scope.path, inputs)
                ctx.scope, ctx.may_spend = scope, scope.may_spend
                scope.submit(ctx)
        while self._resting:
            self._resting.pop().release()
        if not self._unfinished:
            self._unfinished = -1
            self.done(self)

    def _inputs(self, scope: Scope, step: RowStep) -> dict[str, Any] | Gap:
        inputs = step.constants.copy()
        worst: tuple[Gap, Link] | None = None
        for link in step.links:
            slot = link.slot
            value = (scope if link.local else scope.above[slot.depth]).values[slot.index]
            if type(value) is Gap:
                if not worst or value > worst[0]:
                    worst = value, link
            elif link.put(inputs, value) is not None and step.takes_first:
                return inputs if not worst or worst[0] is not Gap.CUT else self._skip(step, *worst)
        if not worst or (step.has_fallback and worst[0] is not Gap.CUT):
            return inputs
        return self._skip(step, *worst)

    def _skip(self, step: RowStep, gap: Gap, link: Link) -> Gap:
        if step.name not in self.run.report.skipped:
            self.run.report.skipped[step.name] = f"'{link.source}' {_REASONS[gap]}"
        return gap
