"""What the Webset blocks share: inputs, and the parts of a request."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from block_runtime import Example, SchemaField
from exa_blocks.exa.remote.blocks import Addressed, Id, RemoteBlock
from exa_blocks.exa.remote.client import Json, given
from exa_blocks.exa.settings import advanced


def _word(value: Any) -> Any:
    return "_".join(value.lower().split()) if isinstance(value, str) else value


def _filled(value: Any) -> Any:
    return [text for text in value if str(text).strip()] if isinstance(value, list) else value


AnyCase = BeforeValidator(_word)
Entity = Annotated[
    Literal["auto", "company", "person", "article", "research_paper", "custom"], AnyCase
]
Source = Annotated[Literal["import", "webset"], AnyCase]
Format = Annotated[Literal["text", "date", "number", "options", "email", "phone", "url"], AnyCase]
Criteria = Annotated[list[str], BeforeValidator(_filled)]

SEARCH = {"search_query": "cancelling asyncio tasks", "search_count": 2}
RUNNING = ("exa.websets.create", {**SEARCH, "wait_for_initial_results": False})
FINISHED = ("exa.websets.create", SEARCH)
"""Webset for examples to start from."""


class WebsetBlock(RemoteBlock):
    category = "WEBSETS"


class OfWebset(Addressed):
    webset_id: Id = SchemaField(description="The Webset's id, or your external id for it.")


def example(*steps: tuple[str, Json], inputs: Json | None = None, **outputs: Any) -> Example:
    return Example(inputs or {}, outputs, steps)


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
    """A description makes an entity a custom one."""
    if description and kind not in (None, "auto", "custom"):
        raise ValueError(f"an entity's description is for the type custom, not {kind}")
    if kind == "custom" and not description:
        raise ValueError("a custom entity needs a description")
    if description:
        return {"type": "custom", "description": description}
    return None if kind in (None, "auto") else {"type": kind}


def criteria(texts: Sequence[str]) -> list[Json]:
    return [{"description": text} for text in texts]


def paired(what: str, first: Sequence[Any], *others: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Parallel lists side by side. The later ones may be shorter."""
    if any(len(other) > len(first) for other in others):
        raise ValueError(f"there are more settings for {what} than {what}")
    return list(zip_longest(first, *others))


def sources(
    ids: Sequence[str],
    types: Sequence[str],
    relationships: Sequence[str] = (),
    limits: Sequence[int] = (),
) -> list[Json]:
    paired("relationships", relationships, limits)
    return [
        given(
            id=id,
            source=kind or "import",
            relationship=relationship and {"definition": relationship, "limit": limit or 10},
        )
        for id, kind, relationship, limit in paired("sources", ids, types, relationships, limits)
    ]


def enrichment(description: str | None, format: str | None, options: Sequence[str] | None) -> Json:
    if format == "options" and not options:
        raise ValueError("the format options needs some options")
    labels = [{"label": label} for label in options or ()]
    return given(description=description, format=format, options=labels)
