"""The sheets of an xlsx file, with each cell as it shows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring
from xml.parsers.expat import ParserCreate
from zipfile import ZipFile

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from block_runtime.errors import UsageError
from block_runtime.tables.extent import check_extent, column_index
from block_runtime.tables.sheets import MAX_FILE_BYTES, NumberedLine, Sheet, clean

_PADDING = re.compile("0[0 -]*0")


@contextmanager
def workbook(path: Path) -> Iterator[list[Sheet]]:
    """The visible sheets."""
    with path.open("rb") as file:
        with _refusing_damage():
            archive = ZipFile(file)
            if sum(part.file_size for part in archive.infolist()) > 4 * MAX_FILE_BYTES:
                raise UsageError("it unpacks to more than 2 GB. Split it.")
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        yield [_Worksheet(book, archive, name) for name in visible]


class _Worksheet(Sheet):
    def __init__(self, book: CalamineWorkbook, archive: ZipFile, name: str) -> None:
        self.book, self.archive, self.name = book, archive, name

    def lines(self) -> Iterator[NumberedLine]:
        rows: Iterator[list[Any]] = self._cells.iter_rows(preserve_errors=True)
        first_column = self._first_column
        for number, row in enumerate(rows, 1):
            if row.count("") == len(row):
                continue
            cells = [*map(_cell_value, row)]
            for column, padding in self._padding_formats.get(number, ()):
                if 0 <= column - first_column < len(cells):
                    cells[column - first_column] = _padded(cells[column - first_column], padding)
            yield number, cells

    def merges(self) -> Iterator[tuple[int, int, int]]:
        for (top, column), (bottom, _) in self._cells.merged_cell_ranges:
            if top < bottom and 0 <= column - self._first_column < self._cells.width:
                yield top + 1, bottom + 1, column - self._first_column

    @cached_property
    def _cells(self) -> CalamineSheet:
        with _refusing_damage():
            with self.archive.open(_sheet_path(self.archive, self.name)) as xml:
                check_extent(xml, self.name)
            return self.book.get_sheet_by_name(self.name, load_merged_cells=True)

    @property
    def _first_column(self) -> int:
        return self._cells.start[1] if self._cells.start else 0

    @cached_property
    def _padding_formats(self) -> dict[int, list[tuple[int, str]]]:
        """For each row, the column and format of its cells that are padded with zeros.

        These come from the file's XML, as calamine reads no formats.
        """
        with _refusing_damage():
            styles = _padding_styles(self.archive)
            return _padded_cells(self.archive, self.name, styles) if styles else {}


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # the ZIP and XML readers raise errors of many kinds
        raise UsageError(
            f"it is damaged, has a password or is no workbook ({error}). Save it again as xlsx."
        ) from None


def _cell_value(cell: Any) -> Any:
    if type(cell) is str:
        return clean(cell)
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) <= 2**53 else cell
    if isinstance(cell, date | time):
        return cell.isoformat().removesuffix("T00:00:00")
    if isinstance(cell, CellError):
        return cell.value
    return str(cell) if isinstance(cell, timedelta) else cell


def _padded(value: Any, padding: str) -> Any:
    """A number as it shows under a format such as `00000` or `00000-0000`, for postal codes."""
    if type(value) is not int or not 0 <= value < 10 ** padding.count("0"):
        return value
    return padding.replace("0", "{}").format(*str(value).zfill(padding.count("0")))


def _padding_styles(archive: ZipFile) -> dict[str, str]:
    """The formats that pad with zeros, by the number of each style that has one."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    formats = {
        format.get("numFmtId"): re.sub(r'["\\]', "", format.get("formatCode", ""))
        for format in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        str(number): padding
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if _PADDING.fullmatch(padding := formats.get(style.get("numFmtId"), ""))
    }


def _padded_cells(
    archive: ZipFile, sheet: str, styles: dict[str, str]
) -> dict[int, list[tuple[int, str]]]:
    found: dict[int, list[tuple[int, str]]] = {}
    row = column = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column
        if (tag := tag.rpartition(":")[2]) == "row":
            row, column = int(attributes.get("r", row + 1)), -1
        elif tag == "c":
            column += 1
            if padding := styles.get(attributes.get("s", "0")):
                index = column_index(attributes["r"]) if "r" in attributes else column
                found.setdefault(row, []).append((index, padding))

    parser = ParserCreate()
    parser.StartElementHandler = start
    with archive.open(_sheet_path(archive, sheet)) as cells:
        parser.ParseFile(cells)
    return found


def _sheet_path(archive: ZipFile, name: str) -> str:
    """Where in the archive a sheet is."""
    sheets = fromstring(archive.read(_part(archive, "xl/workbook.xml"))).iterfind(
        "{*}sheets/{*}sheet"
    )
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = fromstring(archive.read(_part(archive, "xl/_rels/workbook.xml.rels")))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return _part(archive, target[1:] if target[0] == "/" else f"xl/{target.removeprefix('xl/')}")


def _part(archive: ZipFile, path: str) -> str:
    """The archive's own spelling of a path, as some programs change its case or its slashes."""
    spellings = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
    return spellings.get(path.lower(), path)
