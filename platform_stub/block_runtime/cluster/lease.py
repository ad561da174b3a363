"""A worker's right to a shard, and the shard's one way to the database."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from decimal import Decimal
from itertools import chain, count
from typing import Any, Literal, cast

from block_runtime.cluster.attempt import Attempt
from block_runtime.cluster.database import Postgres
from block_runtime.json_bytes import dump_json
from block_runtime.store.database import Statement

MAX_UNSENT_WRITES = 256
LeaseAnswer = Literal["granted", "wait", "shard_ended", "attempt_over"]
"""`take_lease` in functions.sql explains them."""


class Lease:
    """A worker that counts as lost can write nothing through it.

    Writes go out in order from a thread, so that replies are still taken in while the database is
    away. A read waits for them, and so does each reservation, and a request with side effects.
    """

    def __init__(self, attempt: Attempt, rows: range) -> None:
        self.id = os.urandom(8).hex()
        self.attempt = attempt
        self.rows = rows
        self._db: Postgres = attempt.db
        self._write_numbers = count(1)
        self._unsent: deque[Sequence[Statement]] = deque()
        self._last_write: Future[None] | None = None
        self._failure: Exception | None = None

    def __str__(self) -> str:
        return f"Run {self.attempt.run_id}, rows {self.rows.start + 1} to {self.rows.stop}"

    def take(self, worker: str, estimate: Decimal) -> LeaseAnswer:
        asked = self.id, worker, self.attempt.run_id, self.attempt.id, self.rows.start, estimate
        [(answer,)] = self._db.read("SELECT take_lease(?, ?, ?, ?, ?, ?)", asked)
        return cast(LeaseAnswer, answer)

    def read(self, sql: str, params: Sequence[Any] = ()) -> list[Any]:
        self._flush()
        return self._db.read(sql, params)

    def write(self, *statements: Statement, synced: bool = False) -> None:
        self._unsent.append(statements)
        self._last_write = self._db.write_thread.submit(self._send)
        if synced or self._failure or len(self._unsent) > MAX_UNSENT_WRITES:
            self._flush()

    def finish(self, report: dict[str, Any], *more: Statement) -> None:
        """End the shard, with its part of the run's report or the `refusal` to begin it."""
        self._end("report = ?", dump_json(report), *more)

    def hand_back(self) -> None:
        """Leave the shard to another worker. This does not count as a try."""
        self._end("tries = tries - ?", 1)

    def drop(self) -> None:
        """Give up the lease after a failure, which counts as a try."""
        self._db.read("DELETE FROM leases WHERE id = ?", (self.id,))

    def _end(self, change: str, value: object, *more: Statement) -> None:
        shard = value, self.attempt.run_id, self.rows.start
        self.write(
            *more,
            (f"UPDATE shards SET {change} WHERE run = ? AND first_row = ?", [shard]),
            ("DELETE FROM leases WHERE id = ?", [(self.id,)]),
            synced=True,
        )

    def _flush(self) -> None:
        if self._last_write:
            self._last_write.result()
        if self._failure:
            raise self._failure

    def _send(self) -> None:
        """All that has gathered goes in one transaction. After a failure, nothing does."""
        gathered = [self._unsent.popleft() for _ in range(len(self._unsent))]
        if gathered and not self._failure:
            check = "SELECT begin_write(?, ?)", [(self.id, next(self._write_numbers))]
            try:
                self._db.write(check, *chain.from_iterable(gathered))
            except Exception as error:
                self._failure = error
