"""Finds sentences that give different figures, dates or versions for the same thing."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from exa_blocks.research.words import HAN, STOP_WORDS, stem, terms

ValueKind = Literal["figure", "date", "version"]

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH = rf"\b(?:{_MONTHS})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_YEAR = r"(?:1[5-9]|20)\d\d"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_SCALES = {"thousand": 3, "k": 3, "million": 6, "billion": 9, "trillion": 12, "万": 4, "亿": 8}
_SAME_UNIT = {"percent": "%", "dollar": "$", "usd": "$", "euro": "€", "metr": "meter", "m": "meter"}
_VALUE = re.compile(
    rf"""(?<![a-z0-9_.-])(?:
      (?P<numeric>{_YEAR}(?:-\d\d-\d\d|\ ?年(?:\ ?\d\d?\ ?月(?:\ ?\d\d?\ ?日)?)?))
    | (?P<spelt>(?:{_DAY}\ )?{_MONTH}(?:\ {_DAY})?,?\ {_YEAR})
    | (?P<year>(?:(?<=in\ )|(?<=by\ )|(?<=since\ )|(?<=until\ )|(?<=for\ )){_YEAR}\b)
    | (?P<version>(?:v|version\ |版本\ ?)\d+(?:\.\d+)*|\d+(?:\.\d+){{2,}})
    | (?P<currency>[$€£¥])?(?P<number>\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|\d+(?:\.\d+)?)
      (?:\ ?(?P<scale>{"|".join(_SCALES)})(?![a-z]))?(?=[\ -]?(?P<unit>%|[a-z]+|[{HAN}])?)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_ABOUT_VERSIONS = re.compile(r"(?i)\b(version|release|requires|latest)|版本|发布")
_MIN_SHARED_TERMS_RATIO = 0.6


@dataclass(frozen=True)
class StatedValue:
    """A figure, date or version in a sentence."""

    kind: ValueKind
    unit: str
    parts: tuple[Decimal | int, ...]
    text: str

    def fits(self, other: "StatedValue") -> bool:
        """A vaguer value fits a finer one, as 2024 does May 2024, and 3.12 does 3.12.1."""
        return all(a == b for a, b in zip(self.parts, other.parts, strict=False))


@dataclass(frozen=True)
class Claim:
    """A sentence, split into its values and its other words."""

    values: dict[tuple[ValueKind, str], list[StatedValue]]
    """By their measure, which is their kind and unit."""
    about: frozenset[str]
    """The terms of the other words."""
    names: frozenset[str]
    """The terms of those that start with a capital."""


def disagreement(
    one: str, other: str, asked: frozenset[str]
) -> tuple[StatedValue, StatedValue] | None:
    """The two values on which sentences about the same thing differ.

    Sentences that each name something of their own, or that differ in two values, as two
    releases with their dates do, are about different things.
    """
    a, b = claim(one), claim(other)
    measures = a.values.keys() & b.values.keys()
    if not measures or not _same_subject(a, b, asked):
        return None
    differing = [
        (a.values[measure][0], b.values[measure][0])
        for measure in measures
        if not any(x.fits(y) for x in a.values[measure] for y in b.values[measure])
    ]
    if len(differing) != 1:
        return None
    # "1.8 adds this" and "1.9 adds that" can both be true.
    each_says_more = bool(a.about - b.about) and bool(b.about - a.about)
    about_versions = bool(_ABOUT_VERSIONS.search(one)) and bool(_ABOUT_VERSIONS.search(other))
    if differing[0][0].kind == "version" and each_says_more and not about_versions:
        return None
    return differing[0]


def _same_subject(a: Claim, b: Claim, asked: frozenset[str]) -> bool:
    """Whether they share most of their terms, and do not each name something of their own."""
    shared = len(a.about & b.about)
    if shared < max(2, _MIN_SHARED_TERMS_RATIO * min(len(a.about), len(b.about))):
        return False
    only_a_names = (a.about - b.about) & (a.names | asked)
    only_b_names = (b.about - a.about) & (b.names | asked)
    return not (only_a_names and only_b_names)


@lru_cache(maxsize=4096)
def claim(sentence: str) -> Claim:
    values = defaultdict(list)
    for value in _values(sentence):
        values[value.kind, value.unit].append(value)
    rest = _VALUE.sub(lambda found: " version " if found["version"] else " ", sentence)
    names = " ".join(re.findall(r"\b[A-Z]\w*", rest))
    return Claim(dict(values), frozenset(terms(rest)), frozenset(terms(names)))


def _values(sentence: str) -> Iterator[StatedValue]:
    for found in _VALUE.finditer(sentence):
        text = found[0]
        numbers = tuple(int(digits[:20]) for digits in re.findall(r"\d+", text))
        if found["spelt"]:
            month = _MONTHS.index(re.findall(_MONTHS, text.lower())[0]) // 4 + 1
            yield StatedValue("date", "", (numbers[-1], month, *numbers[:-1]), text)
        elif found["numeric"] or found["year"]:
            yield StatedValue("date", "", numbers, text)
        elif found["version"] or _is_version(found):
            yield StatedValue("version", "", numbers, text)
        else:
            yield _figure(found)


def _figure(found: re.Match[str]) -> StatedValue:
    counted = found["unit"] or ""
    if found["currency"] or counted.lower() in STOP_WORDS:
        counted = ""
    unit = found["currency"] or stem(counted.lower())
    scale = _SCALES.get((found["scale"] or "").lower(), 0)
    amount = Decimal(found["number"].replace(",", "")).scaleb(scale)
    suffix = counted if counted == "%" else f" {counted}".rstrip()
    return StatedValue("figure", _SAME_UNIT.get(unit, unit), (amount,), found[0] + suffix)


def _is_version(found: re.Match[str]) -> bool:
    """Whether a number such as 3.12 follows a name, or stands alone in talk of versions."""
    if "." not in found["number"] or found["currency"] or found["scale"] or found["unit"] == "%":
        return False
    before = found.string[: found.start()].split()[-1:] or [""]
    named = before[0][:1].isupper() and before[0].lower() not in STOP_WORDS
    alone = not found["unit"] or found["unit"].lower() in STOP_WORDS
    return named or (alone and bool(_ABOUT_VERSIONS.search(found.string)))
