"""The standard streams, which may be closed, or lead to a reader that has gone."""

from __future__ import annotations

import io
import os
import sys
from typing import Any

_STANDARD_ERROR = 2


class _MessageFile(io.FileIO):
    """Drops what cannot be written, as a lost message must not stop a run or lose its results."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, io.TextIOWrapper(io.FileIO(os.devnull, mode), "utf-8"))
    if sys.stderr is sys.__stderr__ and os.name == "posix":
        file = _MessageFile(_STANDARD_ERROR, "w", closefd=False)
        sys.stderr = io.TextIOWrapper(io.BufferedWriter(file), "utf-8", line_buffering=True)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
