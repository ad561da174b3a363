"""Agent runs and Websets, kept on disk so that they outlive the process, as remote jobs do."""

from __future__ import annotations

import json
import secrets
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from block_runtime import UsageError
from block_runtime.plugin import home, open_sqlite
from exa_blocks.sandbox.refusal import HttpRefusal

Json = dict[str, Any]

_MIGRATIONS = [
    """
    CREATE TABLE objects (
        place INTEGER PRIMARY KEY AUTOINCREMENT, corpus, kind, owner, id UNIQUE, data
    );
    CREATE INDEX by_owner ON objects (corpus, kind, owner, place)
    """
]


class SandboxStore:
    """JSON objects in the order of their creation. A field that starts with `_` is never served."""

    def __init__(self, path: Path | None, corpus: str) -> None:
        self._path = path
        self._corpus = corpus

    @cached_property
    def _database(self) -> sqlite3.Connection:
        try:
            return open_sqlite(self._path or home() / "sandbox.db", _MIGRATIONS)
        except UsageError as error:
            raise HttpRefusal(400, error.message) from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the database's write lock, since other processes may serve from the same file."""
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def add(self, kind: str, fields: Json, owner: str = "") -> Json:
        at = fields.get("_at", time.time())
        made = {"id": f"{kind}_{secrets.token_hex(10)}", "object": kind, "_at": at}
        made |= {"createdAt": iso_time(at), "updatedAt": iso_time(at), **fields}
        row = (self._corpus, kind, owner, made["id"], json.dumps(made))
        self._database.execute("INSERT INTO objects VALUES (NULL, ?, ?, ?, ?, ?)", row)
        return made

    def change(self, found: Json, changes: Json) -> Json:
        found |= {**changes, "updatedAt": iso_time(time.time())}
        row = (json.dumps(found), found["id"])
        self._database.execute("UPDATE objects SET data = ? WHERE id = ?", row)
        return found

    def get(self, kind: str, id: str, owner: str = "") -> Json:
        if found := self.find(kind, owner, id=id):
            return found[0]
        raise HttpRefusal(404, f"There is no {kind.replace('_', ' ')} with the id {id}")

    def delete(self, id: str) -> None:
        """Remove an object and all that it owns."""
        self._database.execute("DELETE FROM objects WHERE ? IN (id, owner)", [id])

    def find(self, kind: str, owner: str = "", **equal: str | None) -> list[Json]:
        """The objects whose fields have these values. None stands for any value."""
        return [found for _, found in self._select(kind, owner, equal)]

    def page(
        self,
        query: Mapping[str, str],
        kind: str,
        owner: str = "",
        *,
        sizes: tuple[int, int],
        newest_first: bool = True,
        **equal: str | None,
    ) -> Json:
        """One page of a list, by `cursor` and `limit`. `sizes`: the default and top limit."""
        limit, cursor = self.page_size(query, sizes), query.get("cursor")
        beyond, order = ("<", "DESC") if newest_first else (">", "ASC")
        if cursor and not (cursor[:3] == "at_" and cursor[3:].isdecimal()):
            raise HttpRefusal(400, "cursor is not one that a list gave")
        start = f"AND place {beyond} {int(cursor[3:])}" if cursor else ""
        rows = self._select(kind, owner, equal, f"{start} ORDER BY place {order}", limit + 1)
        more = len(rows) > limit
        return {
            "data": [found for _, found in rows[:limit]],
            "hasMore": more,
            "nextCursor": f"at_{rows[-2][0]}" if more else None,
        }

    @staticmethod
    def page_size(query: Mapping[str, str], sizes: tuple[int, int]) -> int:
        limit = query.get("limit", str(sizes[0]))
        if not limit.isdecimal() or not 1 <= int(limit) <= sizes[1]:
            raise HttpRefusal(400, f"limit must be from 1 to {sizes[1]}")
        return int(limit)

    def close(self) -> None:
        if "_database" in vars(self):
            vars(self).pop("_database").close()

    def _select(
        self,
        kind: str,
        owner: str,
        equal: dict[str, str | None],
        order: str = "ORDER BY place",
        limit: int = -1,
    ) -> list[tuple[int, Json]]:
        equal = {name: value for name, value in equal.items() if value is not None}
        tests = "".join(
            "AND id = ? " if name == "id" else f"AND json_extract(data, '$.{name}') = ? "
            for name in equal
        )
        rows = self._database.execute(
            "SELECT place, data FROM objects WHERE corpus = ? AND kind = ? AND owner = ? "
            f"{tests} {order} LIMIT ?",
            [self._corpus, kind, owner, *equal.values(), limit],
        )
        return [(place, json.loads(data)) for place, data in rows]


def iso_time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
