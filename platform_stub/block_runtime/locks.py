"""Locks on files, which the system frees when their process dies.

A lock is a transaction on an empty database, as SQLite can lock a file on any system.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

_WAIT_SECONDS = 0.5
"""Whoever calls `is_locked` holds the lock for a moment."""


def take_lock(path: Path) -> Callable[[], None] | None:
    """A function that frees the lock, or None if another holds it."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    db = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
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
