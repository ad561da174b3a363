"""Ctrl-C and its like: the first stops things in good order, and a second one at once."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager


@contextmanager
def on_first_signal(numbers: Sequence[signal.Signals], stop: Callable[[], None]) -> Iterator[None]:
    """Have the running event loop call `stop`. Unlike anyio's receiver, this works on Windows."""
    from asyncio import get_running_loop

    loop = get_running_loop()

    def handle(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop)

    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handle) for number in numbers} if is_main else {}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
