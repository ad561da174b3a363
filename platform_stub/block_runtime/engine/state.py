"""What all the firings of a run share."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

import anyio

from block_runtime.calls.gateway import Gateway
from block_runtime.calls.ledger import Ledger
from block_runtime.engine.record import RunRecord
from block_runtime.engine.report import Report
from block_runtime.engine.row_limiter import RowLimiter
from block_runtime.engine.validation import InputValidator
from block_runtime.errors import BlockError
from block_runtime.events import Event, RowPath
from block_runtime.results import Failure

CAPACITY = 128
"""The default for the most busy rows of each level."""

Listener = Callable[[Event], None]


class RunControl:
    """A run's listeners and report, and the ways to stop it. Use it on the run's event loop."""

    def __init__(self, listeners: Iterable[Listener]) -> None:
        self.listeners = list(listeners)
        self.report = Report(self.publish)
        self.stopped = False
        """Whether no more firings start."""
        self.cancelled = False
        self.ended = False
        """Whether its result is made, and so can take no more errors."""
        self.fault: Exception | None = None
        """What to raise once it has ended."""
        self.paused: anyio.Event | None = None
        """While this is there, no firing starts: a reader of events has fallen behind."""
        self.on_stop: Callable[[], None] | None = None

    def publish(self, event: Event) -> None:
        for listener in self.listeners:
            try:
                listener(event)
            except Exception as error:
                self.abort(error)

    def cancel(self) -> None:
        self.cancelled |= not self.stopped
        self.stop()

    def abort(self, error: Exception) -> None:
        """Stop, as the run itself cannot go on. An error that is no `BlockError` is raised."""
        if not isinstance(error, BlockError) or self.ended:
            self.fault = self.fault or error
        elif not self.stopped:
            self.stop()
            self.report.failure(Failure(None, [], error.code, error.message))
        self.stop()

    def end(self) -> None:
        self.ended = True
        self.report.publish = None  # with no cycle left, the run is freed at once

    def stop(self) -> None:
        if not self.stopped:
            self.stopped = True
            if self.on_stop:
                self.on_stop()


class EngineState:
    def __init__(
        self,
        control: RunControl,
        gateway: Gateway,
        ledger: Ledger,
        record: RunRecord | None,
        *,
        now: datetime,
        capacity: int,
        all_outputs: bool,
        allow_recurring: bool,
        row_prices: Mapping[object, Decimal],
        block_state: dict[object, Any],
    ) -> None:
        self.control = control
        self.report = control.report
        self.gateway = gateway
        self.ledger = ledger
        self.record = record
        self.now = now
        self.capacity = capacity
        self.all_outputs = all_outputs
        """Whether blocks give even the outputs that no link reads, for a person to look at."""
        self.allow_recurring = allow_recurring
        self.validator = InputValidator()
        self.block_state = block_state
        """What `Context.run_state` has made."""
        self.undos: dict[Callable[[], Awaitable[None]], tuple[str, RowPath]] = {}
        """What to await if the run is cancelled, with the node and row that asked for it."""
        self._row_prices = row_prices
        self._row_limiters: dict[object, RowLimiter] = {}

    def row_limiter(self, level: object) -> RowLimiter:
        if level not in self._row_limiters:
            room = partial(_room, self.ledger, self.capacity, self._row_prices.get(level))
            self._row_limiters[level] = RowLimiter(room)
        return self._row_limiters[level]


def _room(ledger: Ledger, capacity: int, row_price: Decimal | None) -> int:
    """No more rows are begun than the money left can finish."""
    if not row_price or ledger.exhausted:
        return capacity
    return max(1, min(capacity, int(ledger.left / row_price)))
