"""Replies kept on disk for a while, so that the same request is not paid for twice.

All that it holds can be fetched again, so no fault of it fails a call.
"""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from block_runtime.errors import UsageError
from block_runtime.home import home, private_file
from block_runtime.provider import Reply
from block_runtime.sqlite import open_sqlite

Tell = Callable[[str, str], None]
"""Takes the code and the message of a notice."""

_PAGE_BYTES = 32 << 10
_MIGRATIONS = [
    """CREATE TABLE replies (
        key TEXT UNIQUE NOT NULL, stored REAL NOT NULL, expires REAL NOT NULL, reply BLOB NOT NULL
    )"""
]
_GET = "SELECT CAST(reply AS BLOB) FROM replies WHERE key = ? AND expires > ? AND stored > ?"
_TRIM = """DELETE FROM replies WHERE expires <= ? OR rowid <= (
    SELECT max(id) FROM (
        SELECT rowid AS id, sum(length(reply)) OVER (ORDER BY rowid DESC) AS total FROM replies
    ) WHERE total > ?)"""
"""Drops what has expired, and the oldest replies past a size."""
# Our statements are sound, so a plain error means that the table is not as we made it.
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Cache:
    """`ttl` is in seconds, and 0 turns it off. The path `:memory:` keeps it off the disk."""

    def __init__(
        self, path: str | Path | None = None, *, ttl: float = 900, max_bytes: int = 256 << 20
    ) -> None:
        self.path = path or home() / "cache.db"
        self.own_file: str | None = None
        """Where it is, unless that is the usual place."""
        if path:
            self.own_file = ":memory:" if path == ":memory:" else str(Path(path).absolute())
        self.ttl = ttl
        self.max_bytes = max_bytes
        self._added = max_bytes
        self._lock = threading.Lock()
        self._inode: int | None = None
        """That of the file which was opened. Another process may have replaced it since."""

    def get(self, key: str, tell: Tell | None = None) -> Reply | None:
        """A reply that is within both the lifetime that it was stored with and today's."""
        if not self.ttl:
            return None
        now = time.time()
        if not (found := self._execute(_GET, (key, now, now - self.ttl), tell)):
            return None
        if not (reply := _read_entry(found[0][0])):
            self._execute("DELETE FROM replies WHERE key = ?", (key,), tell)
        return reply

    def put(self, key: str, reply: Reply, tell: Tell | None = None) -> None:
        if not self.ttl:
            return
        now, data = time.time(), reply.to_json()
        self._execute(
            "REPLACE INTO replies VALUES (?, ?, ?, ?)", (key, now, now + self.ttl, data), tell
        )
        self._added += len(data)
        if self._added > self.max_bytes // 10:
            self._added = 0
            self._execute(_TRIM, (now, self.max_bytes * 9 // 10), tell)

    def _execute(self, sql: str, params: tuple[Any, ...], tell: Tell | None) -> list[Any]:
        """The statement's rows, or none if it fails. After damage, it runs on a new file."""
        for _ in range(2):
            with self._lock:
                try:
                    return self._db.execute(sql, params).fetchall()
                except (sqlite3.Error, UsageError, UnicodeDecodeError) as error:
                    is_renewed = _is_damage(error) and self._set_aside()
                    reason = str(error)
            if not is_renewed:
                break
            if tell:
                message = "The cache was damaged, so a new one was begun."
                tell("cache_damaged", f"{message} You can delete {self.path}.damaged.")
        if tell:
            tell("no_cache", f"The cache is out of use, so a repeated call is paid again: {reason}")
        return []

    def _set_aside(self) -> bool:
        """Move the damaged file out of the way, unless another process has. False if it stays."""
        from filelock import FileLock

        if db := self.__dict__.pop("_db", None):
            db.close()
        path = Path(self.path)
        with suppress(OSError), FileLock(f"{path}.lock"):
            if path.exists() and path.stat().st_ino == self._inode:
                for suffix in ("-wal", "-shm"):
                    Path(f"{path}{suffix}").unlink(missing_ok=True)
                path.replace(f"{path}.damaged")
            return True
        return False

    @cached_property
    def _db(self) -> sqlite3.Connection:
        if self.path != ":memory:":
            with suppress(OSError):  # opening it says why
                self._inode = private_file(Path(self.path)).stat().st_ino
        db = open_sqlite(self.path, _MIGRATIONS, page_bytes=_PAGE_BYTES)
        db.execute("PRAGMA secure_delete = FAST")  # some builds write zeros over all that expires
        return db


def _is_damage(error: BaseException) -> bool:
    """Whether the file's content is at fault, and not a lock, a full disk or a newer version."""
    cause = error.__cause__ if isinstance(error, UsageError) else error
    if isinstance(cause, UnicodeDecodeError):  # SQLite's message quotes the damaged bytes
        return True
    return getattr(cause, "sqlite_errorcode", 0) & 0xFF in _DAMAGE_CODES


def _read_entry(entry: bytes) -> Reply | None:
    """None if it is not as `put` wrote it."""
    with suppress(ValueError, TypeError, ArithmeticError):
        match saved := from_json(entry):
            case {"status": int(), "headers": dict(headers), "url": str(), "usd": str(), "data": _}:
                reply = Reply.from_dict(saved)
                has_text_headers = all(isinstance(value, str) for value in headers.values())
                if 200 <= reply.status < 300 and reply.usd.is_finite() and has_text_headers:
                    return reply
    return None
