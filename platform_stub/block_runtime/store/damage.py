"""Turns the many ways in which a damaged entry fails to load into one error."""

from collections.abc import Iterator
from contextlib import contextmanager

from block_runtime.errors import BlockError, UsageError


def damaged_entry(run_id: str) -> UsageError:
    return UsageError(
        f"An entry of the run {run_id} in the journal is damaged. If a resume cannot do that "
        f"part again, start a new run, and delete this one with `exa-blocks runs prune {run_id}`.",
        "damaged_entry",
    )


@contextmanager
def reading_entries(run_id: str) -> Iterator[None]:
    try:
        yield
    except BlockError:
        raise
    except Exception as error:
        raise damaged_entry(run_id) from error
