"""Runs firings: validation, deadlines, errors and events.

A task costs as much as a whole firing, so a worker takes one firing after another, and a spare
worker steps in only when it has to wait.
"""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Any, Literal, cast

from block_runtime.engine.context import Context
from block_runtime.engine.record import Saved
from block_runtime.errors import BlockError, OverBudget
from block_runtime.events import Fired, Started
from block_runtime.results import Failure, Gap

if TYPE_CHECKING:
    from block_runtime.engine.run import Run

MAX_ROWS = 1_000_000
"""From one pin of one firing."""
GRACE = 30
"""Seconds for blocks to clean up after a cancel, such as to stop a remote job."""
_TICK = 0.05
_TURN = 256
_SLICE = 0.02
"""Seconds after which a worker makes way, so that replies and a cancel are heard."""


class Scheduler:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.stopped = False
        self.held: asyncio.Future[None] | None = None
        """While this is set, no firing starts: a reader of events has fallen behind."""
        self._ready: deque[Context] = deque()
        self._workers: dict[asyncio.Task[Any], Context | None] = {}
        self._has_spare = False
        self._clock: asyncio.TimerHandle | None = None

    def submit(self, ctx: Context) -> None:
        self._ready.append(ctx)
        if not self._has_spare:
            self._spawn()

    def stop(self) -> None:
        """Start nothing more, and cancel what runs."""
        if not self.stopped:
            self.stopped = True
            for worker in self._workers:
                worker.cancel()

    async def close(self) -> None:
        self.stop()
        if self._clock:
            self._clock.cancel()
        if busy := [worker for worker, ctx in self._workers.items() if ctx]:
            await asyncio.wait(busy, timeout=GRACE)

    def _spawn(self) -> None:
        if not self.stopped:
            loop = asyncio.get_running_loop()
            self._has_spare = True
            self._workers[loop.create_task(self._work())] = None
            self._clock = self._clock or loop.call_later(_TICK, self._tick)

    async def _work(self) -> None:
        self._has_spare = False
        ready, workers, ends = self._ready, self._workers, time.monotonic() + _SLICE
        me = cast("asyncio.Task[None]", asyncio.current_task())
        try:
            while ready and not self.stopped:
                if self.held:
                    await asyncio.shield(self.held)
                    continue
                ctx = workers[me] = ready.popleft()
                if ready and not self._has_spare:
                    self._spawn()
                await self._fire(ctx, me)
                workers[me] = None
                if time.monotonic() > ends:
                    break
            if ready and not self._has_spare:
                self._spawn()
        except Exception as error:
            self.run.abort(error)
        finally:
            del workers[me]

    def _tick(self) -> None:
        # A nested graph's clock runs while one within it does, and it winds down from within.
        firings = {w: ctx for w, ctx in self._workers.items() if ctx and not ctx.step.child}
        working: set[Context] = set()
        for ctx in firings.values():
            inner = None if ctx.queued else ctx
            while inner and inner not in working:
                working.add(inner)
                inner.seconds_used += _TICK
                inner = inner.matcher.parent
        for worker, ctx in firings.items():
            if ctx.overdue and not ctx.timed_out:
                ctx.timed_out = True
                worker.cancel()
        self._clock = asyncio.get_running_loop().call_later(_TICK, self._tick)

    async def _fire(self, ctx: Context, worker: asyncio.Task[None]) -> None:
        run, step, matcher, yielded = self.run, ctx.step, ctx.matcher, ctx.yielded
        run.report.fired.add(step.name)
        watched = bool(run.listeners)
        outputs: list[tuple[str, Any]] = []
        saved = gap = values = None
        if watched:
            started = time.time()
            run.publish(Started(step.name, ctx.row))
            saved = run.record.reuse(ctx) if run.record else None
        try:
            if matcher.parent and ctx.overdue:
                raise TimeoutError
            values = _replay(saved, ctx) if saved else step.start(ctx)
            async for pin, value in values:
                count = yielded[pin] = yielded.get(pin, 0) + 1
                if count > 1:
                    _check_repeat(ctx, pin, count)
                    if not count % _TURN:
                        await asyncio.sleep(0)
                if isinstance(value, BlockError) and pin in step.each:
                    if isinstance(value, OverBudget):
                        raise value
                    matcher.fail(_failure(ctx, value, count - 1), ctx)
                    value = Gap.NOTHING if step.optional else Gap.FAILED
                elif not saved and type(value) is not Gap:
                    value = step.output(pin, value, watched)
                if watched:
                    outputs.append((pin, None if type(value) is Gap else value))
                if pin in step.wanted and (room := matcher.emit(ctx, pin, value)):
                    with ctx.waiting():
                        await room
            if ctx.refusal:
                raise ctx.refusal
        except (Exception, asyncio.CancelledError, SystemExit) as error:
            gap = self._gap_after(error, ctx, worker)
            if values:
                await _close(values, ctx)
        if ctx.timed_out:
            worker.uncancel()
        if watched:
            fired = _fired(ctx, gap, outputs, started, saved is not None)
            if run.record:
                run.record.finish(ctx, fired)
            run.publish(fired)
        if not self.stopped:
            matcher.finish(ctx, gap)

    def _gap_after(self, error: BaseException, ctx: Context, worker: asyncio.Task[None]) -> Gap:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if worker.cancelling() > ctx.timed_out and not self.stopped:  # the loop is shutting down
            self.run.cancel()
        if self.stopped:
            return Gap.CUT
        if ctx.refusal or isinstance(error, OverBudget):
            ctx.matcher.cut = True
            return Gap.CUT
        if ctx.overdue and isinstance(error, TimeoutError | asyncio.CancelledError):
            error = BlockError("It ran out of time. Set `timeout` higher on the node.", "timeout")
        failure = _failure(ctx, error)
        if not any(f.code == failure.code and f.message == failure.message for f in ctx.failures):
            ctx.matcher.fail(failure, ctx)
        return Gap.FAILED


async def _replay(saved: Saved, ctx: Context) -> AsyncGenerator[tuple[str, Any], None]:
    for code, message in saved.notices:
        ctx.notice(code, message)
    for what, count in saved.elsewhere:
        ctx.billed_elsewhere(what, count)
    for output in saved.outputs:
        yield output
    if saved.error:
        raise saved.error


async def _close(values: AsyncGenerator[Any, None], ctx: Context) -> None:
    """Let a block that was left at a `yield` clean up."""
    try:
        await values.aclose()
    except Exception as error:
        ctx.matcher.fail(_failure(ctx, error), ctx)


def _check_repeat(ctx: Context, pin: str, count: int) -> None:
    if pin not in ctx.step.each:
        message = f"The block gave '{pin}' twice. Declare the pin with each=True."
        raise BlockError(message, "invalid_output")
    if count > MAX_ROWS:
        raise BlockError(f"'{pin}' gave over {MAX_ROWS:,} rows. Split the job.", "too_many_rows")


def _failure(ctx: Context, error: BaseException, *index: int) -> Failure:
    if isinstance(error, BlockError):
        code, message = error.code, error.message
    else:
        code, message = "block_error", f"{type(error).__name__}: {error}".removesuffix(": ")
    for pin in ctx.step.secrets:
        if isinstance(secret := ctx.inputs.get(pin), str) and secret:
            message = message.replace(secret, "***")
    return Failure(ctx.node, [*ctx.row, *index], code, message)


def _fired(
    ctx: Context, gap: Gap | None, outputs: list[tuple[str, Any]], started: float, reused: bool
) -> Fired:
    status: Literal["ok", "partial", "failed", "cut"] = "partial" if ctx.failures else "ok"
    if gap:
        status = "cut" if gap is Gap.CUT else "failed"
    inputs = ctx.inputs
    if secrets := ctx.step.secrets:
        inputs = {pin: "***" if pin in secrets else value for pin, value in inputs.items()}
    return Fired(
        ctx.step.name,
        ctx.row,
        status,
        inputs,
        outputs,
        ctx.failures,
        ctx.notices,
        ctx.usd,
        started,
        time.time() - started,
        reused,
    )
