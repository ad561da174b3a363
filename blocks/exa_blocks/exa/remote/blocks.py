"""The base of these blocks, and the means to declare their pins in few words."""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing
from typing import TYPE_CHECKING, Annotated, Any, get_origin

from pydantic import AfterValidator, BeforeValidator, StringConstraints, create_model
from pydantic.alias_generators import to_snake

from block_runtime import Block, BlockOutput, Estimate, Schema, SchemaField
from exa_blocks.exa.provider import EXA
from exa_blocks.exa.remote.client import Json, PagedList, Remote, segment
from exa_blocks.exa.remote.jobs import unmarked
from exa_blocks.exa.remote.polling import LONGEST_WAIT
from exa_blocks.exa.settings import advanced

if TYPE_CHECKING:
    from block_runtime import Context


def _an_id(text: str) -> str:
    if not text.strip("."):
        raise ValueError("give an id")
    return text


def _texts(metadata: Any) -> Any:
    if not isinstance(metadata, dict):
        return metadata
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in metadata.items()}


Id = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_an_id)]
Metadata = Annotated[Json | None, BeforeValidator(_texts)]
Values = AsyncGenerator[Json, None]
Glossary = Mapping[str, tuple[Any, str]]
"""For each output pin of a family of blocks, its type and description."""

COMMON: Glossary = {
    "status": (str, "Its status at Exa."),
    "final_status": (str, "Its status when the wait ended."),
    "timed_out": (bool, "Whether the time ran out. The block then fails, too."),
    "elapsed_time": (float, "The seconds that the wait took."),
    "has_more": (bool, "Whether the limit cut the list short."),
    "next_cursor": (str | None, "Where to go on, if it did."),
    "created_at": (str, "When it was created."),
}


def metadata_pin() -> Any:
    return advanced("Your own labels for it. Exa keeps each value as text.")


def timeout_pin(default: int, *, advanced: bool = True) -> Any:
    said = "Most seconds to wait."
    return SchemaField(default, description=said, advanced=advanced, gt=0, le=LONGEST_WAIT)


def interval_pin(default: int) -> Any:
    return advanced("Seconds between the first checks. They grow apart.", default, gt=0, le=60)


def outputs(glossary: Glossary, names: str) -> type[Schema]:
    """An `Output` of these pins. A name that ends in `*` is an *each* pin."""
    fields: dict[str, Any] = {}
    for word in names.split():
        kind, description = glossary[name := word.removesuffix("*")]
        fields[name] = (kind, SchemaField(description=description, each=word != name))
    return create_model("Output", __base__=Schema, **fields)


def named(found: Json, id_pin: str = "id") -> Json:
    """A thing's fields under the names of pins."""
    fields = {to_snake(name): value for name, value in found.items()}
    return fields | {id_pin: found["id"], "metadata": unmarked(found.get("metadata"))}


class Addressed(Schema):
    @property
    def address(self) -> list[str]:
        """The ids among the inputs, in order, as exa-py's methods take them."""
        return [segment(id) for pin, id in self if pin.endswith("_id")]


class Paged(Schema):
    limit: int | None = advanced("Most to give. By default, all.", ge=1)
    cursor: str | None = advanced("The `next_cursor` of an earlier list, to go on from there.")


class RemoteBlock(Block):
    """Write `fetch` for a block that has all its values at once, else `stream`."""

    providers = (EXA,)
    timeout = LONGEST_WAIT + 600

    async def run(self, inputs: Any, ctx: Context) -> BlockOutput:
        async with aclosing(self.stream(inputs, await Remote.of(ctx))) as parts:
            async for values in parts:
                for pin in self._pins(values):
                    yield pin

    async def stream(self, inputs: Any, exa: Remote) -> Values:
        """Values by name, as they become known. Those that name an output pin are given."""
        yield await self.fetch(inputs, exa)

    async def fetch(self, inputs: Any, exa: Remote) -> Json:
        raise NotImplementedError

    def estimate(self, inputs: Any, unknown: Mapping[str, int | None]) -> Estimate:
        limit = None if "limit" in unknown else getattr(inputs, "limit", None)
        return Estimate(1, items=dict.fromkeys(self.Output.model_fields, limit) if limit else {})

    def _pins(self, values: Json) -> Iterator[tuple[str, Any]]:
        for pin, field in self.Output.model_fields.items():
            if pin in values:
                kind: Any = get_origin(field.annotation) or field.annotation
                blank = values[pin] is None and kind in (str, int, float, list, dict)
                yield pin, kind() if blank else values[pin]


async def listed(
    exa: Remote, listing: PagedList, view: Callable[[Json], Any], each: str, whole: str
) -> Values:
    """Each entry as a row, and then the list and where it stopped."""
    kept, count = [], 0
    async for entry in listing:
        count += 1
        yield {each: (shown := view(entry))}
        if exa.ctx.wants(whole):
            kept.append(shown)
    more = listing.cursor is not None
    yield {whole: kept, "has_more": more, "truncated": more, "next_cursor": listing.cursor}
    yield {"total_retrieved": count}
