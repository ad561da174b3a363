"""The cap. A call reserves its highest price first, so concurrency cannot overshoot."""

from __future__ import annotations

import asyncio
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from block_runtime.errors import OverBudget
from block_runtime.events import Charged
from block_runtime.money import ZERO, as_text

if TYPE_CHECKING:
    from block_runtime.engine.context import Context


class Ledger:
    """Money under one cap. Pass one as `budget` to share it among the runs of an event loop."""

    def __init__(self, cap: Decimal, within: Ledger | None = None) -> None:
        self.cap = cap
        self.within = within
        self.spent = ZERO
        self.reserved = ZERO
        self.exhausted = False
        """Whether a call has been refused."""
        self._waiting: list[asyncio.Future[None]] = []

    @property
    def left(self) -> Decimal:
        own = max(ZERO, self.cap - self.spent)
        return min(own, self.within.left) if self.within else own

    async def reserve(self, usd: Decimal) -> None:
        """Hold `usd`, waiting while other reservations may yet make room for it."""
        while self.spent + self.reserved + usd > self.cap:
            if self.spent + usd > self.cap:
                raise self.refusal(usd)
            self._waiting.append(settled := asyncio.get_running_loop().create_future())
            await settled
        self.reserved += usd
        try:
            if self.within:
                await self.within.reserve(usd)
        except BaseException as error:
            self.exhausted |= isinstance(error, OverBudget)
            self._release(usd)
            raise

    def settle(self, reserved: Decimal, usd: Decimal) -> None:
        """Give back a reservation, and count what was really spent."""
        self.spent += usd
        self._release(reserved)
        if self.within:
            self.within.settle(reserved, usd)

    def refusal(self, usd: Decimal) -> OverBudget:
        self.exhausted = True
        return OverBudget(
            f"The cap of ${as_text(self.cap)} has no room for a call that may cost ${as_text(usd)}."
        )

    def _release(self, usd: Decimal) -> None:
        self.reserved -= usd
        waiting, self._waiting = self._waiting, []
        for settled in waiting:
            if not settled.done():
                settled.set_result(None)


class Reservation:
    """A firing's reservation for one call or job. What is not charged goes back at the end."""

    def __init__(self, ctx: Context, ceiling: Decimal) -> None:
        self._ctx = ctx
        self._ceiling = ceiling
        self._held = self._pledged = ZERO

    async def __aenter__(self) -> Reservation:
        ctx = self._ctx
        if self._ceiling:
            try:
                if not ctx.may_spend:
                    raise ctx.matcher.ledger.refusal(self._ceiling)
                with ctx.waiting():
                    await ctx.matcher.ledger.reserve(self._ceiling)
            except OverBudget as refusal:
                ctx.refusal = refusal
                raise
            self._held = self._ceiling
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._held:
            self._ctx.matcher.ledger.settle(self._held, ZERO)
            self._held = ZERO

    def charge(
        self, usd: Decimal, estimated: bool = False, *, key: str | None = None, value: Any = None
    ) -> None:
        """Put `usd` on the bill. With a `key`, remember `value` in the same write."""
        ctx = self._ctx
        charged = self._book(usd, estimated) if usd else None
        if ctx.run.record and (charged or key):
            ctx.run.record.remember(ctx, key, value, charged)

    def pledge(self, usd: Decimal, key: str, value: Any) -> None:
        """Write `usd` to the journal alone, so that a killed run owes it. `settle` replaces it."""
        self._pledged += usd
        self._write(usd, False, key, value)

    def settle(self, usd: Decimal, estimated: bool, key: str, value: Any) -> None:
        """Charge `usd` in place of what was pledged. It may be zero, or less as a correction."""
        self._book(usd, estimated)
        pledged, self._pledged = self._pledged, ZERO
        self._write(usd - pledged, estimated, key, value)

    def _book(self, usd: Decimal, estimated: bool) -> Charged:
        ctx, run = self._ctx, self._ctx.run
        used = max(ZERO, min(usd, self._held))
        self._held -= used
        ctx.usd += usd
        ctx.matcher.ledger.settle(used, usd)
        run.report.charge(ctx.node, usd, estimated)
        run.publish(charged := Charged(ctx.node, ctx.row, usd, estimated))
        return charged

    def _write(self, usd: Decimal, estimated: bool, key: str, value: Any) -> None:
        ctx = self._ctx
        charged = Charged(ctx.node, ctx.row, usd, estimated) if usd or estimated else None
        if ctx.run.record:
            ctx.run.record.remember(ctx, key, value, charged)
