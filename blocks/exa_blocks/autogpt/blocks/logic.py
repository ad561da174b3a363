"""Conditions, arithmetic and time."""

import math
import operator as op
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import anyio
from pydantic import BaseModel

from block_runtime import BlockError, BlockOutput, Context
from block_runtime.plugin import JSON_TYPES
from exa_blocks.autogpt.blocks.utility import PinValues, utility
from exa_blocks.autogpt.coercion import converted

_COMPARISONS = {"==": op.eq, "!=": op.ne, ">": op.gt, "<": op.lt, ">=": op.ge, "<=": op.le}
_OPERATIONS = {
    "Add": op.add,
    "Subtract": op.sub,
    "Multiply": op.mul,
    "Divide": op.truediv,
    "Power": math.pow,
}
_BRANCHES = "result yes_output no_output"


def _comparable(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        return value.strip()


@utility("715696a0-e1da-45c8-b209-c2fa9c3b0be6", _BRANCHES)
def condition(
    value1: Any,
    operator: Literal["==", "!=", ">", "<", ">=", "<="],
    value2: Any,
    yes_value: Any = None,
    no_value: Any = None,
) -> PinValues:
    """Compare two values, and take one branch. Text that holds a number counts as that."""
    left, right = _comparable(value1), _comparable(value2)
    try:
        holds = _COMPARISONS[operator](left, right)
    except TypeError:
        message = f"A {JSON_TYPES[type(left)]} and a {JSON_TYPES[type(right)]} have no order."
        raise BlockError(message, "invalid_input") from None
    yield "result", holds
    if holds:
        yield "yes_output", left if yes_value is None else yes_value
    else:
        yield "no_output", right if no_value is None else no_value


@utility("6dbbc4b3-ca6c-42b6-b508-da52d23e13f2", _BRANCHES)
def if_input_matches(
    input: Any, value: Any, yes_value: Any = None, no_value: Any = None
) -> PinValues:
    """Take one branch by whether a value, given the input's type, equals the input."""
    matches = input in (value, converted(value, JSON_TYPES[type(input)], lambda _: None))
    yield "result", matches
    yield ("yes_output", yes_value) if matches else ("no_output", no_value)


@utility("b1ab9b19-67a6-406d-abf5-2dba76d00c79", "result")
def calculator(
    operation: Literal["Add", "Subtract", "Multiply", "Divide", "Power"],
    a: float,
    b: float,
    round_result: bool = False,
) -> PinValues:
    """Work out one sum."""
    result = math.nan
    with suppress(ArithmeticError, ValueError):
        result = _OPERATIONS[operation](a, b)
    if not math.isfinite(result):
        raise BlockError(f"{operation} gives no number for {a:g} and {b:g}.", "invalid_input")
    yield "result", round(result) if round_result else result


class DateFormat(BaseModel):
    discriminator: Literal["strftime", "iso8601"] = "strftime"
    format: str | None = None
    timezone: str = "UTC"
    use_user_timezone: bool = False
    include_microseconds: bool = False

    def local(self, moment: datetime) -> datetime:
        if self.use_user_timezone:
            return moment.astimezone()
        try:
            return moment.astimezone(UTC if self.timezone == "UTC" else ZoneInfo(self.timezone))
        except (ZoneInfoNotFoundError, ValueError):
            message = f"There is no time zone '{self.timezone}'. Give one such as Europe/Oslo."
            raise BlockError(message, "invalid_input") from None


@utility("b29c1b50-5d0e-4d9f-8f9d-1b0e6fcbf0b1", "date")
async def current_date(
    ctx: Context, trigger: str, offset: int | str = 0, format_type: DateFormat | None = None
) -> BlockOutput:
    """Give the day on which the run began, less `offset` days."""
    date_format, days = format_type or DateFormat(), 0
    with suppress(ValueError):
        days = int(offset)
    day = date_format.local(ctx.now) - timedelta(days)
    pattern = date_format.format if date_format.discriminator == "strftime" else None
    yield "date", day.strftime(pattern or "%Y-%m-%d")


@utility("716a67b3-6760-42e7-86dc-18645c6e00fc", "date_time")
async def current_date_and_time(
    ctx: Context, trigger: str, format_type: DateFormat | None = None
) -> BlockOutput:
    """Give the time at which the run began."""
    date_format = format_type or DateFormat()
    now = date_format.local(ctx.now)
    if date_format.discriminator == "strftime":
        yield "date_time", now.strftime(date_format.format or "%Y-%m-%d %H:%M:%S")
    else:
        yield (
            "date_time",
            now.isoformat("T", "auto" if date_format.include_microseconds else "seconds"),
        )


@utility("d67a9c52-5e4e-11e2-bcfd-0800200c9a71", "output_message*")
async def countdown(
    ctx: Context,
    input_message: Any = "timer finished",
    seconds: int = 0,
    minutes: int = 0,
    hours: int = 0,
    days: int = 0,
    repeat: int = 1,
) -> BlockOutput:
    """Wait, and then give the message, `repeat` times."""
    for _ in range(repeat):
        await anyio.sleep(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
        yield "output_message", input_message
