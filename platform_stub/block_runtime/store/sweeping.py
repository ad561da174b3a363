"""Deletes the rows of runs that are marked as pruned, and gives their room back to the disk.

Every change is a transaction, and a later sweep finishes one that was cut off.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from block_runtime.errors import UsageError
from block_runtime.store.database import Database, SQLite

MAX_STEP_ROWS = 1024
_PRUNED = "run IN (SELECT run FROM runs WHERE status = 'pruned')"


def sweep(db: Database, tables: Sequence[str], *, shrink: bool) -> None:
    """Empty `tables` of pruned runs, in their order. Without `shrink`, the room is for reuse."""
    doomed = {"seen": f"delivered = 0 AND {_PRUNED}"} | dict.fromkeys(tables, _PRUNED)
    deletions = [f"DELETE FROM {table} WHERE {rows}" for table, rows in doomed.items()]
    if not isinstance(db, SQLite):
        db.write(*((sql, [()]) for sql in deletions))
        return
    is_incremental = db.read("PRAGMA auto_vacuum") == [(2,)]
    try:
        db.transact([*deletions, "PRAGMA incremental_vacuum"] if shrink else deletions)
    except UsageError:  # no room for so long a log
        for table, rows in doomed.items():
            _in_steps(partial(_delete_some, db, table, rows))
        if shrink and is_incremental:
            _in_steps(partial(_give_back_some, db))
    if shrink and not is_incremental and _has_free_pages(db):
        with suppress(UsageError):  # it needs room for a copy
            db.read("PRAGMA auto_vacuum = INCREMENTAL")
            db.read("VACUUM")


def _in_steps(step: Callable[[int], bool]) -> None:
    """Call `step` while it says that there is more, with a size that the disk has room for."""
    size, has_more = MAX_STEP_ROWS, True
    while has_more:
        try:
            has_more = step(size)
        except UsageError:
            if size == 1:
                raise
            size //= 2


def _delete_some(db: SQLite, table: str, rows: str, count: int) -> bool:
    some = f"SELECT rowid FROM {table} WHERE {rows} LIMIT {count}"
    db.transact([f"DELETE FROM {table} WHERE rowid IN ({some})"])
    return bool(db.read(some))


def _give_back_some(db: SQLite, pages: int) -> bool:
    db.transact([f"PRAGMA incremental_vacuum({pages})"])
    return _has_free_pages(db)


def _has_free_pages(db: SQLite) -> bool:
    return db.read("PRAGMA freelist_count") != [(0,)]
