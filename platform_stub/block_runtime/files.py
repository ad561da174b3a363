"""Writes a file so that an older one is replaced only by a complete one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from block_runtime.errors import UsageError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file beside `path`, which replaces it if the `with` block raises nothing."""
    with _draft(path) as (file, draft, target):
        yield file
        file.flush()
        os.fsync(file.fileno())
        file.close()
        draft.replace(target)


def check_writable(path: Path) -> None:
    """Raise now what `replacing` would raise later."""
    with _draft(path) as (_, _, target):
        if target.exists():
            if not target.is_file():
                raise OSError(0, "It is a folder or a device")
            target.open("r+b").close()


@contextmanager
def _draft(path: Path) -> Iterator[tuple[BinaryIO, Path, Path]]:
    """An open draft, its path, and the real path that it is meant to replace."""
    try:
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{os.urandom(6).hex()}.part")
        file = draft.open("xb")
        try:
            with file:
                if target.is_file():
                    shutil.copymode(target, draft)
                yield file, draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        remedy = {
            FileNotFoundError: "Create its folder first.",
            PermissionError: "Close it if another program has it open, or choose another place.",
        }.get(type(error), "Choose another place.")
        raise UsageError(f"Cannot write {path}: {error.strerror}. {remedy}", "unwritable") from None
