"""Prunes this machine's journal, and gives the room back to the disk even if that is full."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import closing, suppress

from block_runtime.errors import UsageError
from block_runtime.home import home
from block_runtime.runs.journal import Journal
from block_runtime.store.compaction import editing_a_copy
from block_runtime.store.database import SQLite

Choice = Callable[[Journal], Collection[str]]
"""Gives the ids of the runs to delete."""


class _CopiedJournal(Journal):
    """This process has the original to itself, so no run is under way."""

    def __init__(self, copy: SQLite) -> None:
        self.path, self.db = copy.path, copy

    def lock(self, run_id: str) -> Callable[[], None]:
        return lambda: None


def prune_own_journal(choose: Choice) -> tuple[int, int]:
    """How many runs were chosen, and how many of them deleted."""
    path = (home() / "journal.db").absolute()
    chosen: Collection[str] | None = None
    try:
        journal = Journal(path)
        assert isinstance(journal.db, SQLite)
        with closing(journal.db):
            pruned = journal.prune(chosen := choose(journal))
            has_unused_pages = journal.db.read("PRAGMA freelist_count") != [(0,)]
            could_not_shrink = pruned and has_unused_pages and not journal.runs(1, status="running")
    except UsageError as error:
        if error.code != "storage_error" or not path.exists():
            raise
    else:
        if could_not_shrink:
            with suppress(UsageError), editing_a_copy(path):  # later runs use the pages anyway
                pass
        return len(chosen), pruned
    with editing_a_copy(path) as copy:
        journal = _CopiedJournal(copy)
        chosen = choose(journal) if chosen is None else chosen
        journal.prune({run.run_id for run in journal.runs(None)}.intersection(chosen))
    return len(chosen), len(chosen)
