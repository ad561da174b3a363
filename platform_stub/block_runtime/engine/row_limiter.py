"""Back-pressure: each level has room for so many busy rows.

A row is busy while a firing in it or below it is under way. A row that only waits, say for a
collect of its own stream, takes no room. So whoever waits for room waits for work that can go on,
and no capacity can deadlock.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from decimal import Decimal

from block_runtime.calls.ledger import Ledger
from block_runtime.money import ZERO

_FIRST_GUESS = Decimal("0.50")
"""What a row is taken to need while none has ended, if its estimate has no bound."""
_FADING = Decimal("0.8")
"""With each row that ends, what earlier ones needed counts for so much."""


class Need:
    """The money that one row has spent or reserved: now, and at its highest."""

    now = peak = ZERO

    def add(self, usd: Decimal, limiter: "RowLimiter") -> None:
        self.now += usd
        if self.now > self.peak:
            self.peak = self.now
            limiter.recent_need = max(limiter.recent_need, self.peak)


class RowLimiter:
    """The busy rows of one level, over the whole run."""

    def __init__(self, ledger: Ledger, capacity: int, row_price: Decimal, is_known: bool) -> None:
        """`row_price` is the estimate for one row. Unless it `is_known`, a row may cost more."""
        self._ledger = ledger
        self._capacity = capacity
        self._row_price = row_price
        self.recent_need = ZERO if is_known else _FIRST_GUESS
        """The most that a row has needed of late."""
        self.busy = 0
        self.waiting: deque[Callable[[], None]] = deque()
        self._waking = False

    def room(self) -> int:
        """No more rows are begun than the money left can finish."""
        if not (self._row_price or self.recent_need) or self._ledger.exhausted:
            return self._capacity
        left, price = self._ledger.left, max(self._row_price, self.recent_need)
        return self._capacity if left >= price * self._capacity else max(1, int(left / price))

    def note_ended(self, need: Need | None) -> None:
        self.recent_need = max(self.recent_need * _FADING, need.peak if need else ZERO)

    def when_free(self, open_row: Callable[[], None]) -> asyncio.Future[None]:
        """Call `open_row` once there is room, unless the future that this gives is cancelled."""
        opened = asyncio.get_running_loop().create_future()

        def admit() -> None:
            if not opened.done():
                opened.set_result(None)
                open_row()

        self.waiting.append(admit)
        return opened

    def wake(self) -> None:
        if not self._waking:
            self._waking = True
            while self.waiting and self.busy < self.room():
                self.waiting.popleft()()
            self._waking = False
