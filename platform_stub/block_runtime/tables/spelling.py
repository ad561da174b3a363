"""What a written number or date can mean, under each convention that people use."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dateutil.parser import parser

_GROUP_SEPARATORS = " '’"
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}(?P<gap>[{other}{_GROUP_SEPARATORS}])(\d{{2,3}}(?P=gap))*\d{{3}}|(?=.\d))"
        rf"([{mark}]\d*)?(e[+-]?\d{{1,3}})?",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ])|\d{8}$")
_YEAR_FIRST = re.compile(r"(\d{4})\s*[-/.年]\s*(\d\d?)\s*[-/.月]\s*(\d\d?)(?!\d)[.日]?(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)(.*)")
_MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)


def numbers(text: str) -> Mapping[str, Decimal]:
    """What `text` means if the decimal mark is `.`, and if it is `,`. Empty if it is no number."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    return {
        mark: Decimal(text.replace(match["gap"] or " ", "").replace(mark, "."))
        for mark, pattern in _NUMBERS.items()
        if (match := pattern.fullmatch(text))
    }


@lru_cache(maxsize=4096)
def dates(text: str) -> Mapping[str, datetime]:
    """What `text` means if the `day` comes first, and if the `month` does.

    An order under which it is no date is left out. Both hold the same for a date such as
    `2024-01-31`, whose order is not in doubt.
    """
    text = unicodedata.normalize("NFKC", text)
    if match := _YEAR_LAST.fullmatch(text):
        first, mark, second, year, time = match.groups()
        found = {"day": _datetime(year, second, first, time)}
        if mark != "." or not found["day"]:  # those who write points put the day first
            found["month"] = _datetime(year, first, second, time)
        return {order: moment for order, moment in found.items() if moment}
    moment = None
    if _ISO_DATE.match(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
    if not moment and (match := _YEAR_FIRST.fullmatch(text)):
        moment = _datetime(*match.groups())
    elif not moment and _MONTH_NAME.search(text):
        moment = _parsed(text)
    return {"day": moment, "month": moment} if moment else {}


def _datetime(year: str, month: str, day: str, time: str) -> datetime | None:
    try:
        moment = datetime(_year(int(year), len(year) == 4), int(month), int(day))
    except ValueError:
        return None
    return _parsed(f"{moment.date()}{time}") if time else moment


def _year(year: int, century_specified: bool = False) -> int:
    """A year of two digits lies between 1950 and 2049."""
    return year if century_specified or year > 99 else (year + 50) % 100 + 1950


@cache
def _parser() -> parser:
    from dateutil.parser import parser, parserinfo

    class FixedCentury(parserinfo):
        def convertyear(self, year: int, century_specified: bool = False) -> int:
            return _year(year, century_specified)

    return parser(FixedCentury())


def _parsed(text: str) -> datetime | None:
    # dateutil fills in what is missing, which shows when two defaults give two dates.
    try:
        one, other = (
            _parser().parse(text, default=default, tzinfos=_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except (ValueError, OverflowError):
        return None
    return one if one == other else None


def _zone(name: str | None, seconds: int | None) -> tzinfo | None:
    if name and seconds is None:
        raise ValueError(f"{name} is the name of several time zones.")
    return None if seconds is None else timezone(timedelta(seconds=seconds))
