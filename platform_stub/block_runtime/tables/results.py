"""A run's results as a file."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Protocol, cast

from block_runtime.errors import UsageError
from block_runtime.files import check_writable, replacing
from block_runtime.tables import layout, markdown, writers

if TYPE_CHECKING:
    from block_runtime.tables.batch import Batch

FORMATS = ("csv", "tsv", "xlsx", "json", "jsonl", "md")
_ALIASES = {"ndjson": "jsonl", "markdown": "md"}


class Result(Protocol):
    @property
    def outputs(self) -> Mapping[str, Any]: ...
    @property
    def rows(self) -> Sequence[layout.Outcome] | None: ...


def check_output(path: str | Path, source: str | Path | None = None) -> None:
    """Find out, before anything is spent, whether results can go to `path`."""
    path = Path(path)
    _format(path.suffix)
    check_writable(path)
    if source and path.exists() and Path(source).exists() and path.samefile(source):
        raise UsageError(f"{path} holds the rows to run. Give the results another name.")


def write_results(path: str | Path, result: Result, batch: Batch | None = None) -> list[str]:
    """Write the format that `path` names, and give any notices for the user."""
    with replacing(Path(path)) as file:
        return _write(file, _format(Path(path).suffix), result.outputs, batch, result.rows or ())


def render_results(
    format: str,
    outputs: Mapping[str, Any],
    batch: Batch | None = None,
    outcomes: Sequence[layout.Outcome] = (),
) -> bytes:
    """What `write_results` would put in a file with the extension `format`."""
    file = BytesIO()
    _write(file, _format(format), outputs, batch, outcomes)
    return file.getvalue()


def _format(extension: str) -> str:
    name = extension.lower().removeprefix(".")
    if (name := _ALIASES.get(name, name)) not in FORMATS:
        choices = ", ".join(f".{name}" for name in FORMATS)
        raise UsageError(f"The name of a file for results must end in one of {choices}.")
    return name


def _write(
    file: IO[bytes],
    format: str,
    outputs: Mapping[str, Any],
    batch: Batch | None,
    outcomes: Sequence[layout.Outcome],
) -> list[str]:
    # Half of a surrogate pair, which web text can hold, becomes its JSON escape.
    text = cast(IO[str], codecs.getwriter("utf-8")(file, "backslashreplace"))
    parts: Iterable[str] = ()
    if format == "json":
        parts = (
            _array(layout.batch_records(batch, outcomes)) if batch else [_json(outputs, 2), "\n"]
        )
    elif format == "jsonl":
        items = layout.batch_records(batch, outcomes) if batch else _items(outputs)
        parts = (_json(item) + "\n" for item in items)
    elif format == "md" and not batch:
        parts = markdown.document(outputs)
    else:
        table = layout.batch_table(batch, outcomes) if batch else layout.run_table(outputs)
        if format == "xlsx":
            return writers.write_workbook(file, table)
        if format == "md":
            parts = markdown.table_lines(table)
        else:
            writers.write_delimited(text, table, "," if format == "csv" else "\t")
    for part in parts:
        text.write(part)
    return []


def _items(outputs: Mapping[str, Any]) -> list[Any]:
    match list(outputs.values()):
        case [list() as items]:
            return items
    return [outputs]


def _array(records: Iterable[Any]) -> Iterator[str]:
    yield "["
    for index, record in enumerate(records):
        yield "," * bool(index) + "\n  " + _json(record)
    yield "\n]\n"


def _json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
