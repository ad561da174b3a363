"""A firing's hold on the cap, for one call or job."""

from decimal import Decimal
from typing import Any, Self

from block_runtime.calls.caller import Caller, Charge
from block_runtime.context import Reservation
from block_runtime.errors import OverBudget
from block_runtime.money import ZERO


class FiringReservation(Reservation):
    def __init__(self, caller: Caller, ceiling: Decimal) -> None:
        self._caller = caller
        self._ceiling = ceiling
        self._held = self._pledged = ZERO

    async def __aenter__(self) -> Self:
        caller = self._caller
        if self._ceiling:
            try:
                if not caller.may_spend:
                    raise caller.ledger.refusal(self._ceiling)
                with caller.waiting():
                    await caller.ledger.reserve(self._ceiling)
            except OverBudget as refusal:
                # A copy, as the traceback of the one that is raised would keep the row alive.
                caller.refusal = OverBudget(refusal.message)
                raise
            self._held = self._ceiling
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._held:
            self._caller.ledger.settle(self._held, ZERO)
            self._held = ZERO

    def charge(self, usd: Decimal, estimated: bool = False) -> None:
        if usd:
            charge = self.book(usd, estimated)
            if record := self._caller.record:
                record.save_charge(charge)

    def pledge(self, usd: Decimal, key: str, value: Any) -> None:
        self._pledged += usd
        self._remember(key, value, Charge(usd, False))

    def settle(self, usd: Decimal, estimated: bool, key: str, value: Any) -> None:
        self.book(usd, estimated)
        pledged, self._pledged = self._pledged, ZERO
        self._remember(key, value, Charge(usd - pledged, estimated))

    def book(self, usd: Decimal, estimated: bool) -> Charge:
        """Count `usd` in the ledger and the bill, and leave it to the caller to journal it."""
        used = max(ZERO, min(usd, self._held))
        self._held -= used
        self._caller.ledger.settle(used, usd)
        self._caller.add_to_bill(charge := Charge(usd, estimated))
        return charge

    def _remember(self, key: str, value: Any, charge: Charge) -> None:
        if record := self._caller.record:
            record.remember(key, value, charge if charge.usd or charge.estimated else None)
