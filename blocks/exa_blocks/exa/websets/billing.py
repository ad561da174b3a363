"""What Websets cost. Exa bills them in credits of their own, and seldom reports dollars."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from block_runtime import Context, Credentials, Estimate, UsageError
from block_runtime.plugin import ZERO, as_text, dollars
from exa_blocks.exa.provider import reported_cost
from exa_blocks.exa.remote.client import Json
from exa_blocks.exa.remote.jobs import JobEnding
from exa_blocks.exa.websets import shapes

PRICE_VARIABLE = "EXA_WEBSETS_CREDIT_PRICE"
DEFAULT_CREDIT_PRICE = Decimal("0.006125")
"""That of the dearest plan: $49 for 8,000."""
ITEM_CREDITS, CONTACT_CREDITS, VALUE_CREDITS, ROW_CREDITS = 10, 5, 2, 2
VALUES_FILLED = "valuesFilled"
"""Our own field in a cancelled enrichment: how many items it had done."""


def credit_price(settings: Context | Credentials) -> Decimal:
    """The dollars that one Websets credit is taken to cost."""
    chosen = settings.setting(PRICE_VARIABLE)
    if not (usd := dollars(chosen or DEFAULT_CREDIT_PRICE)):
        raise UsageError(f"{PRICE_VARIABLE} is '{chosen}'. Give dollars above 0, such as 0.0045.")
    return usd


def value_credits(format: str | None) -> int:
    return CONTACT_CREDITS if format in ("email", "phone") else VALUE_CREDITS


def column_credits(enrichments: Iterable[Json]) -> int:
    """What these enrichments add to the price of each item."""
    live = [each for each in enrichments if each.get("status") != "canceled"]
    return sum(value_credits(each.get("format")) for each in live)


class Order(NamedTuple):
    """All that one create makes Exa bill."""

    max_found: int = 0
    """The most items that its own search, or else those in `other_searches`, can find."""
    column_credits: int = 0
    """The price of the enrichment values of one item."""
    present: int = 0
    """The items that are enriched whatever those searches find."""
    imported_rows: int = 0
    other_searches: Sequence[str] | None = None
    """For an enrichment, the searches under way. It pays for the values of their items alone."""
    counted: Sequence[str] = ()
    """The ids of the Webset's enrichments, for a search, or of its searches, for an enrichment."""

    @property
    def max_credits(self) -> int:
        items = self.max_found if self.other_searches is None else 0
        return ITEM_CREDITS * items + self._credits_besides_items(self.max_found)

    def including(self, job: Json) -> "Order":
        """This order with one more of the Webset's enrichments, or of its searches, counted."""
        order = self._replace(counted=[*self.counted, job["id"]])
        if self.other_searches is None:
            return order._replace(column_credits=self.column_credits + column_credits([job]))
        if job.get("status") not in shapes.BUSY:
            return order._replace(present=self.present + shapes.found_count(job))
        return order._replace(
            max_found=self.max_found + int(job.get("count") or 0),
            other_searches=[*self.other_searches, job["id"]],
        )

    def ending(self, price: Decimal, made: Json, now: Json) -> JobEnding | None:
        """How the Webset, search, enrichment or import has ended, or None while it goes on."""
        own = shapes.own_jobs(made, now)
        if any(job.get("status") in shapes.BUSY for job in own):
            return None
        cancelled = any(job.get("status") == "canceled" for job in own)
        if searches := [job for job in own if "query" in job]:
            return self._search_ending(price, searches, cancelled=cancelled)
        return JobEnding(cancelled, price * self._credits_used(now), estimated=True)

    def _search_ending(self, price: Decimal, searches: list[Json], *, cancelled: bool) -> JobEnding:
        """A cost that Exa reports is that of the search, so enrichments still come on top."""
        found = shapes.found_count(*searches)
        besides = price * self._credits_besides_items(found)
        costs = [cost for search in searches if (cost := reported_cost(search)) is not None]
        if len(costs) == len(searches):
            return JobEnding(cancelled, sum(costs, ZERO) + besides, estimated=besides > 0)
        return JobEnding(cancelled, price * ITEM_CREDITS * found + besides, estimated=True)

    def _credits_used(self, now: Json) -> int:
        """Those of a job that has ended, and has no search of its own."""
        if self.other_searches is None:
            return 0 if now.get("status") == "failed" else self.max_credits
        if VALUES_FILLED in now:
            return self.column_credits * int(now[VALUES_FILLED])
        not_found = sum(
            int(search.get("count") or 0) - shapes.found_count(search)
            for search in shapes.list_in(now, "searches")
            if search["id"] in self.other_searches and search.get("status") not in shapes.BUSY
        )
        return self._credits_besides_items(self.max_found - not_found)

    def _credits_besides_items(self, found: int) -> int:
        return self.column_credits * (self.present + found) + ROW_CREDITS * self.imported_rows


def estimate(order: Order, *, items: int | None = None, left_out: str = "") -> Estimate:
    """`left_out` names the part of the price that is unknown before the run."""
    price = credit_price(Credentials())
    note = f"Priced at ${as_text(price)} a Websets credit. Set {PRICE_VARIABLE} to your plan's."
    if left_out:
        note += f" Not counted yet: {left_out}. That is reserved before it is ordered."
    return Estimate(1, price * order.max_credits, {"item": items}, not left_out, note)
