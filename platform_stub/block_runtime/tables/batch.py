"""A file of rows as the inputs of a batch."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from block_runtime.errors import BlockError, UsageError, suggest
from block_runtime.tables import sheets
from block_runtime.tables.cells import AmbiguousText, CellSchema, name_key
from block_runtime.tables.filling import hide_secrets, read_inputs
from block_runtime.tables.header import TableHeader, find_header, is_total, quoted

MAX_ROWS = 1_000_000


@dataclass
class Batch:
    """The rows of a file, as they stand in it and as a graph's inputs."""

    columns: list[str]
    rows: list[Sequence[Any]]
    """One cell for each column. An empty one is ""."""
    inputs: Sequence[Mapping[str, Any] | BlockError] = ()
    """A run's `each`. An error stands for a row with an unreadable cell, which fails alone."""
    notices: list[str] = field(default_factory=list)


def read_batch(
    path: str | Path,
    inputs: Mapping[str, CellSchema],
    given: Collection[str] = (),
    sheet: str | None = None,
) -> Batch:
    """Read a CSV, TSV, xlsx, JSON or JSON Lines file for a graph with these `inputs`.

    An input needs a column unless it has a default or is `given` for all rows.
    """
    if not inputs:
        raise UsageError("The graph has no inputs for the rows to fill. Declare some in `inputs`.")
    required = [name for name in inputs if "default" not in inputs[name] and name not in given]
    try:
        return _BatchReader(inputs, required).read(Path(path), sheet)
    except UsageError as error:
        code = error.code if isinstance(error, AmbiguousText) else "invalid_batch"
        raise UsageError(f"Cannot use {path}: {error}", code) from None
    except UnicodeError:
        reason = "it is not UTF-8 text. Save it as 'CSV UTF-8' or as xlsx."
    except OSError as error:
        reason = f"{error.strerror}."
    raise UsageError(f"Cannot use {path}: {reason}", "invalid_batch")


class _BatchReader:
    def __init__(self, inputs: Mapping[str, CellSchema], required: Sequence[str]) -> None:
        self.inputs = inputs
        self.required = required
        self.input_keys = {name_key(name) for name in inputs}
        self.batch = Batch([], [])
        self.row_numbers: list[int] = []
        """The number by which people find each row in the file."""
        self.unit = "line"
        """What those numbers count: lines, rows or records."""
        self.decimal_point = True

    def read(self, path: Path, sheet: str | None) -> Batch:
        self.read_cells(path, sheet)
        batch = self.batch
        if not batch.rows:
            raise UsageError("it has no rows of data.")
        labels = [f"{self.unit} {number}" for number in self.row_numbers]
        batch.inputs, notices = read_inputs(
            batch.columns, batch.rows, labels, self.inputs, self.required, self.decimal_point
        )
        batch.notices += notices
        batch.rows = hide_secrets(batch.columns, batch.rows, self.inputs)
        return batch

    def read_cells(self, path: Path, sheet: str | None) -> None:
        suffix = path.suffix.lower()
        if not 0 < (size := path.stat().st_size) <= sheets.MAX_FILE_BYTES:
            raise UsageError("it is over 500 MB. Split it." if size else "it is empty.")
        if suffix in (".xlsx", ".xlsm"):
            self.unit = "row"
            self.read_workbook(path, sheet)
        elif sheet:
            raise UsageError("only an xlsx file has sheets. Leave out --sheet.")
        elif suffix in (".json", ".jsonl", ".ndjson"):
            self.unit = "record"
            self.read_records(sheets.json_values(path))
        elif suffix in (".csv", ".tsv", ".tab", ".txt"):
            self.read_table(sheets.delimited(path))
        else:
            raise UsageError("its kind is unknown. Save it as .csv, .tsv, .xlsx, .json or .jsonl.")

    def read_workbook(self, path: Path, sheet: str | None) -> None:
        from block_runtime.tables.workbook import workbook

        with workbook(path) as visible:
            chosen = [s for s in visible if not sheet or name_key(s.name) == name_key(sheet)]
            if not chosen:
                hint = suggest(sheet or "", [s.name for s in visible])
                raise UsageError(f"it has no sheet '{sheet}'.{hint}")
            self.read_table(chosen)

    def add_row(self, number: int, cells: Sequence[Any]) -> None:
        if len(self.row_numbers) == MAX_ROWS:
            raise UsageError(f"it has more than {MAX_ROWS:,} rows. Split it.")
        self.row_numbers.append(number)
        self.batch.rows.append(tuple(cells))

    def set_columns(self, names: Sequence[str]) -> None:
        """Give every row every column, and drop the columns with neither a name nor a value."""
        rows = self.batch.rows
        width = max(len(names), max(map(len, rows), default=0))
        names = _padded(names, width)
        for index, row in enumerate(rows):
            if len(row) < width:
                rows[index] = _padded(row, width)
        kept = [i for i, name in enumerate(names) if name or any(row[i] != "" for row in rows)]
        self.batch.columns = [names[i] or f"column {i + 1}" for i in kept]
        if len(kept) < width:
            for index, row in enumerate(rows):
                rows[index] = tuple(row[i] for i in kept)

    def read_table(self, candidates: Sequence[sheets.Sheet]) -> None:
        header = find_header(candidates, self.input_keys)
        if not header.names:
            raise UsageError("it is empty.")
        self.check_columns(header.names)
        self.decimal_point = header.sheet.separator == ","
        for number, cells in header.sheet.lines():
            has_values = cells.count("") < len(cells)
            if has_values and number > header.line and not header.is_repeated(number, cells):
                self.add_row(number, cells)
        self.check_widths(header)
        for first, last, column in header.sheet.merges():
            if first > header.line:
                self.spread_merged_cell(first, last, column)
        self.set_columns(header.names)
        rows, notices = self.batch.rows, self.batch.notices
        if header.has_text_above:
            notices.append(
                f"The header is {self.unit} {header.line}. What is above it is left out."
            )
        if rows and is_total(rows[-1], rows[:-1]):
            rows.pop()
            notices.append(f"The totals in {self.unit} {self.row_numbers.pop()} are left out.")

    def check_widths(self, header: TableHeader) -> None:
        """Refuse a line of text with more cells than the header: a cell may hold the separator.

        Further cells are harmless if they are empty and every line has as many.
        """
        separator, width, rows = header.sheet.separator, len(header.names), self.batch.rows
        if not separator:
            return
        uneven = len({len(row) for row in rows}) > 1
        for number, row in zip(self.row_numbers, rows, strict=True):
            if len(row) > width and (uneven or any(row[width:])):
                raise UsageError(
                    f"line {number} has {len(row)} cells, but the header has {width}. "
                    f"Put quotes around a cell that holds {separator!r}."
                )

    def spread_merged_cell(self, first: int, last: int, column: int) -> None:
        """Copy a merged cell's value to each row that it spans, numbered `first` to `last`."""
        rows, top = self.batch.rows, bisect_left(self.row_numbers, first)
        for index in range(top + 1, bisect_right(self.row_numbers, last)):
            rows[index] = (*rows[index][:column], rows[top][column], *rows[index][column + 1 :])

    def read_records(self, values: Iterable[Any]) -> None:
        names: dict[str, None] = {}  # in the order in which they first appear
        candidates = self.required or list(self.inputs)  # if only one, it takes a bare value
        for number, record in enumerate((r for value in values for r in self.records_in(value)), 1):
            if not isinstance(record, dict):
                if len(candidates) > 1 or isinstance(record, list):
                    raise UsageError(
                        f'record {number} is not an object like {{"{candidates[0]}": …}}.'
                    )
                record = {candidates[0]: record}
            for name in record:
                names.setdefault(name)
            if record:
                self.add_row(number, [sheets.clean(record.get(name)) for name in names])
        if self.batch.rows:
            self.check_columns(list(names))
        self.set_columns(list(names))

    def records_in(self, value: Any) -> list[Any]:
        """The records in a list, or in an envelope such as `{"count": 2, "rows": […]}`."""
        if isinstance(value, dict) and self.input_keys.isdisjoint(map(name_key, value)):
            lists = [part for part in value.values() if isinstance(part, list)]
            value = lists[0] if len(lists) == 1 else value
        return value if isinstance(value, list) else [value]

    def check_columns(self, names: Sequence[str]) -> None:
        """Refuse a file that lacks a needed column. Give a notice for one that seems misspelt."""
        found = {name_key(name): name for name in names if name}
        absent = [name for name in self.inputs if name_key(name) not in found]
        missing = [name for name in absent if name in self.required]
        if missing or len(absent) == len(self.inputs):
            raise UsageError(
                f"it has no column for {quoted(missing or absent)}. Its columns seem to be "
                f"{quoted(list(found.values()))}. Name each column after its input, "
                "or give one value for all rows (in the shell, -i NAME=VALUE)."
            )
        for name in absent:
            for near in get_close_matches(name_key(name), found.keys() - self.input_keys, 1, 0.75):
                self.batch.notices.append(
                    f"The column {found[near]!r} fills no input. To use it, name it '{name}'."
                )


def _padded(cells: Sequence[Any], width: int) -> tuple[Any, ...]:
    return tuple(cells) + ("",) * (width - len(cells))
