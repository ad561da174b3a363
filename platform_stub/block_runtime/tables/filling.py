"""Turns the cells of a batch into a graph's inputs. A bad cell fails its row alone."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from block_runtime.errors import UsageError
from block_runtime.tables.cells import AmbiguousText, CellSchema, ColumnReader, name_key

MAX_LISTED_FAULTS = 5
_UNREADABLE_SECRET = "its secret value cannot be read as the type of the input. Mend the cell."
_FORMULA_ERRORS = {
    "#N/A",
    "#DIV/0!",
    "#NAME?",
    "#NULL!",
    "#NUM!",
    "#REF!",
    "#VALUE!",
    "#ERROR!",
    "#SPILL!",
    "#CALC!",
    "#FIELD!",
    "#BLOCKED!",
    "#CONNECT!",
    "#BUSY!",
    "#UNKNOWN!",
    "#PYTHON!",
    "#GETTING_DATA",
}


def read_inputs(
    columns: Sequence[str],
    rows: Sequence[Sequence[Any]],
    labels: Sequence[str],
    inputs: Mapping[str, CellSchema],
    required: Collection[str],
    decimal_point: bool,
) -> tuple[list[dict[str, Any] | UsageError], list[str]]:
    """Each row's inputs, or the error that it fails with, and a notice if any row will fail.

    `labels` tell where each row is in the file, such as `line 7`. Each of `required` has a column.
    """
    table = _InputTable(labels)
    for name, schema in inputs.items():
        positions = [i for i, title in enumerate(columns) if name_key(title) == name_key(name)]
        for position in positions:
            reader = ColumnReader(schema, [row[position] for row in rows], decimal_point)
            table.read_column(name, columns[position], reader, secret=bool(schema.get("secret")))
        if name in required:
            table.require(name, columns[positions[-1]], "null" in ColumnReader(schema).types)
    notices = table.summarise_faults()
    return [table.faults.get(index, row) for index, row in enumerate(table.rows)], notices


def hide_secrets(
    columns: Sequence[str], rows: list[Sequence[Any]], inputs: Mapping[str, CellSchema]
) -> list[Sequence[Any]]:
    """`rows` without the values of secret inputs, as results repeat the file's cells."""
    secrets = {name_key(name) for name, schema in inputs.items() if schema.get("secret")}
    hidden = {i for i, title in enumerate(columns) if name_key(title) in secrets}
    if not hidden:
        return rows
    return [
        tuple("(hidden)" if i in hidden and cell != "" else cell for i, cell in enumerate(row))
        for row in rows
    ]


class _InputTable:
    """The inputs of each row as far as they have been read, and the first fault of each row."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        self.rows: list[dict[str, Any]] = [{} for _ in labels]
        self.faults: dict[int, UsageError] = {}

    def read_column(self, name: str, title: str, reader: ColumnReader, *, secret: bool) -> None:
        for index, cell in enumerate(reader.cells):
            try:
                _read_cell(self.rows[index], name, cell, reader)
            except UsageError as error:
                reason = _UNREADABLE_SECRET if secret else error
                message = f"{self.labels[index]}, column {title!r}: {reason}"
                if isinstance(error, AmbiguousText):  # it casts doubt on the whole column
                    raise AmbiguousText(message, error.code) from None
                self.faults.setdefault(index, UsageError(message, "invalid_input"))

    def require(self, name: str, title: str, takes_null: bool) -> None:
        """An empty cell of a required input is null if the input takes that, and else a fault."""
        for index, row in enumerate(self.rows):
            if name in row or index in self.faults:
                continue
            if takes_null:
                row[name] = None
            else:
                message = f"{self.labels[index]}, column {title!r}: it is empty. Fill it in."
                self.faults[index] = UsageError(message, "missing_input")

    def summarise_faults(self) -> list[str]:
        """A notice that lists the first faults, if there are any. Raises if no row is sound."""
        faults = self.faults
        if not faults:
            return []
        listed = "".join(f"\n  {faults[index]}" for index in sorted(faults)[:MAX_LISTED_FAULTS])
        if len(faults) > MAX_LISTED_FAULTS:
            listed += "\n  …"
        if len(faults) < len(self.rows):
            return [f"{len(faults):,} of {len(self.rows):,} rows will fail:{listed}"]
        if all(fault.code == "missing_input" for fault in faults.values()):
            listed += "\nA formula is empty until a spreadsheet program has saved the file."
        raise UsageError(f"no row can run.{listed}")


def _read_cell(row: dict[str, Any], name: str, cell: Any, reader: ColumnReader) -> None:
    """Put a cell's value into `row`, where another column of that name may have put the same."""
    if isinstance(cell, str) and cell in _FORMULA_ERRORS:
        raise UsageError(f"{cell} is a formula's error. Mend or clear the cell.")
    if cell == "":
        return
    value = reader.read(cell)
    if row.setdefault(name, value) != value:
        message = f"another column for '{name}' differs. Rename one of them."
        raise AmbiguousText(message, "ambiguous")
