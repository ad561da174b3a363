"""The files that runs read and wrote, so that none is written over by mistake."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from block_runtime.store.database import Database, Statement

FileRole = Literal["batch", "graph", "recording"]

_ADD_INPUT = """INSERT INTO input_files VALUES (?, ?, ?, ?)
    ON CONFLICT (run, path) DO UPDATE SET identity = excluded.identity"""
_READER = """SELECT run, role FROM input_files WHERE path = ?
    UNION ALL SELECT run, role FROM input_files WHERE identity = ? LIMIT 1"""
_SET_OUTPUT = """INSERT INTO output_files VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (path) DO UPDATE
    SET run = excluded.run, name = excluded.name, sandbox = excluded.sandbox,
    stamp = excluded.stamp, ok_rows = excluded.ok_rows"""
_WRITER = "SELECT run, name, sandbox, stamp, ok_rows FROM output_files WHERE path = ?"


class FileReader(NamedTuple):
    run_id: str
    role: FileRole


class FileWriter(NamedTuple):
    """The run that last wrote its results to a path."""

    run_id: str
    name: str
    sandboxed: bool
    ok_rows: int
    untouched: bool = True
    """Whether the file is still as the run left it."""


def noting_inputs(run_id: str, files: Mapping[str, FileRole]) -> Statement:
    return _ADD_INPUT, [(run_id, path_key(p), role, _identity(p)) for p, role in files.items()]


def reader_of(db: Database, path: Path) -> FileReader | None:
    """A run that read the file, under this name or another."""
    found = db.read(_READER, (path_key(path), _identity(path)))
    return FileReader(*found[0]) if found else None


def writer_of(db: Database, path: Path) -> FileWriter | None:
    if not (found := db.read(_WRITER, (path_key(path),))):
        return None
    [(run_id, name, sandboxed, stamp, ok_rows)] = found
    return FileWriter(run_id, name, bool(sandboxed), ok_rows, stamp == _stamp(path))


def note_output(db: Database, path: Path, writer: FileWriter) -> None:
    name = writer.name.encode(errors="replace").decode()
    row = path_key(path), writer.run_id, name, int(writer.sandboxed), _stamp(path), writer.ok_rows
    db.write((_SET_OUTPUT, [row]))


def outputs_of(db: Database, run_id: str) -> list[Path]:
    return [Path(p) for (p,) in db.read("SELECT path FROM output_files WHERE run = ?", (run_id,))]


def path_key(path: str | Path) -> str:
    """One spelling for all that lead to a file, in text that a database takes."""
    return os.path.realpath(path).encode(errors="backslashreplace").decode()


def _stamp(path: str | Path) -> str:
    """Changes when anyone writes the file."""
    try:
        facts = Path(path).stat()
    except OSError:
        return "absent"
    return f"{facts.st_mtime_ns} {facts.st_size}"


def _identity(path: str | Path) -> str:
    """The same for a file's hard links, and after a move. An inode alone is given out again."""
    try:
        return f"{Path(path).stat().st_ino} {_stamp(path)}"
    except OSError:
        return f"absent {path_key(path)}"
