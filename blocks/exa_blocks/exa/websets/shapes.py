"""Exa's Webset objects in the shapes that the blocks give."""

from typing import Any

from pydantic import BaseModel, Field

from exa_blocks.exa.models import without_nulls
from exa_blocks.exa.remote.blocks import fields_as_pins
from exa_blocks.exa.remote.client import Json
from exa_blocks.exa.remote.jobs import without_mark

BUSY = ("created", "pending", "running", "processing")


class Webset(BaseModel, defer_build=True):
    """A Webset, under Exa's own names."""

    id: str
    status: str = ""
    title: str | None = None
    externalId: str | None = None
    dashboardUrl: str | None = None
    searches: list[Json] = []
    enrichments: list[Json] = []
    monitors: list[Json] = []
    metadata: Json = {}
    createdAt: str | None = None
    updatedAt: str | None = None


class Item(BaseModel, defer_build=True):
    """One company, person, article or paper of a Webset."""

    id: str
    url: str | None
    title: str
    description: str
    content: str
    entity_data: Json = Field(description="All that Exa knows of it.")
    enrichments: dict[str, Json] = Field(description="Each result with its sources, by id.")
    columns: dict[str, str | None] = Field(description="Each result as text, by its description.")
    evaluations: list[Json] = Field(description="How it meets each criterion.")
    created_at: str
    updated_at: str


def list_in(found: Json, name: str) -> list[Json]:
    """The list under `name` in an Exa object. One that is missing or null is empty."""
    return found.get(name) or []


def jobs(webset: Json) -> list[Json]:
    return list_in(webset, "searches") + list_in(webset, "enrichments")


def own_jobs(made: Json, now: Json) -> list[Json]:
    """The jobs in `now` that were begun by the create whose reply was `made`.

    Each argument is a Webset, search or enrichment. A Webset may have gained other jobs since. If
    none is the create's own, all count.
    """
    ids = {job["id"] for job in [made, *jobs(made)]}
    found = jobs(now) or [now]
    return [job for job in found if job["id"] in ids] or found


def found_count(*searches: Json) -> int:
    return sum(int((search.get("progress") or {}).get("found") or 0) for search in searches)


def entity_type(found: Json) -> str:
    return str((found.get("entity") or {}).get("type") or "")


def webset(found: Json) -> Webset:
    fields = without_nulls(found)
    return Webset.model_validate(fields | {"metadata": without_mark(found.get("metadata"))})


def webset_pins(found: Json) -> Json:
    searches, enrichments = list_in(found, "searches"), list_in(found, "enrichments")
    return fields_as_pins(found, "webset_id") | {
        "webset": webset(found),
        "item_count": found_count(*searches),
        "search_count": len(searches),
        "enrichment_count": len(enrichments),
        "monitor_count": len(list_in(found, "monitors")),
        "last_updated": found.get("updatedAt"),
        "is_processing": found.get("status") in BUSY,
    }


def search_pins(search: Json) -> Json:
    progress = search.get("progress") or {}
    found, analyzed = found_count(search), int(progress.get("analyzed") or 0)
    completion = int(progress.get("completion") or 0)
    state = {"found": found, "analyzed": analyzed, "completion": completion}
    return fields_as_pins(search, "search_id") | {
        "entity_type": entity_type(search),
        "progress": state | {"time_left": progress.get("timeLeft")},
        "items_found": found,
        "items_analyzed": analyzed,
        "completion_percentage": completion,
        "expected_results": _recall(search, "total", "min", "max"),
        "recall": _recall(search, "expected_total", "min_expected", "max_expected"),
    }


def _recall(search: Json, total_key: str, min_key: str, max_key: str) -> Json:
    """Exa's estimate of how many matches exist, or {}. Two pins give it, under different keys."""
    recall = search.get("recall") or {}
    if not (expected := recall.get("expected")):
        return {}
    bounds = expected.get("bounds") or {}
    return {
        total_key: expected.get("total"),
        min_key: bounds.get("min"),
        max_key: bounds.get("max"),
        "confidence": expected.get("confidence"),
        "reasoning": recall.get("reasoning"),
    }


def enrichment_pins(enrichment: Json) -> Json:
    own = (enrichment.get("metadata") or {}).get("title")
    return fields_as_pins(enrichment, "enrichment_id") | {
        "title": own or enrichment.get("title") or enrichment.get("description"),
        "options": labels(enrichment),
    }


def labels(enrichment: Json) -> list[str]:
    return [option["label"] for option in list_in(enrichment, "options")]


def item(found: Json, in_webset: Json) -> Item:
    """One of Exa's items. `in_webset` names its columns, and may be {} if none are needed."""
    facts = found.get("properties") or {}
    kind = facts.get("type")
    details: dict[str, Any] = facts.get("researchPaper" if kind == "research_paper" else kind) or {}
    results = _enrichment_results(found)
    return Item(
        id=found["id"],
        url=facts.get("url"),
        title=details.get("name") or details.get("title") or facts.get("description") or "",
        description=facts.get("description") or "",
        content=facts.get("content") or "",
        entity_data=facts,
        enrichments=results,
        columns=_columns(results, in_webset),
        evaluations=list_in(found, "evaluations"),
        created_at=found.get("createdAt") or "",
        updated_at=found.get("updatedAt") or "",
    )


def _enrichment_results(item: Json) -> dict[str, Json]:
    return {
        result["enrichmentId"]: {"enrichment_id": result["enrichmentId"]}
        | {name: result.get(name) for name in ("status", "format", "result", "reasoning")}
        | {"references": list_in(result, "references")}
        for result in list_in(item, "enrichments")
    }


def _columns(results: dict[str, Json], webset: Json) -> dict[str, str | None]:
    """Each enrichment's values as text, under its title. A repeated title gets the id added."""
    columns: dict[str, str | None] = {}
    for enrichment in list_in(webset, "enrichments"):
        name = (enrichment.get("metadata") or {}).get("title") or enrichment.get("description")
        values = results.get(enrichment["id"], {}).get("result") or ()
        heading = name if name and name not in columns else f"{name} ({enrichment['id']})"
        columns[heading] = "; ".join(map(str, values)) or None
    return columns
