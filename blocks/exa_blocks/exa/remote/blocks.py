"""The base class of the agent and Webset blocks, and helpers that declare their pins."""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing
from typing import TYPE_CHECKING, Annotated, Any, get_origin

from pydantic import AfterValidator, BeforeValidator, StringConstraints, create_model
from pydantic.alias_generators import to_snake

from block_runtime import Block, BlockOutput, Estimate, Schema, SchemaField
from exa_blocks.exa.provider import EXA
from exa_blocks.exa.remote.client import ExaClient, Json, PagedList, path_segment
from exa_blocks.exa.remote.jobs import without_mark
from exa_blocks.exa.remote.polling import MAX_WAIT_SECONDS
from exa_blocks.exa.settings import advanced

if TYPE_CHECKING:
    from block_runtime import Context


def _check_id(text: str) -> str:
    if not text.strip("."):
        raise ValueError("give an id")
    return text


def _values_as_text(metadata: Any) -> Any:
    if not isinstance(metadata, dict):
        return metadata
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in metadata.items()}


Id = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_check_id)]
Metadata = Annotated[Json | None, BeforeValidator(_values_as_text)]
PinValues = AsyncGenerator[Json, None]
"""Output values as they become known. Each dict holds some of them, by the names of their pins."""
PinTable = Mapping[str, tuple[Any, str]]
"""For each output pin of a family of blocks, its type and description."""

COMMON_PINS: PinTable = {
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
    return SchemaField(
        default, description="Most seconds to wait.", advanced=advanced, gt=0, le=MAX_WAIT_SECONDS
    )


def interval_pin(default: int) -> Any:
    return advanced("Seconds between the first checks. They grow apart.", default, gt=0, le=60)


def outputs(table: PinTable, names: str) -> type[Schema]:
    """A block's `Output`, with the pins in `names`. One that ends in `*` is an *each* pin."""
    fields: dict[str, Any] = {}
    for word in names.split():
        kind, description = table[name := word.removesuffix("*")]
        fields[name] = (kind, SchemaField(description=description, each=word != name))
    return create_model("Output", __base__=Schema, **fields)


def fields_as_pins(found: Json, id_pin: str = "id") -> Json:
    """An Exa object's fields in snake_case, with its id under `id_pin` as well."""
    fields = {to_snake(name): value for name, value in found.items()}
    return fields | {id_pin: found["id"], "metadata": without_mark(found.get("metadata"))}


class IdInputs(Schema):
    """Inputs that name an object at Exa by one or more ids."""

    @property
    def path_ids(self) -> list[str]:
        """The ids among the inputs, in order, as exa-py's methods take them."""
        return [path_segment(id) for pin, id in self if pin.endswith("_id")]


class PagingInputs(Schema):
    limit: int | None = advanced("Most to give. By default, all.", ge=1)
    cursor: str | None = advanced("The `next_cursor` of an earlier list, to go on from there.")


class RemoteBlock(Block):
    """A subclass defines `fetch` if it has all its values at once, and otherwise `stream`."""

    providers = (EXA,)
    timeout = MAX_WAIT_SECONDS + 600

    async def run(self, inputs: Any, ctx: Context) -> BlockOutput:
        async with aclosing(self.stream(inputs, await ExaClient.of(ctx))) as parts:
            async for values in parts:
                for pin in self._pins(values):
                    yield pin

    async def stream(self, inputs: Any, exa: ExaClient) -> PinValues:
        """Values by name, as they become known. A name that is no output pin is passed over."""
        yield await self.fetch(inputs, exa)

    async def fetch(self, inputs: Any, exa: ExaClient) -> Json:
        raise NotImplementedError

    def estimate(self, inputs: Any, unknown: Mapping[str, int | None]) -> Estimate:
        limit = None if "limit" in unknown else getattr(inputs, "limit", None)
        return Estimate(1, items=dict.fromkeys(self.Output.model_fields, limit) if limit else {})

    def _pins(self, values: Json) -> Iterator[tuple[str, Any]]:
        """The values that belong to output pins. A null is the empty value of a pin's type."""
        for pin, field in self.Output.model_fields.items():
            if pin in values:
                kind: Any = get_origin(field.annotation) or field.annotation
                blank = values[pin] is None and kind in (str, int, float, list, dict)
                yield pin, kind() if blank else values[pin]


async def list_outputs(
    exa: ExaClient, listing: PagedList, convert: Callable[[Json], Any], each_pin: str, list_pin: str
) -> PinValues:
    """Give each entry on the pin `each_pin`, and then all on `list_pin`, with the next cursor."""
    kept, count = [], 0
    async for entry in listing:
        count += 1
        yield {each_pin: (converted := convert(entry))}
        if exa.ctx.wants(list_pin):
            kept.append(converted)
    more = listing.cursor is not None
    yield {list_pin: kept, "has_more": more, "truncated": more, "next_cursor": listing.cursor}
    yield {"total_retrieved": count}
