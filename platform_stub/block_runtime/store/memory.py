"""Which monitor's memory a run has: that of its graph's name and file.

A run from format 1 has the empty memory, which all graphs of its name share.
"""

from pathlib import Path

from block_runtime.store.database import Database, Statement
from block_runtime.store.files import path_key

_NO_FILE = "no file"
_KNOWN = "SELECT 1 FROM runs WHERE name = ? AND memory = ? LIMIT 1"
_ALL = "SELECT DISTINCT memory FROM runs WHERE name = ?"
_MOVE = "UPDATE runs SET memory = ? WHERE name = ? AND memory = ?"


def memory_of(graph_file: str | None) -> str:
    return path_key(graph_file) if graph_file else _NO_FILE


def following_a_move(db: Database, name: str, graph_file: str | None) -> Statement:
    """What gives a new file the memory of the one graph of its name whose file is gone."""
    memory = memory_of(graph_file)
    if not graph_file or db.read(_KNOWN, (name, memory)) or _is_gone(graph_file):
        return _MOVE, []
    files = (file for (file,) in db.read(_ALL, (name,)) if file not in ("", _NO_FILE))
    gone = [file for file in files if _is_gone(file)]
    if len(gone) > 1:  # as when a folder of monitors has moved
        gone = [file for file in gone if Path(file).name == Path(memory).name]
    return _MOVE, [(memory, name, gone[0])] if len(gone) == 1 else []


def _is_gone(file: str) -> bool:
    try:
        return not Path(file).exists()
    except OSError:  # in a folder that this user may not read
        return False
