"""The ways to run a graph from Python."""

from __future__ import annotations

import asyncio
import atexit
import os
import threading
from collections import deque
from collections.abc import AsyncGenerator, Coroutine, Iterable, Mapping
from functools import cache, lru_cache
from typing import Any, TypeVar, Unpack, cast

from block_runtime.block import Block
from block_runtime.engine.run import Options, Run
from block_runtime.events import Event
from block_runtime.graph.model import Graph
from block_runtime.graph.step import output_pins
from block_runtime.registry import find_block
from block_runtime.results import RunResult

T = TypeVar("T")
_BACKLOG = 1024


async def run(
    graph: Graph, inputs: Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> RunResult:
    """Run a graph. A wrong graph or input, or a missing key, raises `UsageError` at no cost."""
    return await Run(graph, inputs, **options).execute()


def run_sync(
    graph: Graph, inputs: Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> RunResult:
    """`run` for plain code, threads and notebooks. Calls share connections and rate limits."""
    return call_blocking(run(graph, inputs, **options))


async def stream(
    graph: Graph, inputs: Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> AsyncGenerator[Event, None]:
    """A run's events, ending in `RunFinished`. A slow reader slows the run; closing cancels it."""
    job = Run(graph, inputs, **options)
    scheduler, loop = job.scheduler, asyncio.get_running_loop()
    events: deque[Event] = deque()
    arrived = asyncio.Event()

    def listen(event: Event) -> None:
        events.append(event)
        arrived.set()
        if len(events) > _BACKLOG and not scheduler.held:
            scheduler.held = loop.create_future()

    job.listeners.append(listen)
    task = loop.create_task(job.execute())
    task.add_done_callback(lambda _: arrived.set())
    try:
        while events or not task.done():
            await arrived.wait()
            arrived.clear()
            while events:
                yield events.popleft()
            if held := scheduler.held:
                scheduler.held = None
                held.set_result(None)
    finally:
        job.cancel()
        await task


async def run_block(
    block: type[Block] | str,
    inputs: Mapping[str, Any] | None = None,
    *,
    pins: Iterable[str] = (),
    **options: Unpack[Options],
) -> RunResult:
    """Run one block. The outputs are `pins`, or all of them, and an *each* pin gives a list."""
    return await run(block_graph(block, inputs or (), pins), inputs, **options)


def block_graph(block: type[Block] | str, inputs: Iterable[str], pins: Iterable[str] = ()) -> Graph:
    """A graph of one node, with these inputs, whose outputs are `pins` or all of them."""
    return _block_graph(cast("Any", block), tuple(inputs), tuple(pins))


@lru_cache(256)
def _block_graph(
    block: type[Block] | str, pins: tuple[str, ...], outputs: tuple[str, ...]
) -> Graph:
    found = find_block(block) if isinstance(block, str) else block
    node = found.name.rpartition(".")[2].replace("inputs", "block")
    data = {
        "version": 1,
        "name": found.name,
        "inputs": {pin: {} for pin in pins},
        "nodes": {node: {"block": found.name, "link": {pin: f"inputs.{pin}" for pin in pins}}},
        "outputs": {pin: f"{node}.{pin}" for pin in outputs or output_pins(found.Output)},
    }
    graph = Graph.from_dict(data, blocks=[found])
    graph.gives_all_pins = not outputs
    return graph


def call_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the background loop that all synchronous callers share."""
    loop, thread = _shared_loop()
    if thread is threading.current_thread():
        work.close()
        raise RuntimeError("A block cannot call `run_sync`. Use `await run(...)`.")
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C, nothing goes on spending


async def call_in_background(work: Coroutine[Any, Any, T]) -> T:
    """Await a coroutine on that same loop, so that callers on many loops can share its state."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _shared_loop()[0]))


_starting = threading.Lock()


def _shared_loop() -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    with _starting:
        return _background(os.getpid())


@cache
def _background(pid: int) -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()

    def serve() -> None:
        with runner:
            loop.run_forever()

    def stop() -> None:
        if os.getpid() == pid:
            loop.call_soon_threadsafe(loop.stop)
            thread.join(5)

    thread = threading.Thread(target=serve, name="block-runtime", daemon=True)
    thread.start()
    atexit.register(stop)
    return loop, thread
