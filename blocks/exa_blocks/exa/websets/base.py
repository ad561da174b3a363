"""What the Webset blocks share: inputs, and the parts of a request."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from block_runtime import Example, SchemaField
from exa_blocks.exa.remote.blocks import Id, IdInputs, RemoteBlock
from exa_blocks.exa.remote.client import Json, without_empty
from exa_blocks.exa.settings import advanced


def _snake_case(value: Any) -> Any:
    return "_".join(value.lower().split()) if isinstance(value, str) else value


def _without_blanks(value: Any) -> Any:
    return [text for text in value if str(text).strip()] if isinstance(value, list) else value


AnyCase = BeforeValidator(_snake_case)
Entity = Annotated[
    Literal["auto", "company", "person", "article", "research_paper", "custom"], AnyCase
]
Source = Annotated[Literal["import", "webset"], AnyCase]
Format = Annotated[Literal["text", "date", "number", "options", "email", "phone", "url"], AnyCase]
Criteria = Annotated[list[str], BeforeValidator(_without_blanks)]

SEARCH = {"search_query": "cancelling asyncio tasks", "search_count": 2}
RUNNING = ("exa.websets.create", {**SEARCH, "wait_for_initial_results": False})
FINISHED = ("exa.websets.create", SEARCH)
"""`RUNNING` and `FINISHED` are the setup of an example that needs a Webset in that state."""


class WebsetBlock(RemoteBlock):
    category = "WEBSETS"


class OfWebset(IdInputs):
    webset_id: Id = SchemaField(description="The Webset's id, or your external id for it.")


def example(*setup: tuple[str, Json], inputs: Json | None = None, **outputs: Any) -> Example:
    return Example(inputs or {}, outputs, setup)


def count_pin() -> Any:
    return advanced("Most items to find. Exa bills each.", 10, ge=1, le=1000)


def entity_pin(default: str | None = "auto") -> Any:
    return advanced("The kind of thing to find.", default)


def description_pin() -> Any:
    return advanced("What a custom entity is.")


def criteria_pin() -> Any:
    return advanced("Up to five things that each item must meet.", [], max_length=5)


def types_pin() -> Any:
    return advanced("For each of those, import (the default) or webset.", [])


def entity(kind: str | None, description: str | None = None) -> Json | None:
    """A request's `entity`, or None for Exa to choose. With a description it is a custom one."""
    if description and kind not in (None, "auto", "custom"):
        raise ValueError(f"an entity's description is for the type custom, not {kind}")
    if kind == "custom" and not description:
        raise ValueError("a custom entity needs a description")
    if description:
        return {"type": "custom", "description": description}
    return None if kind in (None, "auto") else {"type": kind}


def criteria(texts: Sequence[str]) -> list[Json]:
    return [{"description": text} for text in texts]


def zip_settings(what: str, first: Sequence[Any], *others: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Parallel lists, zipped. `others` may be shorter than `first`, and are padded with None."""
    if any(len(other) > len(first) for other in others):
        raise ValueError(f"there are more settings for {what} than {what}")
    return list(zip_longest(first, *others))


def sources(
    ids: Sequence[str],
    types: Sequence[str],
    relationships: Sequence[str] = (),
    limits: Sequence[int] = (),
) -> list[Json]:
    """A request's list of imports and Websets, from the parallel lists of a block's inputs."""
    zip_settings("relationships", relationships, limits)  # refuses more limits than relationships
    return [
        _source(*settings)
        for settings in zip_settings("sources", ids, types, relationships, limits)
    ]


def _source(id: str, kind: str | None, relationship: str | None, limit: int | None) -> Json:
    related = {"definition": relationship, "limit": limit or 10} if relationship else None
    return without_empty(id=id, source=kind or "import", relationship=related)


def enrichment(description: str | None, format: str | None, options: Sequence[str] | None) -> Json:
    if format == "options" and not options:
        raise ValueError("the format options needs some options")
    labels = [{"label": label} for label in options or ()]
    return without_empty(description=description, format=format, options=labels)
