"""Groups results by what they are about."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from block_runtime.plugin import shortened
from exa_blocks.research.merge import Result
from exa_blocks.research.words import CHINESE_STOPS, HAN_RUN, STOP_WORDS, stem, terms

MOST_TOPICS = 5
OTHER = "Other"
_OPENING = 300
_EMPTY_WORDS = """
    use used using new get set make one two first way work like see need want return call called
    given example best guide learn provide support allow base based class function module method
    object value com www page part many time different based run running available following
"""
_EMPTY = frozenset(terms(_EMPTY_WORDS))

Topics = dict[str, list[int]]
"""The numbers of the results, from 1, under each heading."""


def by_side(results: Sequence[Result], sides: Sequence[str]) -> Topics:
    """The pages that are mostly about one side, by their titles if possible, and the rest."""
    together = " and ".join(sides)
    own = {side: own_terms(side, sides) for side in sides}
    topics: Topics = {heading: [] for heading in (together, *sides, OTHER)}
    for number, result in enumerate(results, 1):
        for text in (result.title, result.snippet):
            counts = Counter(terms(text))
            said = {side: sum(counts[term] for term in own[side]) for side in sides}
            if any(said.values()):
                break
        first, second, *_ = sorted(sides, key=lambda side: -said[side])
        mostly = first if said[first] > 2 * said[second] else together
        topics[mostly if said[first] else OTHER].append(number)
    return {heading: numbers for heading, numbers in topics.items() if numbers}


def own_terms(side: str, sides: Sequence[str]) -> frozenset[str]:
    """The terms that tell one side from the others, as 2 does in "Python 2 vs Python 3"."""
    return frozenset(terms(side)).difference(*(terms(other) for other in sides if other != side))


def by_phrase(results: Sequence[Result], asked: frozenset[str]) -> Topics:
    """Each heading is the phrase that the pages not yet placed share most, above all in titles."""
    weights: dict[tuple[str, ...], Counter[int]] = defaultdict(Counter)
    spellings: dict[tuple[str, ...], str] = {}
    for number, result in enumerate(results, 1):
        for weight, text in ((3, result.title), (1, shortened(result.snippet, _OPENING))):
            for key, phrase in _phrases(text):
                if _EMPTY.isdisjoint(key) and not asked.issuperset(key):
                    weights[key][number] += weight
                    spellings.setdefault(key, phrase)
    left = set(range(1, len(results) + 1))

    def strength(key: tuple[str, ...]) -> float:
        counts = [count for number, count in weights[key].items() if number in left]
        rarity = math.log(len(results) / len(weights[key]))
        return sum(map(math.log1p, counts)) * rarity * len(key) ** 0.5 if len(counts) > 1 else 0

    shared = [key for key, pages in weights.items() if len(pages) > 1]
    topics: Topics = {}
    while len(topics) < MOST_TOPICS and shared and strength(best := max(shared, key=strength)):
        topics[spellings[best]] = sorted(left.intersection(weights[best]))
        left.difference_update(weights[best])
    topics = dict(sorted(topics.items(), key=lambda topic: topic[1][0]))
    return topics | ({OTHER: sorted(left)} if left else {})


def _phrases(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Words and pairs of words, and in Chinese two to six characters, each with its terms."""
    for run in HAN_RUN.findall(CHINESE_STOPS.sub(" ", text)):
        phrases = (run[i : i + n] for n in range(2, 7) for i in range(len(run) - n + 1))
        yield from ((tuple(map("".join, pairwise(phrase))), phrase) for phrase in phrases)
    for clause in re.split(r"[^\w ]", HAN_RUN.sub(",", text)):
        kept = [w if len(w) > 2 and w.lower() not in STOP_WORDS else "" for w in clause.split()]
        yield from (((stem(word.lower()),), word) for word in kept if word[:1].isalpha())
        for a, b in pairwise(kept):
            if a and b:
                yield (stem(a.lower()), stem(b.lower())), f"{a} {b}"
