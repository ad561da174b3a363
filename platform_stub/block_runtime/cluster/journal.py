"""The journal on PostgreSQL. Only its locks and the order of its ids differ from SQLite's."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from block_runtime.cluster.database import Postgres
from block_runtime.runs.journal import Journal
from block_runtime.store.database import Database, Statement

_ON_WORKERS = "EXISTS (SELECT FROM attempts WHERE run = ? AND NOT ended)"
IN_A_PROCESS = """EXISTS (SELECT FROM pg_locks JOIN pg_database ON database = pg_database.oid
    WHERE datname = current_database() AND locktype = 'advisory'
    AND classid = 1 AND objid = hashtext(?)::oid)"""


class SharedJournal(Journal):
    """A shard gives its `lease`, and the journal then reads and writes through that."""

    def __init__(self, server: Postgres, lease: Database | None = None) -> None:
        self.server = server
        self.db = lease or server

    def lock(self, run_id: str) -> Callable[[], None] | None:
        holder = Postgres(self.server.address)
        [(locked,)] = holder.read("SELECT pg_try_advisory_lock(1, hashtext(?))", (run_id,))
        if locked and holder.read(f"SELECT {_ON_WORKERS}", (run_id,)) == [(False,)]:
            return holder.close
        holder.close()
        return None

    def drop_lock(self, run_id: str) -> None:
        """An advisory lock has no file to delete."""

    def is_alive(self, run_id: str) -> bool:
        return self.db.read(f"SELECT {_ON_WORKERS} OR {IN_A_PROCESS}", [run_id] * 2) == [(True,)]

    def item_lock(self, item: bytes) -> list[Statement]:
        return [("SELECT pg_advisory_xact_lock(3, hashtext(?))", [(item.hex(),)])]

    def prune(self, run_ids: Iterable[str]) -> int:
        pruned = super().prune(run_ids)
        self.db.read(
            "DELETE FROM attempts USING runs WHERE attempts.run = runs.run AND status = 'pruned'"
        )
        return pruned

    def firings(self, run_id: str | None = None, **which: Any) -> list[dict[str, Any]]:
        """Workers commit out of the order of ids, so this waits for the writes under way.

        The page ends at the last id that they wrote, and so no later page can have a lower one.
        """
        run = [(self.find(run_id).run_id,)]
        [(last_committed,)] = self.server.execute(
            ("SELECT pg_advisory_xact_lock(2, hashtext(?))", run),
            ("SELECT coalesce(max(id), 0) FROM firings WHERE run = ?", run),
        )
        return [
            found for found in super().firings(*run[0], **which) if found["id"] <= last_committed
        ]
