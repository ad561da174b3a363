"""A run in the foreground: live progress on a terminal, and Ctrl-C."""

from __future__ import annotations

import asyncio
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from block_runtime.errors import BlockError
from block_runtime.events import Charged, Event, Fired, Progress, RowFinished, Started
from block_runtime.money import ZERO
from block_runtime.results import Notice
from block_runtime.text import printable
from exa_blocks.cli import show
from exa_blocks.cli.show import TOLD_AT_ONCE

if TYPE_CHECKING:
    from rich.console import RenderableType

    from block_runtime import Run, RunResult

_PATIENCE = 0.3
_REFRESH = 0.1
_NODES = 12


def watch(run: Run, *, progress: bool = True) -> RunResult:
    """Run to the end. The first Ctrl-C stops it in good order, and a second one at once."""

    def tell(event: Event) -> None:
        if type(event) is Notice and event.code in TOLD_AT_ONCE:
            show.note(show.notice(event), "yellow")

    async def execute() -> RunResult:
        board = _Board(run) if progress and sys.stderr.isatty() else None
        drawing = board and asyncio.create_task(board.draw())
        try:
            with _cancel_on_signal(run):
                return await run.execute()
        finally:
            if drawing:
                drawing.cancel()

    run.listeners.append(tell)
    try:
        return asyncio.run(execute())
    except BlockError as error:
        if not run.result:
            raise
        show.note(f"Error ({error.code}): {error.message}", "red")  # what was paid for is shown
        return run.result


@contextmanager
def _cancel_on_signal(run: Run) -> Iterator[None]:
    loop = asyncio.get_running_loop()

    def cancel(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(run.cancel)

    in_charge = threading.current_thread() is threading.main_thread()
    # A run on workers outlives this process, so only a person's Ctrl-C cancels it.
    wanted = [signal.SIGINT] if hasattr(run, "submit") else [signal.SIGINT, signal.SIGTERM]
    numbers = wanted if in_charge else []
    before = {number: signal.signal(number, cancel) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Board:
    """Each node's firings and cost. A run that ends within a moment never draws it."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.began = time.monotonic()
        self.nodes: dict[str, Counter[str]] = {}
        self.rows = 0
        self.said: dict[str, str] = {}
        """The end of what each busy node has told of its work."""
        run.listeners.append(self.count)

    def count(self, event: Event) -> None:
        if type(event) is Started:
            if event.node not in self.nodes:
                self.nodes[event.node] = Counter()
            self.nodes[event.node]["running"] += 1
        elif type(event) is Fired and (counts := self.nodes.get(event.node)):
            counts["running"] -= 1
            counts["done"] += event.status in ("ok", "partial")
            counts["failed"] += len(event.errors)
            self.said.pop(event.node, None)
        elif type(event) is Progress:
            self.said[event.node] = (self.said.get(event.node, "") + event.text)[-200:]
        elif type(event) is Charged and event.node not in self.nodes:  # on workers
            self.nodes[event.node] = Counter()
        elif type(event) is RowFinished:
            self.rows += 1

    async def draw(self) -> None:
        await asyncio.sleep(_PATIENCE)
        from rich.console import Console
        from rich.live import Live

        with Live(
            console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        ) as live:
            while True:
                live.update(self.picture(), refresh=True)
                await asyncio.sleep(_REFRESH)

    def picture(self) -> RenderableType:
        from rich.console import Group
        from rich.table import Table
        from rich.text import Text

        run, states = self.run, ("running", "done", "failed")
        table = Table("node", *states, "cost", box=None, header_style="dim", pad_edge=False)
        for node, counts in list(self.nodes.items())[-_NODES:]:
            numbers = (f"{counts[state]:,}" if counts[state] else "" for state in states)
            spent = run.report.by_node.get(node, ZERO)
            table.add_row(Text(printable(node)), *numbers, show.usd(spent) if spent else "")
        parts = [
            printable(run.graph.name) + " (sandbox)" * bool(run.credentials.sandbox),
            f"{self.rows:,} of {show.count(len(run.each), 'row')}" if run.each else "",
            f"{show.usd(run.report.cost.usd)} of {show.usd(run.ledger.cap)}",
            "more billed apart" * any(run.report.elsewhere.values()),
            f"{time.monotonic() - self.began:.0f} s",
            "stopping" * run.scheduler.stopped,
        ]
        news = (
            Text(printable(f"{node}: {line}"), style="dim", no_wrap=True, overflow="ellipsis")
            for node, said in list(self.said.items())[-_NODES:]
            for line in said.strip().splitlines()[-1:]
        )
        return Group(Text(" · ".join(filter(None, parts)), style="bold"), table, *news)
