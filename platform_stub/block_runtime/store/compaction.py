"""Makes a SQLite journal smaller where its disk has no room for SQLite's own way.

Even a deletion needs room, in the write-ahead log. So the journal is copied to the folder for
temporary files or else into memory, changed there, and written back over itself.
"""

from __future__ import annotations

import os
import shutil
import sqlite3
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from block_runtime.errors import UsageError
from block_runtime.store.database import SQLite, storage_error
from block_runtime.store.schema import VERSION
from block_runtime.store.upgrade import upgrade_to_format_2

MAX_WAIT_SECONDS = 2


class _Copy(SQLite):
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self._db, self._lock = path, connection, threading.Lock()


@contextmanager
def editing_a_copy(path: Path) -> Iterator[SQLite]:
    """A copy of the journal that then takes its place. No other process may have it open."""
    try:
        with closing(_locked(path)) as original, _scratch_file(path) as scratch:
            with closing(_copied(original, scratch)) as copy:
                yield _Copy(path, copy)
                copy.execute("VACUUM")
                content = scratch.open("rb") if scratch else BytesIO(copy.serialize())
            with content:
                _write_back(content, path)
    except (OSError, sqlite3.Error, MemoryError) as error:
        raise storage_error("prune", path, error) from None


def _locked(path: Path) -> sqlite3.Connection:
    """In exclusive mode SQLite needs no file for shared memory, and so no room."""
    db = sqlite3.connect(path, timeout=MAX_WAIT_SECONDS, isolation_level=None)
    try:
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        db.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise UsageError(
            f"The disk is full, so pruning needs the journal {path} to itself. Stop the runs and "
            "the builder that have it open, and prune again.",
            "storage_error",
        ) from None
    return db


@contextmanager
def _scratch_file(journal: Path) -> Iterator[Path | None]:
    """None if there is no room for one. It outlasts a kill, as it may then be the only copy."""
    needed = 3 * _bytes_taken(journal)  # VACUUM makes a copy of the copy
    scratch = None
    with suppress(OSError):
        if min(shutil.disk_usage(tempfile.gettempdir()).free, _max_file_bytes()) > needed:
            descriptor, name = tempfile.mkstemp(".db", "exa-blocks-journal-")
            os.close(descriptor)
            scratch = Path(name)
    try:
        yield scratch
    finally:
        if scratch:
            scratch.unlink()


def _copied(original: sqlite3.Connection, scratch: Path | None) -> sqlite3.Connection:
    [(version,)] = original.execute("PRAGMA user_version")
    if version not in (1, VERSION):
        raise UsageError("This exa-blocks cannot read the journal's format. Upgrade it.")
    copy = sqlite3.connect(scratch or ":memory:", isolation_level=None)
    original.backup(copy)
    copy.execute("PRAGMA journal_mode = MEMORY")
    if not scratch:
        copy.execute("PRAGMA temp_store = MEMORY")
    if version == 1:
        upgrade_to_format_2(lambda sql, params: copy.execute(sql, params).fetchall(), _none_alive)
        copy.execute(f"PRAGMA user_version = {VERSION}")
    return copy


def _none_alive(run_id: str) -> bool:
    return False


def _write_back(content: BinaryIO, path: Path) -> None:
    size = content.seek(0, os.SEEK_END)
    room = _bytes_taken(path) + shutil.disk_usage(path.parent).free
    if size > min(room, _max_file_bytes()):
        raise UsageError("What is left would not fit on the disk. Prune more.", "storage_error")
    with path.open("r+b") as file, _log_of(path).open("ab") as log, _uninterrupted():
        header = file.read(100)
        file.seek(0)
        file.write(header)  # a disk that copies on writing refuses this, while nothing is lost
        file.flush()
        os.fsync(file.fileno())
        log.truncate(0)
        content.seek(0)
        file.seek(0)
        shutil.copyfileobj(content, file)
        file.truncate()
        file.seek(18)
        file.write(b"\2\2")  # the header's mark of WAL mode, which the copy was not in
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C and its like wait until the block has ended."""
    if sys.platform == "win32":
        yield
        return
    import signal

    held = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, held)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def _bytes_taken(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, _log_of(path)) if file.exists())


def _max_file_bytes() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit
