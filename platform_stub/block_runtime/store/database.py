"""What the journal needs of a database, and SQLite as one."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol

from block_runtime.errors import UsageError
from block_runtime.money import ZERO, as_text
from block_runtime.sqlite import Migration, open_sqlite

Statement = tuple[str, Sequence[Sequence[Any]]]
"""SQL, and the parameters of each time that it is run."""

_PAGE_BYTES = 8 << 10
"""Larger pages would be quicker still, but leave too much of the file empty."""


class Database(Protocol):
    def read(self, sql: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]: ...

    def write(self, *statements: Statement, synced: bool = False) -> None:
        """All or nothing. It outlives the process and, if `synced`, a power cut too."""


def picodollars(usd: Decimal) -> int:
    """Money as a whole number, which SQL can add up exactly."""
    return int(usd.scaleb(12)) if usd else 0


def from_picodollars(amount: int | Decimal | None) -> Decimal:
    return Decimal(as_text(Decimal(amount).scaleb(-12))) if amount else ZERO


class SQLite:
    """One connection, which threads take turns on."""

    def __init__(self, path: Path, migrations: Sequence[Migration]) -> None:
        self.path = path
        self._db = open_sqlite(path, migrations, page_bytes=_PAGE_BYTES)
        self._db.execute("PRAGMA cache_size = -16000")
        self._lock = threading.Lock()

    def read(self, sql: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        with self._using("read"):
            return self._db.execute(sql, params).fetchall()

    def write(self, *statements: Statement, synced: bool = False) -> None:
        with self._using("write") as db:
            if synced:
                db.execute("PRAGMA synchronous = FULL")
            with db:
                db.execute("BEGIN IMMEDIATE")
                for sql, rows in statements:
                    if rows:
                        db.executemany(sql, rows)
            if synced:
                db.execute("PRAGMA synchronous = NORMAL")

    def shrink(self) -> None:
        """Give free pages back to the disk. Without room for a copy, they are kept for reuse."""
        with self._lock, suppress(sqlite3.OperationalError):
            self._db.execute("VACUUM")
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _using(self, verb: str) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                yield self._db
        except sqlite3.Error as error:
            raise storage_error(verb, self.path, error) from None


def storage_error(verb: str, path: Path, error: Exception) -> UsageError:
    return UsageError(
        f"Cannot {verb} the journal {path}: {error}. If the disk is full, free some space.",
        "storage_error",
    )
