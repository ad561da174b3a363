"""A rule for matching values to firings. All else about a run is the same under any rule."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from block_runtime.events import RowPath
from block_runtime.results import Failure, Gap, Outcome, has_output, status_of

if TYPE_CHECKING:
    from block_runtime.calls.ledger import Ledger
    from block_runtime.engine.context import Context
    from block_runtime.engine.run import Run


class Matcher(ABC):
    """One pass of a graph over one set of inputs.

    It hands each firing to `run.scheduler.submit`, and calls `done` once, when none is left.
    """

    cut = False
    """Whether the cap refused one of its calls."""

    def __init__(
        self,
        run: Run,
        row: RowPath,
        done: Callable[[Matcher], None],
        parent: Context | None = None,
    ) -> None:
        self.run = run
        self.row = row
        self.done = done
        self.parent = parent
        """The firing whose nested graph this is."""
        self.ledger: Ledger = parent.matcher.ledger if parent else run.ledger
        """The cap on its calls: the run's, or within that, a nested graph's own."""
        self.may_spend = parent.may_spend if parent else not run.ledger.exhausted
        self.errors: list[Failure] = []

    @abstractmethod
    def start(self, inputs: dict[str, Any]) -> None: ...

    @abstractmethod
    def emit(self, ctx: Context, pin: str, value: Any) -> Awaitable[None] | None:
        """Take a wanted pin's JSON value or `Gap`. To slow the block, give something to await."""

    @abstractmethod
    def finish(self, ctx: Context, gap: Gap | None) -> None:
        """A firing ended: well, or with `FAILED` or `CUT`. `ctx.failures` has its errors."""

    @abstractmethod
    def outputs(self) -> tuple[dict[str, Any], dict[str, Gap]]:
        """Every output as it stands, and the gaps among them. It may be called before `done`."""

    def outcome(self, *, cancelled: bool = False) -> Outcome:
        outputs, gaps = self.outputs()
        failed = bool(self.errors)
        status = status_of(has_output(outputs), failed=failed, cut=self.cut, cancelled=cancelled)
        return Outcome(status, outputs, self.errors or (), gaps or None)

    def fail(self, failure: Failure, ctx: Context | None = None) -> None:
        """Report a failure, up through any nested graphs. An optional node makes it a notice."""
        if ctx:
            ctx.failures += (failure,)
            if ctx.step.optional:
                self.run.report.notice(failure.node, failure.code, failure.message)
                return
        self.errors.append(failure)
        if self.parent:
            self.parent.matcher.fail(failure, self.parent)
        else:
            self.run.report.failure(failure)
