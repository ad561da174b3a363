"""A block in its place in a graph: what the scheduler needs to fire it."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator, Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated, Any, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    WrapValidator,
)

from block_runtime.block import (
    Block,
    JsonSchema,
    json_schema,
    output_schema,
    pins_marked,
    secret_pins,
)
from block_runtime.errors import BlockError, UsageError, describe_invalid, suggest

if TYPE_CHECKING:
    from block_runtime.engine.context import Context
    from block_runtime.graph.plan import Plan

_Converter = tuple[Callable[[Any], Any], Callable[[Any], Any]]
_VALIDATORS: dict[str, Any] = {
    "before": BeforeValidator,
    "after": AfterValidator,
    "wrap": WrapValidator,
    "plain": PlainValidator,
}


class Step:
    cheap = False
    """Whether firing it again is free and gives the same, so a journal may skip long outputs."""

    def __init__(
        self,
        name: str,
        block: type[Block],
        *,
        optional: bool = False,
        timeout: float | None = None,
        credential: str | None = None,
    ) -> None:
        self.name = name
        self.block = instance_of(block)
        self.optional = optional
        self.timeout = timeout
        """The node's own. It is also the deadline of each of its calls."""
        self.time_limit = timeout or block.timeout
        self.credential = credential
        self.child: Plan | None = None
        self.wanted: set[str] = set()
        """The outputs that something reads."""
        self.each = set(pins_marked(block.Output, "each"))
        """The outputs that may be yielded many times."""
        self.secrets = secret_pins(block.Input)
        self._converters: dict[str, _Converter] = {}

    def start(self, ctx: Context) -> AsyncGenerator[tuple[str, Any], None]:
        try:
            inputs = self.block.Input.model_validate(ctx.inputs)
        except ValidationError as error:
            message = f"Invalid input: {describe_invalid(error)}.{self._cause(error)}"
            raise BlockError(message, "invalid_input") from None
        return cast("AsyncGenerator[tuple[str, Any], None]", self.block.run(inputs, ctx))

    def output(self, pin: str, value: Any, watched: bool) -> Any:
        """Validate a yielded value. If anything will read it, make it plain JSON."""
        if pin not in self._converters:
            if pin == "error":
                raise value if isinstance(value, BlockError) else BlockError(str(value))
            self._converters[pin] = _converter(self.block.Output, pin)
        validate, dump = self._converters[pin]
        try:
            value = validate(value)
            return dump(value) if watched or pin in self.wanted else None
        except ValueError as error:
            cause = describe_invalid(error) if isinstance(error, ValidationError) else str(error)
            raise BlockError(f"Invalid output '{pin}': {cause}.", "invalid_output") from None

    def _cause(self, error: ValidationError) -> str:
        """A sentence to append, on where an invalid input came from."""
        return ""


def instance_of(block: type[Block]) -> Block:
    """Raises `UsageError` if the class is not written as a block must be."""
    run = block.run
    try:
        if run is Block.run or inspect.iscoroutinefunction(run) or inspect.isgeneratorfunction(run):
            raise TypeError("`run` must be an `async def` that yields (pin, value)")
        if not all(issubclass(side, BaseModel) for side in (block.Input, block.Output)):
            raise TypeError("`Input` and `Output` must be subclasses of `Schema`")
        return block()
    except Exception as error:
        raise _broken(block, error) from error


def schemas_of(block: type[Block]) -> tuple[JsonSchema, JsonSchema]:
    """What it takes and gives. Raises `UsageError` if a pin's type is unknown or is no JSON."""
    try:
        return json_schema(block.Input), output_schema(block.Output)
    except Exception as error:
        raise _broken(block, error) from error


def _broken(block: type[Block], error: Exception) -> UsageError:
    cause = str(error).partition("\n")[0].rstrip(".")
    where = f"{block.__module__}.{block.__qualname__}"
    return UsageError(f"The block {where} needs repair: {cause}.", "broken_plugin")


def output_pins(model: type[BaseModel]) -> list[str]:
    return [pin for pin in model.model_fields if pin != "error"]


@cache
def _converter(model: type[BaseModel], pin: str) -> _Converter:
    model.model_rebuild()
    annotation: Any = Any
    if info := model.model_fields.get(pin):
        validators = [
            _VALIDATORS[validator.info.mode](validator.func)
            for validator in model.__pydantic_decorators__.field_validators.values()
            if {pin, "*"} & set(validator.info.fields)
        ]
        annotation = Annotated[info.annotation, None, *info.metadata, *validators]
    elif model.model_config.get("extra") != "allow":
        hint = suggest(str(pin), output_pins(model))
        raise BlockError(
            f"The block gave '{pin}', which it does not declare.{hint}", "invalid_output"
        )
    adapter = TypeAdapter(annotation)
    adapter.rebuild()
    dump = partial(adapter.serializer.to_python, mode="json", by_alias=True)
    return adapter.validator.validate_python, dump
