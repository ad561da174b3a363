"""What Websets cost. Exa bills them apart. Only a pay-as-you-go search reports its cost."""

from collections.abc import Mapping

from block_runtime import Estimate
from block_runtime.plugin import ZERO
from exa_blocks.exa.provider import reported_cost
from exa_blocks.exa.remote.client import Json
from exa_blocks.exa.remote.jobs import JobEnding
from exa_blocks.exa.websets import shapes

ITEMS, VALUES = "Exa Websets items", "Exa Websets enrichment values"
MONITORED, IMPORTED = f"{ITEMS} in each run of a monitor", "Exa Websets imported rows"


def counts(items: int, columns: int) -> dict[str, int]:
    """The work that Exa bills for so many items, with `columns` enrichments each."""
    return {ITEMS: items, VALUES: items * columns}


def estimate(max_counts: Mapping[str, int | None]) -> Estimate:
    """The estimate for work that Exa bills apart. A count of None is not known in advance."""
    note = "Exa bills this apart, and the cap cannot limit it."
    elsewhere = {what: count for what, count in max_counts.items() if count != 0}
    return Estimate(1, items={"item": max_counts.get(ITEMS)}, note=note, elsewhere=elsewhere)


def ending(columns: int, made: Json, now: Json) -> JobEnding | None:
    """How a Webset, search or enrichment has ended, or None while it goes on.

    Each item found is billed with `columns` enrichment values.
    """
    own = shapes.own_jobs(made, now)
    if any(job.get("status") in shapes.BUSY for job in own):
        return None
    cancelled = any(job.get("status") == "canceled" for job in own)
    if not (searches := [job for job in own if "query" in job]):
        return JobEnding(cancelled, None)
    costs = [cost for search in searches if (cost := reported_cost(search)) is not None]
    if len(costs) == len(searches):
        return JobEnding(cancelled, sum(costs, ZERO), {})
    return JobEnding(cancelled, None, counts(shapes.found_count(*searches), columns))
