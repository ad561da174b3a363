"""The journal's tables, in SQL that SQLite and PostgreSQL both take."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol

from block_runtime.errors import UsageError
from block_runtime.money import ZERO, as_text
from block_runtime.sqlite import open_sqlite

Statement = tuple[str, Sequence[Sequence[Any]]]
"""SQL, and the parameters of each time that it is run."""

MIGRATIONS = [
    """
    CREATE TABLE runs (
        run TEXT PRIMARY KEY, name TEXT NOT NULL, status TEXT NOT NULL, sandbox TEXT NOT NULL,
        started DOUBLE PRECISION NOT NULL, ended DOUBLE PRECISION, batch_rows BIGINT,
        cap TEXT NOT NULL, trial BIGINT NOT NULL
    );
    CREATE INDEX runs_by_time ON runs (started);
    CREATE TABLE documents (
        run TEXT NOT NULL, kind TEXT NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (run, kind)
    );
    CREATE TABLE firings (
        id INTEGER PRIMARY KEY, run TEXT NOT NULL, batch_row BIGINT NOT NULL, digest BYTEA NOT NULL,
        place TEXT NOT NULL, slot BIGINT NOT NULL, node TEXT NOT NULL, status TEXT NOT NULL,
        reusable BIGINT NOT NULL, started DOUBLE PRECISION NOT NULL,
        seconds DOUBLE PRECISION NOT NULL, picodollars BIGINT NOT NULL, inputs BYTEA NOT NULL,
        data BYTEA NOT NULL
    );
    CREATE INDEX firings_in_order ON firings (run, id);
    CREATE INDEX firings_by_inputs ON firings (run, batch_row, digest, place) WHERE reusable = 1;
    CREATE TABLE memos (
        run TEXT NOT NULL, batch_row BIGINT NOT NULL, digest BYTEA NOT NULL, place TEXT NOT NULL,
        slot BIGINT NOT NULL, key TEXT NOT NULL, lasting BIGINT NOT NULL, value BYTEA NOT NULL,
        PRIMARY KEY (run, slot, key)
    );
    CREATE INDEX memos_by_inputs ON memos (run, batch_row, digest, place);
    CREATE TABLE charges (
        run TEXT NOT NULL, batch_row BIGINT NOT NULL, node TEXT NOT NULL, block TEXT NOT NULL,
        day TEXT NOT NULL, picodollars BIGINT NOT NULL, estimated BIGINT NOT NULL
    );
    CREATE INDEX charges_by_run ON charges (run, batch_row);
    CREATE TABLE seen (
        item BYTEA NOT NULL, run TEXT NOT NULL, node TEXT NOT NULL, holder BYTEA NOT NULL,
        delivered BIGINT NOT NULL, PRIMARY KEY (item, run, node)
    )
    """
]
_PATIENCE = 0.5
"""Seconds to wait for a lock, which whoever lists runs holds for a moment."""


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

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = open_sqlite(path, MIGRATIONS)
        self._db.execute("PRAGMA cache_size = -16000")
        self._turn = threading.Lock()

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
        with self._turn, suppress(sqlite3.OperationalError):
            self._db.execute("VACUUM")
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _using(self, verb: str) -> Iterator[sqlite3.Connection]:
        try:
            with self._turn:
                yield self._db
        except sqlite3.Error as error:
            raise _unusable(verb, self.path, error) from None


def take_lock(path: Path) -> Callable[[], None] | None:
    """A way to let go of the lock, or None if it is held. The system lets go if the process dies.

    The lock is a transaction on an empty database, as SQLite can lock a file on any system.
    """
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        db = sqlite3.connect(path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False)
    except (OSError, sqlite3.Error) as error:
        raise _unusable("write", path, error) from None
    try:
        db.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        db.close()
        return None
    return db.close


def is_locked(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _unusable(verb: str, path: Path, error: Exception) -> UsageError:
    return UsageError(
        f"Cannot {verb} the journal {path}: {error}. If the disk is full, free some space.",
        "storage_error",
    )
