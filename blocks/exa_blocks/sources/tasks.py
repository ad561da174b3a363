"""Runs several calls at once."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

import anyio

T = TypeVar("T")


async def run_all(functions: Iterable[Callable[[], Awaitable[T]]]) -> list[T]:
    """Runs the functions at once, and gives their results in order.

    A failure cancels no other function, whose call may be paid for already. Once all have ended,
    the first failure in order is raised as it is, and not in an exception group.
    """
    results: dict[int, T] = {}
    errors: dict[int, Exception] = {}

    async def run_one(index: int, function: Callable[[], Awaitable[T]]) -> None:
        try:
            results[index] = await function()
        except Exception as error:
            errors[index] = error

    async with anyio.create_task_group() as tasks:
        for index, function in enumerate(functions):
            tasks.start_soon(run_one, index, function)
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(results))]
