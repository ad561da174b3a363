"""Replies kept on disk for a while, so that the same request is not paid for twice."""

from __future__ import annotations

import sqlite3
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic_core import from_json, to_json

from block_runtime.home import home
from block_runtime.provider import Reply
from block_runtime.sqlite import open_sqlite

_PAGE_BYTES = 32 << 10
_MIGRATIONS = [
    """CREATE TABLE replies (
        key TEXT UNIQUE NOT NULL, stored REAL NOT NULL, expires REAL NOT NULL, reply BLOB NOT NULL
    )"""
]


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

    def get(self, key: str) -> Reply | None:
        """A reply that is within both the lifetime that it was stored with and today's."""
        if not self.ttl:
            return None
        now = time.time()
        query = "SELECT reply FROM replies WHERE key = ? AND expires > ? AND stored > ?"
        found = None
        with suppress(sqlite3.Error):  # a damaged page must not fail the row
            found = self._db.execute(query, (key, now, now - self.ttl)).fetchone()
        return Reply.from_dict(from_json(found[0])) if found else None

    def put(self, key: str, reply: Reply) -> None:
        if not self.ttl:
            return
        now, data = time.time(), to_json(reply.to_dict())
        with suppress(sqlite3.Error):  # a reply that was paid for is delivered all the same
            self._db.execute(
                "REPLACE INTO replies VALUES (?, ?, ?, ?)", (key, now, now + self.ttl, data)
            )
            self._added += len(data)
            if self._added > self.max_bytes // 10:
                self._trim(now)

    def _trim(self, now: float) -> None:
        """Drop what has expired, and the oldest replies past nine tenths of the size."""
        self._added = 0
        self._db.execute(
            """DELETE FROM replies WHERE expires <= ? OR rowid <= (
                SELECT max(id) FROM (
                    SELECT rowid AS id, sum(length(reply)) OVER (ORDER BY rowid DESC) AS total
                    FROM replies
                ) WHERE total > ?)""",
            (now, self.max_bytes * 9 // 10),
        )

    @cached_property
    def _db(self) -> sqlite3.Connection:
        return open_sqlite(self.path, _MIGRATIONS, page_bytes=_PAGE_BYTES)
