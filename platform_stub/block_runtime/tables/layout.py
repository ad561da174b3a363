"""Lays a run's outputs out as columns and lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from block_runtime.results import outlines_of
from block_runtime.tables.cells import name_key

if TYPE_CHECKING:
    from block_runtime.results import Outcome
    from block_runtime.tables.batch import Batch

Field = tuple[str, ...]
"""An output's name, then the keys that lead to a value within it."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    lines: Iterable[Sequence[Any]]


def run_table(outputs: Mapping[str, Any]) -> Table:
    """A line for each record in a list. A run's only list has a line for each item of any kind."""
    lists = sum(isinstance(value, list) for value in outputs.values())
    lines = list(_lines(outputs, _is_list if lists == 1 else _is_records))
    fields = _fields(lines)
    found = any(value != [] for value in outputs.values())
    return Table(_names(fields), ([*map(line.get, fields)] for line in lines if found))


def items_table(name: str, items: Callable[[], Iterable[Any]]) -> Table:
    """As `run_table` of one list, which `items` gives twice, so that it need not be in memory."""
    fields = _fields(_flat({name: item}, (), {}) for item in items()) or [(name,)]
    lines = (_flat({name: item}, (), {}) for item in items())
    return Table(_names(fields), ([*map(line.get, fields)] for line in lines))


def batch_table(batch: Batch, outcomes: Sequence[Outcome]) -> Table:
    """The file's columns, the outputs, the status and the error, in at least one line a row."""
    shapes = outlines_of(outcomes)
    fields = _fields(line for outcome in shapes for line in _lines(outcome.outputs, _is_records))
    lines = (
        [*cells, *map(line.get, fields), _status(outcome), _error(outcome)]
        for cells, outcome in zip(batch.rows, outcomes, strict=True)
        for line in _lines(outcome.outputs, _is_records)
    )
    return Table(_headings(batch.columns, _names(fields)), lines)


def batch_records(batch: Batch, outcomes: Sequence[Outcome]) -> Iterator[dict[str, Any]]:
    """One object for each row, with its outputs whole."""
    outputs = list(outcomes[0].outputs) if outcomes else []
    names = _headings(_distinct(batch.columns), outputs)
    for cells, outcome in zip(batch.rows, outcomes, strict=True):
        values = [*cells, *map(outcome.outputs.get, outputs), _status(outcome), _error(outcome)]
        yield dict(zip(names, values, strict=True))


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _lines(outputs: Mapping[str, Any], spread: Callable[[Any], bool]) -> Iterator[dict[Field, Any]]:
    """Several lists follow one another: side by side, unrelated items would share a line."""
    long = [name for name, value in outputs.items() if spread(value)]
    if not long:
        yield _flat(outputs, (), {})
    for name in long:
        rest = {key: value for key, value in outputs.items() if key == name or key not in long}
        for item in outputs[name]:
            yield _flat({**rest, name: item}, (), {})


def _flat(record: Mapping[str, Any], within: Field, line: dict[Field, Any]) -> dict[Field, Any]:
    for key, value in record.items():
        if isinstance(value, dict) and value and len(within) < 3:
            _flat(value, (*within, key), line)
        else:
            line[(*within, key)] = None if value in ([], {}) else value
    return line


def _fields(lines: Iterable[Mapping[Field, Any]]) -> list[Field]:
    """The fields of all lines, in the order of the outputs and then of their first appearance."""
    filled: dict[Field, bool] = {}
    for line in lines:
        for field, value in line.items():
            if not filled.get(field):
                filled[field] = value is not None
    parents = {field[:end] for field in filled for end in range(1, len(field))}
    order = list(dict.fromkeys(field[0] for field in filled))
    kept = (field for field in filled if filled[field] or field not in parents)
    return sorted(kept, key=lambda field: order.index(field[0]))


def _names(fields: Sequence[Field]) -> list[str]:
    """Where one output alone has fields, they go by their own names."""
    dotted = [".".join(field) for field in fields]
    short = [".".join(field[1:] or field) for field in fields]
    alone = len({field[0] for field in fields if len(field) > 1}) == 1
    return short if alone and len({*map(name_key, short)}) == len(short) else dotted


def _headings(columns: Sequence[str], outputs: Sequence[str]) -> list[str]:
    """The file's own columns keep their names. A later one whose name is taken gets a prefix."""
    taken = {*map(name_key, columns)}

    def free(name: str, prefix: str) -> str:
        while name_key(name) in taken:
            name = prefix + name
        taken.add(name_key(name))
        return name

    verdict = [free("status", "run_"), free("error", "run_")]
    return [*columns, *(free(name, "result_") for name in outputs), *verdict]


def _distinct(columns: Sequence[str]) -> list[str]:
    return [f"{name} ({i + 1})" if name in columns[:i] else name for i, name in enumerate(columns)]


def _status(outcome: Outcome) -> str:
    return "empty" if outcome.found_nothing else outcome.status


def _error(outcome: Outcome) -> str:
    told = (f"{e.node}: {e.message}" if e.node else e.message for e in outcome.errors)
    return "\n".join(dict.fromkeys(told))
