"""Tells, without a call, whether an address is that of a sandbox that is served on this machine.

A sandbox holds a lock that is named after its port. The lock is in the temporary folder, so that
runs find it whatever their `EXA_BLOCKS_HOME`.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import gettempdir
from urllib.parse import urlsplit

from block_runtime.credentials import is_loopback
from block_runtime.locks import is_locked, take_lock


@contextmanager
def announce_sandbox(port: int) -> Iterator[None]:
    """Within the `with`, a run whose base URLs lead to this port on loopback is a sandbox run."""
    path = _lock_file(port)
    with ExitStack() as stack:
        with suppress(OSError, sqlite3.Error):  # its runs then count as live, and say so
            if release := take_lock(path):
                stack.callback(path.unlink, missing_ok=True)
                stack.callback(release)
        yield


def is_served_sandbox(url: str) -> bool:
    path = _lock_file_for(url)
    return path is not None and os.access(path, os.F_OK) and is_locked(Path(path))


@lru_cache
def _lock_file_for(url: str) -> str | None:
    try:
        return str(_lock_file(urlsplit(url).port or 80)) if is_loopback(url) else None
    except ValueError:
        return None


def _lock_file(port: int) -> Path:
    return Path(gettempdir(), f"exa-blocks-sandbox-{port}.lock")
