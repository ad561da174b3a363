"""The value of `resume --resend`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from block_runtime import UsageError

if TYPE_CHECKING:
    from block_runtime import Journal

ALL_ROWS = "all"
MIN_RUN_ID_DIGITS = 4
"""A shorter number is taken for a row, even if a run's id begins with it."""


def take_run_id(values: tuple[str, ...], journal: Journal) -> tuple[str | None, tuple[str, ...]]:
    """In `resume --resend RUN`, what follows the flag is no row. Gives the run and the rows."""
    if len(values) != 1 or not re.fullmatch("[0-9a-fA-F]+", word := values[0]):
        return None, values
    if not word.isdigit():
        return word, (ALL_ROWS,)
    if len(word) >= MIN_RUN_ID_DIGITS:
        with suppress(UsageError):
            return journal.find(word).run_id, (ALL_ROWS,)
    return None, values


def resend_rows(values: Sequence[str], batch_rows: int | None) -> bool | list[int]:
    """The run option `resend`. A run without a batch has the rows of its outermost stream."""
    from block_runtime.plugin import MAX_ROWS

    if not values or ALL_ROWS in values:
        return bool(values)
    rows: set[int] = set()
    for part in ",".join(values).split(","):
        if not (span := re.fullmatch(r"\[(\d{1,12})\]|(\d{1,12})(?:-(\d{1,12}))?", part.strip())):
            raise UsageError(
                f"'{','.join(values)}' names no rows. Give the first number of each error's row, "
                "as in --resend 3,7-9."
            )
        first = int(span[1] or span[2])
        last, end = int(span[3] or first), batch_rows or MAX_ROWS
        if not first <= last < end:
            raise UsageError(f"The run has no row {part}. Rows count from 0, up to {end - 1}.")
        rows.update(range(first, last + 1))
    return sorted(rows)
