"""What Websets cost. Exa bills them apart, but for a pay-as-you-go search, which tells its cost."""

from collections.abc import Mapping

from block_runtime import Estimate
from block_runtime.plugin import ZERO
from exa_blocks.exa.provider import reported_cost
from exa_blocks.exa.remote.client import Json
from exa_blocks.exa.remote.jobs import Ending
from exa_blocks.exa.websets import shapes

ITEMS, VALUES = "Exa Websets items", "Exa Websets enrichment values"
MONITORED, IMPORTED = f"{ITEMS} in each run of a monitor", "Exa Websets imported rows"


def counts(items: int, columns: int) -> dict[str, int]:
    return {ITEMS: items, VALUES: items * columns}


def estimate(most: Mapping[str, int | None]) -> Estimate:
    note = "Exa bills this apart, and the cap cannot limit it."
    elsewhere = {what: count for what, count in most.items() if count != 0}
    return Estimate(1, items={"item": most.get(ITEMS)}, note=note, elsewhere=elsewhere)


def ending(columns: int, made: Json, now: Json) -> Ending | None:
    """How a Webset, search or enrichment has ended. Each item found gets `columns` values."""
    own = shapes.own_jobs(made, now)
    if any(job.get("status") in shapes.BUSY for job in own):
        return None
    cancelled = any(job.get("status") == "canceled" for job in own)
    if not (searches := [job for job in own if "query" in job]):
        return Ending(cancelled, None)
    costs = [cost for search in searches if (cost := reported_cost(search)) is not None]
    if len(costs) == len(searches):
        return Ending(cancelled, sum(costs, ZERO), {})
    return Ending(cancelled, None, counts(shapes.found_count(*searches), columns))
