"""Printing. Data goes to standard output, and all else to standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from operator import methodcaller
from typing import TYPE_CHECKING, Any, NoReturn

import click

from block_runtime.money import as_text
from block_runtime.text import printable

if TYPE_CHECKING:
    from block_runtime.results import Cost, Failure, Notice, RunResult
    from block_runtime.tables import Batch

TOLD_AT_ONCE = ("estimate_over_budget", "no_workers", "runs_here")
"""Notices that are printed before the first call, and not with the result."""
_LISTED = 10
_CELL = 300
_BATCH_LINES = 50
_PAGE = 1000
_PROSE = ("brief", "report", "markdown")
_COLOURS = {"ok": "green", "failed": "red"}
# JSON lets these stand in a string, but a terminal would act on them.
_ESCAPES = {
    code: f"\\u{code:04x}"
    for code in (*range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
}


def text(message: str, *, end: str = "\n") -> None:
    click.echo(printable(message) + end, nl=False)


def note(message: str, colour: str | None = None) -> None:
    """A line with a command in it is never broken, so that it can be copied."""
    lines = printable(message).split("\n")
    if sys.stderr.isatty():
        lines = [line if "exa-blocks " in line else _wrapped(line) for line in lines]
    click.secho("\n".join(lines), err=True, fg=colour)


def data(value: Any, *, indent: int | None = 2) -> None:
    """Print JSON. Where it meets an object, it takes its `to_dict()`."""
    click.echo(_json(value, indent if sys.stdout.isatty() else None))


def result_as_data(result: RunResult) -> None:
    """Into a pipe, a batch's rows go a few at a time, as they may be many."""
    if not (rows := result.rows) or sys.stdout.isatty():
        data(result)
        return
    click.echo(_json(replace(result, rows=None)).removesuffix("}") + ', "rows": [', nl=False)
    for start in range(0, len(rows), _PAGE):
        click.echo(", " * bool(start) + _json(rows[start : start + _PAGE])[1:-1], nl=False)
    click.echo("]}")


def usd(amount: Decimal) -> str:
    """Every digit, and at least the cents."""
    return f"${amount:.2f}" if amount == round(amount, 2) else f"${as_text(amount)}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def markdown(source: str) -> None:
    """Rendered on a terminal, and as it is in a pipe."""
    if not sys.stdout.isatty():
        text(source.rstrip("\n"))
        return
    from rich.console import Console
    from rich.markdown import Markdown

    document = Markdown(printable(source), hyperlinks=False)
    for token in document.parsed:
        # Every link shows where it leads, but for a bare URL once is enough.
        inline = [part for part in token.children or () if part.markup != "autolink"]
        # A character reference, such as &#x202e;, has become a character only now.
        for part in inline:
            part.content = printable(part.content)
        token.children = inline or None
    Console().print(document)


def table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], *, right: Collection[str] = ()
) -> None:
    """Fitted to a terminal. In a pipe, each row is whole and on one line."""
    lines = [[_cell(value) for value in row] for row in (columns, *rows)]
    if not sys.stdout.isatty():
        widths = [min(60, max(map(len, cells))) for cells in zip(*lines, strict=True)]
        align = [str.rjust if column in right else str.ljust for column in columns]
        for line in lines:
            click.echo(
                "  ".join(f(c, w) for f, c, w in zip(align, line, widths, strict=True)).rstrip()
            )
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, heading in zip(columns, lines[0], strict=True):
        drawn.add_column(
            Text(heading), justify="right" if column in right else "left", overflow="fold"
        )
    for line in lines[1:]:
        drawn.add_row(*(Text(_cut(cell)) for cell in line))
    Console().print(drawn)


def records(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A table or, where a terminal is too narrow for it, one record under another."""
    import shutil

    lines = [[_cell(value) for value in row] for row in rows]
    width = sum(max(map(len, cells)) + 3 for cells in zip(columns, *lines, strict=True))
    if not sys.stdout.isatty() or width <= shutil.get_terminal_size().columns:
        table(columns, lines)
        return
    for index, line in enumerate(lines):
        text("", end="\n" * bool(index))
        fields({name: _cut(cell) for name, cell in zip(columns, line, strict=True) if cell})


def fields(values: Mapping[str, Any]) -> None:
    width = max(map(len, values), default=0)
    for name, value in values.items():
        said = _wrapped(_cell(value), width + 2) if sys.stdout.isatty() else _cell(value)
        click.echo(f"{click.style(_cell(name).ljust(width), bold=True)}  {said}".rstrip())


def outputs(values: Mapping[str, Any]) -> None:
    """Short values as fields, then each text and list under its name. A lone one has no name."""
    long = {name: value for name, value in values.items() if len(values) == 1 or _is_long(value)}
    fields({name: value for name, value in values.items() if name not in long})
    for index, (name, value) in enumerate(long.items()):
        if len(values) > 1:
            gap = "\n" * bool(index or len(long) < len(values))
            click.secho(gap + printable(name), bold=True)
        _value(name, value)


def results(result: RunResult, batch: Batch | None) -> None:
    """A run's outputs or, for a batch, its table."""
    if batch and result.rows:
        from block_runtime.tables.layout import batch_table

        laid_out = batch_table(batch, result.rows)
        lines = iter(laid_out.lines)
        records(laid_out.columns, islice(lines, _BATCH_LINES if sys.stdout.isatty() else None))
        if next(lines, None):
            note(f"For all the rows: exa-blocks runs export {result.run_id} --out FILE", "yellow")
    else:
        outputs(result.outputs)


def notice(told: Notice) -> str:
    return f"Note{f' from {told.node}' if told.node else ''}: {told.message}"


def report(result: RunResult, told: Collection[str] = TOLD_AT_ONCE) -> None:
    """The notices but those whose codes are in `told`, the errors, the status and the bill."""
    notices = [n for n in result.notices if n.code not in told]
    of_nodes = [n for n in notices if n.node]
    _some([notice(n) for n in of_nodes], "yellow")
    _some(_grouped(result.errors), "red")
    for each in notices:
        if not each.node:
            note(notice(each), "yellow")
    summary = f"Run {result.run_id}: {result.status}."
    if result.rows is not None:
        finished = sum(row.status == "ok" for row in result.rows)
        summary += f" {finished:,} of {count(len(result.rows), 'row')} ok."
    note(f"{summary} {bill(result.cost)}", _COLOURS.get(result.status, "yellow"))


def bill(cost: Cost) -> str:
    parts = ", ".join(f"{node} {usd(amount)}" for node, amount in cost.by_node.items())
    line = f"Cost {usd(cost.usd)} ({count(cost.credits, 'credit')}{', estimated' * cost.estimated})"
    line += f": {parts}." if len(cost.by_node) > 1 else "."
    if cost.elsewhere:
        apart = ", ".join(f"{what}: {number:,}" for what, number in cost.elsewhere.items())
        line += f"\nThe provider bills this apart, and it is not in the cost: {apart}."
    return line


def finish(result: RunResult, as_json: bool, printer: Callable[[dict[str, Any]], None]) -> NoReturn:
    """Print a run's result, and exit with its code."""
    if as_json:
        result_as_data(result)
    else:
        printer(result.outputs)
    report(result)
    sys.exit(result.exit_code)


def _json(value: Any, indent: int | None = None) -> str:
    encoded = json.dumps(value, ensure_ascii=False, indent=indent, default=methodcaller("to_dict"))
    return encoded if encoded.isascii() else encoded.translate(_ESCAPES)


def _wrapped(line: str, margin: int = 0) -> str:
    """Broken between words to fit the terminal. A URL stays whole."""
    import shutil
    import textwrap

    room = max(30, shutil.get_terminal_size().columns - margin)
    parts = textwrap.wrap(line, room, break_long_words=False, break_on_hyphens=False)
    return ("\n" + " " * margin).join(parts)


def _is_long(value: Any) -> bool:
    return (
        "\n" in value if isinstance(value, str) else bool(value) and isinstance(value, list | dict)
    )


def _value(name: str, value: Any) -> None:
    if isinstance(value, str):
        markdown(value) if name in _PROSE else text(value.rstrip("\n"))
    elif isinstance(value, dict):
        fields(value)
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        filled = {
            key: None for item in value for key in item if item[key] not in (None, "", [], {})
        }
        records(list(filled), ([item.get(key) for key in filled] for item in value))
    elif isinstance(value, list):
        for item in value:
            text(item if isinstance(item, str) else _cell(item))
    elif value is not None:
        text(_cell(value))


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        value = "" if value is None else json.dumps(value, ensure_ascii=False)
    return printable(" ".join(value.split()))


def _cut(cell: str) -> str:
    return cell[:_CELL] + "…" * (len(cell) > _CELL)


def _grouped(errors: Iterable[Failure]) -> list[str]:
    """A line for each distinct error, with the rows that it struck."""
    rows: dict[tuple[str | None, str, str], list[list[int]]] = {}
    for error in errors:
        rows.setdefault((error.node, error.code, error.message), []).append(error.row)
    lines = []
    for (node, code, message), struck in rows.items():
        where = f" in {node}" * bool(node) + f" at row {struck[0]}" * bool(struck[0])
        more = f" and {len(struck) - 1:,} more" * (len(struck) > 1)
        lines.append(f"Error ({code}){where}{more}: {message}")
    return lines


def _some(lines: Sequence[str], colour: str) -> None:
    for line in lines[:_LISTED]:
        note(line, colour)
    if len(lines) > _LISTED:
        note(f"… and {len(lines) - _LISTED:,} more. --json lists them all.", colour)
