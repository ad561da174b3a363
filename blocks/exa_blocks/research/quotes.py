"""The sentences of the results, each with how much it says about a subject."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from block_runtime.plugin import site
from exa_blocks.research import sentences
from exa_blocks.research.intent import subject
from exa_blocks.research.merge import Result
from exa_blocks.research.words import terms

Terms = frozenset[str]

_DENIAL = re.compile(r"(?ai)\b(not|no|never|cannot|without)\b|n['’]t\b|[不没无未]")
_ALIKE = 0.6


@dataclass(frozen=True)
class Page:
    number: int
    """The result's place, from 1."""
    result: Result
    title: Terms
    name: Terms
    """The last part of its address."""
    standing: float

    def focus(self, topic: Terms) -> float:
        """1 for a page on the topic itself, less for one on a part of it, and 0 for any other."""
        return max(
            len(topic & words) / len(topic) / math.sqrt(1 + len(words - topic))
            for words in (self.title, self.name)
        )


@dataclass(frozen=True, eq=False)
class Quote:
    text: str
    """Exactly as in the result's snippet, or else its title."""
    page: Page
    terms: Terms
    said: Terms
    """The terms without those of a label."""
    opening: Terms
    defines: Terms
    judges: Terms
    quality: float
    """How well it reads alone, from 0 to 1."""
    central: float
    """How many of the other pages use its words."""

    def worth(self, topic: Terms, *, defining: bool = True) -> float:
        """How well it tells of a topic: about 1 for a good sentence, and 3 for a definition."""
        if not topic:
            return self.quality * self.page.standing
        named, focus = len(topic & self.terms) / len(topic), self.page.focus(topic)
        about = (named + bool(topic & self.opening) * named + focus) / 2 + self.central
        if defining and self.defines and self.defines <= topic:
            about += 1.5 * len(self.defines) / len(topic)
        return about * self.quality * self.page.standing

    def sums_up(self, topic: Terms) -> bool:
        """Whether it is the summary that the topic's own page has in its title."""
        summary = self.page.title - topic
        return bool(summary) and summary <= self.terms and self.page.focus(topic) == 1

    def introduces(self, topic: Terms) -> bool:
        """Whether it starts with the subject of a page on a part of the topic."""
        subject = (self.defines or self.opening) - topic
        return topic < self.page.name and bool(subject) and subject <= self.page.title

    def echoes(self, other: "Quote") -> bool:
        """Whether both say much the same, in much the same words."""
        shared = len(self.said & other.said)
        alike = shared and 2 * shared >= _ALIKE * (len(self.said) + len(other.said))
        return bool(alike) and bool(_DENIAL.search(self.text)) == bool(_DENIAL.search(other.text))

    def repeats(self, other: "Quote") -> bool:
        return self.text in other.text or other.text in self.text or self.echoes(other)

    @property
    def site(self) -> str:
        return site(self.page.result.url)


def asked_terms(questions: Sequence[str]) -> Terms:
    return frozenset(term for question in questions for term in terms(subject(question)))


def quotes(results: Sequence[Result], asked: Terms) -> list[Quote]:
    """Every sentence, best first. A page with no snippet gives its title."""
    top = (results[0].score if results else 0) or 1
    spread = Counter(term for r in results for term in set(terms(f"{r.title} {r.snippet}")))
    found = []
    for number, result in enumerate(results, 1):
        standing = (result.score / top if result.score else 10 / (9 + number)) ** 0.25
        name = urlsplit(result.url).path.rstrip("/").rpartition("/")[2].removesuffix(".html")
        page = Page(
            number, result, frozenset(terms(result.title)), frozenset(terms(name)), standing
        )
        texts = sentences.sentences(result.snippet) if result.snippet else [result.title]
        for text in dict.fromkeys(texts):
            if own := frozenset(terms(text)):
                central = sum(spread[term] - 1 for term in own - asked) / len(results) / len(own)
                quality = sentences.readability(text, asked) * (0.7 if result.generated else 1)
                roles = (sentences.opening(text), sentences.defined(text), sentences.judged(text))
                body = sentences.unlabelled(text)
                said = own if body == text else frozenset(terms(body))
                found.append(Quote(text, page, own, said, *roles, quality, central))
    return sorted(found, key=lambda quote: -quote.worth(asked))
