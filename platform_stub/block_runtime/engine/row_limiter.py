"""Back-pressure: each level has room for so many busy rows.

A row is busy while a firing in it or below it is under way. A row that only waits, say for a
collect of its own stream, takes no room. So whoever waits for room waits for work that can go on,
and no capacity can deadlock.
"""

import asyncio
from collections import deque
from collections.abc import Callable


class RowLimiter:
    """The busy rows of one level, over the whole run."""

    def __init__(self, room: Callable[[], int]) -> None:
        self.room = room
        self.busy = 0
        self.waiting: deque[Callable[[], None]] = deque()
        self._waking = False

    def when_free(self, open_row: Callable[[], None]) -> asyncio.Future[None]:
        """Call `open_row` once there is room, unless the future that this gives is cancelled."""
        opened = asyncio.get_running_loop().create_future()

        def admit() -> None:
            if not opened.done():
                opened.set_result(None)
                open_row()

        self.waiting.append(admit)
        return opened

    def wake(self) -> None:
        if not self._waking:
            self._waking = True
            while self.waiting and self.busy < self.room():
                self.waiting.popleft()()
            self._waking = False
