"""One event loop in a background thread, where plain callers share connections and rate limits."""

from __future__ import annotations

import atexit
import os
import threading
from asyncio import wrap_future
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

T = TypeVar("T")
_starting = threading.Lock()


def call_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on that loop, and wait for it."""
    portal, thread_id = _portal()
    if thread_id == threading.get_ident():
        work.close()
        raise RuntimeError("A block cannot call `run_sync`. Use `await run(...)`.")
    future: Future[T] = portal.start_task_soon(lambda: work)
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C, nothing goes on spending


async def call_in_background(work: Coroutine[Any, Any, T]) -> T:
    """Await a coroutine on that loop, so that callers on many loops can share its state."""
    portal, thread_id = _portal()
    if thread_id == threading.get_ident():
        return await work
    return await wrap_future(portal.start_task_soon(lambda: work))


def _portal() -> tuple[BlockingPortal, int]:
    with _starting:
        return _portal_of_process(os.getpid())  # a forked process lacks its parent's thread


@cache
def _portal_of_process(pid: int) -> tuple[BlockingPortal, int]:
    from anyio.from_thread import start_blocking_portal

    stack = ExitStack()
    portal = stack.enter_context(start_blocking_portal(name="block-runtime"))

    def stop() -> None:
        if os.getpid() == pid:
            portal.call(portal.stop, True)
            stack.close()

    atexit.register(stop)
    return portal, portal.call(threading.get_ident)
