"""Opens the journal of this machine, or the one that workers share."""

import atexit
import weakref

from block_runtime.runs.journal import Journal
from block_runtime.store.database import Database, SQLite

__all__ = ["Journal", "open_journal"]


def open_journal(database: str | None = None) -> Journal:
    """The journal of this machine or, with a PostgreSQL URL, that of a cluster."""
    if not database:
        journal = Journal()
        atexit.register(_close, weakref.ref(journal.db))
        return journal
    from block_runtime.cluster.connecting import connect_cluster

    return connect_cluster(database)


def _close(reference: weakref.ref[Database]) -> None:
    """So that the write-ahead log goes into the file, though nothing else frees it at exit."""
    if isinstance(db := reference(), SQLite):
        db.close()
