"""A run's account of its errors, notices and spending, kept as it goes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from decimal import Decimal

from block_runtime.errors import ACCOUNT_CODES
from block_runtime.events import Event
from block_runtime.money import ZERO
from block_runtime.results import Cost, Failure, Notice

MAX_NOTICES = 100
"""Of one code from one node. One more counts the rest."""


class Report:
    def __init__(self, publish: Callable[[Event], None]) -> None:
        self.errors: list[Failure] = []
        self.by_node: dict[str, Decimal] = {}
        self.estimated = False
        self.elsewhere: dict[str, int] = {}
        self.fired: set[str] = set()
        self.skipped: dict[str, str] = {}
        """Why each node first skipped a row."""
        self._publish = publish
        self._notices: dict[tuple[str | None, str, str], Notice] = {}
        self._counts: dict[tuple[str | None, str], int] = Counter()
        self._told: set[str] = set()

    def failure(self, failure: Failure) -> None:
        if failure.code in ACCOUNT_CODES:
            if failure.message in self._told:
                return
            self._told.add(failure.message)
        self.errors.append(failure)
        self._publish(failure)

    def notice(self, node: str | None, code: str, message: str) -> None:
        if (node, code, message) not in self._notices:
            self._counts[node, code] += 1
            if self._counts[node, code] <= MAX_NOTICES:
                self._notices[node, code, message] = notice = Notice(node, code, message)
                self._publish(notice)

    def has_notice(self, code: str) -> bool:
        return any(notice.code == code for notice in self._notices.values())

    def label_as_sandbox(self) -> None:
        said = "This is sandbox output: not the web and not billed. Dates may be invented."
        self.notice(None, "sandbox", said)

    def charge(self, node: str, usd: Decimal, estimated: bool) -> None:
        self.by_node[node] = self.by_node.get(node, ZERO) + usd
        self.estimated |= estimated

    @property
    def notices(self) -> list[Notice]:
        more = [
            Notice(node, code, f"{count - MAX_NOTICES:,} more notices of this kind are not listed.")
            for (node, code), count in self._counts.items()
            if count > MAX_NOTICES
        ]
        return [*self._notices.values(), *more]

    @property
    def cost(self) -> Cost:
        by_node = {node: usd for node, usd in self.by_node.items() if usd}
        elsewhere = {what: count for what, count in self.elsewhere.items() if count}
        usd, estimated = sum(by_node.values(), ZERO), self.estimated or bool(elsewhere)
        return Cost(usd, estimated, by_node, elsewhere)
