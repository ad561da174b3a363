"""What the engine asks of a journal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from block_runtime.engine.context import Context
    from block_runtime.engine.run import Run
    from block_runtime.events import Charged, Event, Fired


class Saved(NamedTuple):
    """What a firing gave before the run was resumed."""

    outputs: Sequence[tuple[str, Any]]
    notices: Sequence[tuple[str, str]]
    elsewhere: Sequence[tuple[str, int]] = ()
    """The firing's `Context.elsewhere`."""
    error: Exception | None = None
    """The failure of an optional node, which stands as its row has been sent on without it."""


class Record(Protocol):
    """One run's place in a journal. If a write fails, it calls `Run.abort` and raises."""

    def reuse(self, ctx: Context) -> Saved | None:
        """Called before every firing: what it gave, if it succeeded on the same inputs."""

    def finish(self, ctx: Context, fired: Fired) -> None: ...

    def recall(self, ctx: Context, key: str) -> Any: ...

    def remember(
        self, ctx: Context, key: str | None, value: Any, charged: Charged | None = None
    ) -> None:
        """Write a value under `key`, a charge, or both as one, so that a kill loses neither."""

    def on_event(self, event: Event) -> None:
        """Gets every event, before any other listener. `RunFinished` is the last."""


class Recorder(Protocol):
    def open(self, run: Run) -> Record:
        """Called as the run starts. To resume, set its `id` and `now`, and call `carry_over`."""
