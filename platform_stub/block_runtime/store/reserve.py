"""A file in the home that holds room on the disk, as even a deletion needs some."""

import os
import shutil
from contextlib import suppress

from block_runtime.home import home

RESERVE_BYTES = 2 << 20


def keep_reserve() -> None:
    """Make it if it is missing, unless it would take the last of the disk."""
    path = home() / "reserve"
    with suppress(OSError):
        if path.exists() and path.stat().st_size == RESERVE_BYTES:
            return
        if shutil.disk_usage(path.parent).free < 2 * RESERVE_BYTES:
            return
        with path.open("wb") as file:
            path.chmod(0o600)
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)
            else:
                file.write(os.urandom(RESERVE_BYTES))  # zeros may be stored in no room at all


def give_up_reserve() -> None:
    with suppress(OSError):
        (home() / "reserve").unlink()
