"""Agent runs and Websets, kept on disk so that they outlive the process, as remote jobs do."""

from __future__ import annotations

import json
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

from block_runtime import UsageError
from block_runtime.plugin import home, open_sqlite
from exa_blocks.sandbox.service import Handler, Json, Refusal, Request, Response

_MIGRATIONS = [
    """
    CREATE TABLE objects (
        place INTEGER PRIMARY KEY AUTOINCREMENT, corpus, kind, owner, id UNIQUE, data
    );
    CREATE INDEX by_owner ON objects (corpus, kind, owner, place)
    """
]


class Store:
    """JSON objects in the order of their making. A field that starts with `_` is never served."""

    def __init__(self, path: Path | None, corpus: str) -> None:
        self._path = path
        self._corpus = corpus

    @cached_property
    def _database(self) -> sqlite3.Connection:
        try:
            return open_sqlite(self._path or home() / "sandbox.db", _MIGRATIONS)
        except UsageError as error:
            raise Refusal(400, error.message) from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Other processes may serve from the same file."""
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def add(self, kind: str, fields: Json, owner: str = "") -> Json:
        at = fields.get("_at", time.time())
        made = {"id": f"{kind}_{secrets.token_hex(10)}", "object": kind, "_at": at}
        made |= {"createdAt": stamp(at), "updatedAt": stamp(at), **fields}
        row = (self._corpus, kind, owner, made["id"], json.dumps(made))
        self._database.execute("INSERT INTO objects VALUES (NULL, ?, ?, ?, ?, ?)", row)
        return made

    def change(self, found: Json, changes: Json) -> Json:
        found |= {**changes, "updatedAt": stamp(time.time())}
        row = (json.dumps(found), found["id"])
        self._database.execute("UPDATE objects SET data = ? WHERE id = ?", row)
        return found

    def get(self, kind: str, id: str, owner: str = "") -> Json:
        for found in self.find(kind, owner, id=id):
            return found
        raise Refusal(404, f"There is no {kind.replace('_', ' ')} with the id {id}")

    def delete(self, id: str) -> None:
        """Remove an object and all that it owns."""
        self._database.execute("DELETE FROM objects WHERE ? IN (id, owner)", [id])

    def find(self, kind: str, owner: str = "", **equal: str | None) -> list[Json]:
        """The objects whose fields have these values. None stands for any value."""
        return [found for _, found in self._select(kind, owner, equal)]

    def page(
        self,
        request: Request,
        kind: str,
        owner: str = "",
        *,
        sizes: tuple[int, int],
        newest_first: bool = True,
        **equal: str | None,
    ) -> Json:
        """One page of a list, by `cursor` and `limit`. `sizes` are the default and the most."""
        limit, cursor = self.page_size(request, sizes), request.query.get("cursor")
        beyond, order = ("<", "DESC") if newest_first else (">", "ASC")
        if cursor and not (cursor[:3] == "at_" and cursor[3:].isdecimal()):
            raise Refusal(400, "cursor is not one that a list gave")
        start = f"AND place {beyond} {int(cursor[3:])}" if cursor else ""
        rows = self._select(kind, owner, equal, f"{start} ORDER BY place {order}", limit + 1)
        more = len(rows) > limit
        return {
            "data": [found for _, found in rows[:limit]],
            "hasMore": more,
            "nextCursor": f"at_{rows[-2][0]}" if more else None,
        }

    @staticmethod
    def page_size(request: Request, sizes: tuple[int, int]) -> int:
        limit = request.query.get("limit", str(sizes[0]))
        if not limit.isdecimal() or not 1 <= int(limit) <= sizes[1]:
            raise Refusal(400, f"limit must be from 1 to {sizes[1]}")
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


def stateful(handler: Handler) -> Handler:
    """Run a route in one transaction, and keep the store's own fields out of its reply."""

    @wraps(handler)
    def run(request: Request) -> Response:
        with request.store.transaction():
            response = handler(request)
        response.json = _public(response.json)
        return response

    return run


def _public(data: Any) -> Any:
    if isinstance(data, list):
        return list(map(_public, data))
    if not isinstance(data, dict) or not ("_at" in data or "hasMore" in data):
        return data
    return {name: _public(value) for name, value in data.items() if not name.startswith("_")}


def stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
