"""Opens the SQLite files that hold stored state."""

import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from block_runtime.errors import UsageError
from block_runtime.home import private_file

Execute = Callable[[str, Sequence[Any]], list[Any]]
"""Runs one statement, and gives its rows."""
Migration = str | Callable[[Execute], None]
"""A script, or a function. Either runs in one transaction, so one that is cut off does nothing."""


def open_sqlite(
    path: str | Path,
    migrations: Sequence[Migration],
    page_bytes: int = 4096,
    *,
    shrinkable: bool = False,
) -> sqlite3.Connection:
    """A database in WAL and autocommit mode, readable by its owner alone.

    Its format version is the number of `migrations` that it has been through. `page_bytes` is for
    a new one: large values take fewer system calls to write in large pages. So is `shrinkable`,
    which lets it give free pages back to the disk without a copy.
    """
    db = None
    try:
        file = path if path == ":memory:" else private_file(Path(path))
        db = sqlite3.connect(file, timeout=60, isolation_level=None, check_same_thread=False)
        db.execute("PRAGMA synchronous = NORMAL")
        if _version(db) < len(migrations):
            db.execute(f"PRAGMA page_size = {page_bytes}")
            _migrate(db, file, migrations, shrinkable=shrinkable)
        if _version(db) > len(migrations):
            raise UsageError(f"{path} was written by a newer exa-blocks. Upgrade to read it.")
    except (OSError, sqlite3.Error) as error:
        if db:
            db.close()
        remedy = "Free some space, move the file away, or set EXA_BLOCKS_HOME to another folder."
        raise UsageError(f"Cannot open {path}: {error}. {remedy}", "storage_error") from error
    return db


def _migrate(
    db: sqlite3.Connection, file: str | Path, migrations: Sequence[Migration], *, shrinkable: bool
) -> None:
    from contextlib import nullcontext

    from filelock import FileLock

    # SQLite does not wait for a rival when it changes the journal mode.
    with nullcontext() if file == ":memory:" else FileLock(f"{file}.lock"):
        if shrinkable and not _version(db):
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.execute("PRAGMA journal_mode = WAL")
        for number in range(_version(db), len(migrations)):
            done = f"PRAGMA user_version = {number + 1}"
            with db:
                if isinstance(migration := migrations[number], str):
                    db.executescript(f"BEGIN IMMEDIATE; {migration}; {done}")
                else:
                    db.execute("BEGIN IMMEDIATE")
                    migration(lambda sql, params: db.execute(sql, params).fetchall())
                    db.execute(done)


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
