"""Calls that run side by side."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

from block_runtime import BlockError

T = TypeVar("T")


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Every result, in order. A failure is raised once all have ended, so none is left running."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]


async def within(seconds: float, who: str, job: Awaitable[T]) -> T | BlockError:
    """The job's result, or its failure as a value. It is stopped at the deadline."""
    try:
        async with asyncio.timeout(seconds):
            return await job
    except TimeoutError:
        return BlockError(f"{who} was still out at the deadline of {seconds:g} s.", "timeout")
    except BlockError as error:
        return error
    except Exception as error:  # a reply of an unforeseen shape must not cost the others theirs
        return BlockError(
            f"{who} gave a reply that cannot be read ({error!r:.200}).", "invalid_reply"
        )
