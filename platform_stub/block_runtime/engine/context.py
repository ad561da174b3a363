"""One firing of a node, and all that its block may ask of the run."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar, cast

from block_runtime.calls.ledger import Ledger, Reservation
from block_runtime.events import Progress, RowPath
from block_runtime.money import ZERO, as_text
from block_runtime.results import Failure

if TYPE_CHECKING:
    from datetime import datetime
    from decimal import Decimal

    from block_runtime.engine.matcher import Matcher
    from block_runtime.engine.run import Run
    from block_runtime.errors import OverBudget
    from block_runtime.graph.step import Step
    from block_runtime.provider import Call, Provider, Reply
    from block_runtime.results import Outcome

T = TypeVar("T")


class Context:
    """The second argument of `Block.run`."""

    usd = ZERO
    """What this firing has been charged."""
    may_spend = True
    """False in a row that began after the cap was reached, so that money buys whole rows."""
    refusal: OverBudget | None = None
    """Set if the cap refused one of its calls. It is then cut short, whatever its block does."""
    scope: Any = None
    """The matcher's own note of where the firing belongs."""
    entry: Any = None
    """The journal's own note of the firing."""
    failures: tuple[Failure, ...] = ()
    notices: tuple[tuple[str, str], ...] = ()
    elsewhere: tuple[tuple[str, int], ...] = ()
    calls: dict[str, int] | None = None
    queued = 0
    seconds_used = 0.0
    timed_out = False

    def __init__(
        self, run: Run, matcher: Matcher, step: Step, row: RowPath, inputs: dict[str, Any]
    ) -> None:
        self.run = run
        self.matcher = matcher
        self.step = step
        self.row = row
        self.inputs = inputs
        self.yielded: dict[str, int] = {}

    @property
    def node(self) -> str:
        """The node's name. Within a nested graph it is `outer/inner`."""
        return self.step.name

    @property
    def now(self) -> datetime:
        """When the run first began, in UTC. Resumes and replays keep it: use it for dates."""
        return self.run.now

    @property
    def reusable(self) -> bool:
        """Whether the outputs of this firing, once it has ended, can stand for it in a resume."""
        undoable = self in self.run.undos.values()
        return self.step.block.reusable and not (self.failures or undoable)

    @property
    def overdue(self) -> bool:
        """Whether its time is up, or that of a node whose nested graph it is part of."""
        outer = self.matcher.parent
        return self.seconds_used > self.step.time_limit or bool(outer and outer.overdue)

    async def call(self, call: Call) -> Reply:
        """Reach a provider, with its key, rate limit, retries, budget, cache and replay."""
        return await self.run.gateway.call(call, self)

    def wants(self, pin: str) -> bool:
        """Whether anything reads this output."""
        return pin in self.step.wanted or self.run.wants_all

    def linked(self, pin: str) -> bool:
        """Whether the user asked for this output. Only then may it change what is requested."""
        return pin in self.step.wanted and not self.run.graph.gives_all_pins

    def has_key(self, provider: Provider) -> bool:
        if (tape := self.run.gateway.tape) and tape.offline:
            return tape.holds(provider)
        return self.run.credentials.missing(provider, self.step.credential) is None

    def setting(self, variable: str) -> str | None:
        """A setting from the environment, `.env` or the run's `variables`."""
        return self.run.credentials.setting(variable)

    @property
    def sandboxed(self) -> bool:
        return bool(self.run.credentials.sandbox)

    @property
    def stopping(self) -> bool:
        return self.run.scheduler.stopped

    @property
    def cap(self) -> Decimal:
        return min(self.matcher.ledger.cap, self.run.ledger.cap)

    @property
    def credential(self) -> str | None:
        return self.step.credential

    def base_url(self, provider: Provider) -> str:
        return self.run.credentials.base_url(provider)

    def qps(self, provider: Provider) -> float:
        return self.run.credentials.qps(provider)

    def without_key(self, provider: Provider, text: str) -> str:
        key = self.run.credentials.key(provider, self.step.credential)
        return text.replace(key, "***") if key else text

    def run_state(self, kind: Callable[[], T]) -> T:
        """The run's one `kind()`, made on first use, for what its firings have to share."""
        state: dict[object, Any] = self.run.block_state
        if kind not in state:
            state[kind] = kind()
        return cast("T", state[kind])

    def notice(self, code: str, message: str) -> None:
        """Tell the user something that is no failure. A run lists each distinct notice once."""
        self.notices += ((code, message),)
        self.run.report.notice(self.node, code, message)

    def progress(self, text: str) -> None:
        """Show work under way, such as the next words of an answer."""
        self.run.publish(Progress(self.node, self.row, text))

    def remember(self, key: str, value: Any) -> None:
        """Write JSON data to the journal at once, for this firing to recall in a resumed run."""
        if self.run.record:
            self.run.record.remember(self, key, value)

    def recall(self, key: str) -> Any:
        """What this firing remembered before the run was resumed, else None."""
        return self.run.record.recall(self, key) if self.run.record else None

    def on_cancel(self, undo: Callable[[], Awaitable[None]]) -> Callable[[], None]:
        """Have `undo` awaited if the run is cancelled, even after this firing has ended.

        It gives a function that withdraws `undo`.
        """
        self.run.undos[undo] = self

        def withdraw() -> None:
            self.run.undos.pop(undo, None)

        return withdraw

    def billed_elsewhere(self, what: str, count: int) -> None:
        """Put work on the bill whose price no reply tells."""
        self.elsewhere += ((what, count),)
        self.run.report.elsewhere[what] = self.run.report.elsewhere.get(what, 0) + count

    def spending(self, ceiling: Decimal) -> Reservation:
        """Reserve money for a job whose cost comes later. Call `charge` on what this gives.

        Yield no rows inside it: their calls may be waiting for the money that it holds.
        """
        return Reservation(self, ceiling)

    async def run_graph(self, inputs: Mapping[str, Any]) -> Outcome:
        """Run this node's nested graph as part of this run."""
        plan, done = self.step.child, asyncio.Event()
        assert plan
        matcher = plan.matcher(self.run, self.row, lambda _: done.set(), self)
        if (own := plan.graph.budget) is not None:
            matcher.ledger = Ledger(own, matcher.ledger)
        matcher.start(plan.graph.bind(inputs))
        await done.wait()
        if own is not None and matcher.ledger.exhausted and not self.matcher.ledger.exhausted:
            message = f"The nested graph stopped at its own `budget` of ${as_text(own)}."
            self.notice(
                "nested_budget", f"{message} Raise it there, or resume to allow as much again."
            )
        self.matcher.cut |= matcher.cut
        return matcher.outcome()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Stop the firing's clock while it stands in a queue."""
        self.queued += 1
        try:
            yield
        finally:
            self.queued -= 1
