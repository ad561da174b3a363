"""Declares a utility block as one generator function, whose parameters are the input pins."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from pydantic import create_model

from block_runtime import Block, BlockOutput, Context, Estimate, Provider, Schema, SchemaField

PinValues = Iterator[tuple[str, Any]]
UnknownSizes = Mapping[str, int | None]
"""For each input whose value an estimate cannot know, the most items in it, or None."""
UTILITIES: dict[str, type[Block]] = {}


class Utility(Block):
    category = "AUTOGPT"
    static: ClassVar[bool] = False
    """Whether all links from it are static."""
    pure: ClassVar[bool] = False
    """Whether it only works out its outputs from its inputs."""


def utility(
    block_id: str,
    outputs: str,
    *,
    static: bool = False,
    providers: Sequence[Provider] = (),
    estimate: Callable[[Any, UnknownSizes], Estimate] | None = None,
) -> Callable[[Callable[..., PinValues | BlockOutput]], type[Utility]]:
    """A decorator that makes a block of a generator function, and adds it to `UTILITIES`.

    `outputs` names the pins, with `*` after an *each* pin. An async generator gets the `Context` as
    its first argument.
    """

    def declare(function: Callable[..., Any]) -> type[Utility]:
        is_async = inspect.isasyncgenfunction(function)
        parameters = list(inspect.signature(function).parameters.values())
        if is_async:
            del parameters[0]  # the context
        inputs: dict[str, Any] = {
            p.name: (
                p.annotation,
                SchemaField() if p.default is p.empty else SchemaField(p.default),
            )
            for p in parameters
        }
        pins: dict[str, Any] = {
            pin.rstrip("*"): (Any, SchemaField(each=pin.endswith("*"))) for pin in outputs.split()
        }

        async def run(self: Block, inputs: Any, ctx: Context) -> BlockOutput:
            for output in function(**vars(inputs)):
                yield output

        members: dict[str, Any] = {
            "__doc__": function.__doc__,
            "id": block_id,
            "name": f"autogpt.{function.__name__}",
            "static": static,
            "providers": providers,
            "pure": not is_async,
            "Input": create_model("Input", __base__=Schema, **inputs),
            "Output": create_model("Output", __base__=Schema, **pins),
            "run": (lambda _, inputs, ctx: function(ctx, **vars(inputs))) if is_async else run,
        }
        if estimate:
            members["estimate"] = staticmethod(estimate)
        block = UTILITIES[block_id] = type(function.__name__, (Utility,), members)
        return block

    return declare
