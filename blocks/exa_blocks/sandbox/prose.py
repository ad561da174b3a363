"""Highlights, summaries and answers. The sandbox has no model: it quotes the best passages."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from exa_blocks.sandbox.page import Page, keywords, words

_MAX_PASSAGE_CHARACTERS = 400
_INTRODUCTION_WEIGHT = 1.7  # for the passages above a page's first heading
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|(?<=[。！？])")
_NOT_PROSE = re.compile(r">>>|```|^\s{4}|^\W+$|^\s*\|", re.MULTILINE)
_CAMEL_CASE_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD_ENDING = re.compile(r"(?<=...)(ations?|ing|ed|ies|es|s|e|y)$")


class _PageAnalysis(NamedTuple):
    texts: list[str]
    """The page's passages, in order."""
    headings: list[str]
    """The heading above each passage, or "" if it has none."""
    weights: dict[str, dict[int, float]]
    """For each stem, how much it counts in each passage, by the passage's position."""


def passages(page: Page, query: str = "") -> list[str]:
    """The page's passages that bear on `query`, best first, or else its opening ones."""
    texts = _analyse(page).texts
    return [texts[position] for position, _ in _scores(page, query).most_common(10)] or texts[:10]


def highlights(page: Page, query: str, max_characters: int | None = None) -> list[str]:
    """Up to three passages, within `max_characters` together."""
    room = max_characters or 2 * _MAX_PASSAGE_CHARACTERS
    chosen: list[str] = []
    for passage in passages(page, query)[:3]:
        if len(passage) <= room or not chosen:
            chosen.append(passage[:room])
            room -= len(chosen[-1])
    return chosen


def chunks(page: Page, query: str, *, introduce: bool = False) -> list[str]:
    """Three passages. Each begins with its section's name, as its text may just say "this class".

    A query that has only words of the page's name gets the main passages. With `introduce`, any
    query that has such a word gets two of those first.
    """
    texts, headings, _ = _analyse(page)
    name = _stems(page.title.partition(" — ")[0])
    rest = [word for word in keywords(query) if _stem(word) not in name]
    lead = _main_passages(page)[:2] if introduce and rest != keywords(query) else []
    best = passages(page, query) if _scores(page, " ".join(rest)) else _main_passages(page)
    named = {text: headings[texts.index(text)].lstrip("# ") for text in [*lead, *best[:3]]}
    return [t if n in ("", page.title) else f"{n}: {t}" for t, n in named.items()][:3]


def summary(page: Page, query: str = "") -> str:
    """The sections that bear most on `query`, or else the page's opening."""
    scores = _scores(page, query)
    if not scores or not any(_analyse(page).headings):
        return " ".join(passages(page, query)[:2]) or page.title
    return "\n\n".join(_best_sections(page, scores))


def cited_answer(pages: Sequence[Page], query: str) -> str:
    """The best passage of each page, with that page's number."""
    quotes = (f"{_best_passage(page, query)} [{number}]" for number, page in enumerate(pages, 1))
    return "\n\n".join(quotes) or "No page in the sandbox has any word of this question."


def pieces(text: str) -> list[str]:
    """The text as a stream would deliver it."""
    return [text[start : start + 40] for start in range(0, len(text), 40)]


def _best_passage(page: Page, query: str) -> str:
    opening = (passages(page) or [page.title])[0]
    return next(_best_sections(page, _scores(page, query)), opening)


def _main_passages(page: Page) -> list[str]:
    """The introduction, then the openings of the sections, first those that the title names."""
    texts, headings, _ = _analyse(page)
    sections = sorted(
        filter(None, dict.fromkeys(headings)),
        key=lambda name: (name.endswith("()"), not _stems(name) <= _stems(page.title)),
    )
    introduction = texts[: min(2, headings.count("")) if sections else 3]
    return introduction + [texts[headings.index(name)] for name in sections[:3]]


def _scores(page: Page, query: str) -> Counter[int]:
    """How well each passage, by its position, matches `query`. Rare words count for more."""
    texts, _, weights = _analyse(page)
    scores: Counter[int] = Counter()
    for stem in dict.fromkeys(map(_stem, keywords(query))):
        found = weights.get(stem, {})
        rarity = math.log(2 + len(texts) / (1 + len(found)))
        for position, weight in found.items():
            scores[position] += round(100 * weight * rarity)
    return scores


def _best_sections(page: Page, scores: Counter[int]) -> Iterator[str]:
    """The two best sections, each from its heading to its best passage, so that it reads alone."""
    texts, headings, _ = _analyse(page)
    best: dict[str, int] = {}
    for position, score in scores.most_common(20):
        if len(best) < 2 and score >= 0.7 * max(scores.values()):
            best.setdefault(headings[position], position)
    for heading, position in best.items():
        name, opening = heading.lstrip("# "), headings.index(heading)
        lead = [text for text in texts[opening:position] if text[-1] != ":"]  # not lead-ins to code
        if not name or name == page.title:
            yield texts[position]
        elif len(whole := " ".join([*lead, texts[position]])) <= 1.5 * _MAX_PASSAGE_CHARACTERS:
            yield f"{name}: {whole}"
        else:
            yield f"{name}: " + " … ".join([*lead[:1], texts[position]])


def _stems(text: str) -> set[str]:
    return set(map(_stem, words(text)))


@lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    return re.sub(r"(.)\1$", r"\1", _WORD_ENDING.sub("", word))


@lru_cache(maxsize=512)
def _analyse(page: Page) -> _PageAnalysis:
    found = dict(_split(page.text))
    weights: dict[str, dict[int, float]] = defaultdict(dict)
    for position, (text, heading) in enumerate(found.items()):
        fullness = min(1, 0.5 + len(text) / 200) * (1 if heading else _INTRODUCTION_WEIGHT)
        in_text = _stems(text)
        named = _stems(heading) | (_stems(_CAMEL_CASE_BREAK.sub(" ", heading)) - in_text)
        for weight, stems in ((1, in_text), (0.4, named)):
            for stem in stems:
                weights[stem][position] = weights[stem].get(position, 0) + weight * fullness
    return _PageAnalysis(list(found), list(found.values()), weights)


def _split(text: str) -> Iterator[tuple[str, str]]:
    """Each passage, with the heading above it."""
    heading = ""
    for block in re.split(r"\n\s*\n|^(#+ .*)\n", text, flags=re.MULTILINE):
        if block and block.startswith("#"):
            heading = block
        elif block and block.strip() and not _NOT_PROSE.search(block):
            passage = ""
            for sentence in _SENTENCE_END.split(" ".join(block.split()).removeprefix("- ")):
                if passage and len(passage) + len(sentence) > _MAX_PASSAGE_CHARACTERS:
                    yield passage, heading
                    passage = ""
                passage = f"{passage} {sentence[: 2 * _MAX_PASSAGE_CHARACTERS]}".strip()
            yield passage, heading
