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
from exa_blocks.research.merge import MergedResult
from exa_blocks.research.words import terms

Terms = frozenset[str]

_DENIAL = re.compile(r"(?ai)\b(not|no|never|cannot|without)\b|n['’]t\b|[不没无未]")
_MIN_PARAPHRASE_OVERLAP = 0.6


@dataclass(frozen=True)
class QuotedPage:
    number: int
    """The result's position, from 1."""
    result: MergedResult
    title: Terms
    url_name: Terms
    """The terms of the last part of its URL's path."""
    rank_weight: float
    """1 for the best result, and less for those below it."""

    def focus(self, topic: Terms) -> float:
        """1 for a page on the topic itself, less for one on a part of it, and 0 for any other."""
        return max(
            len(topic & words) / len(topic) / math.sqrt(1 + len(words - topic))
            for words in (self.title, self.url_name)
        )


@dataclass(frozen=True, eq=False)
class Quotation:
    text: str
    """Exactly as in the result's snippet, or else its title."""
    page: QuotedPage
    terms: Terms
    unlabelled_terms: Terms
    """The terms without those of a label."""
    opening: Terms
    """The first terms of its main clause."""
    defines: Terms
    """The terms of what it defines."""
    judges: Terms
    """The terms near a word that compares or advises."""
    quality: float
    """How well it reads alone, from 0 to 1."""
    centrality: float
    """The mean share of the pages that use its terms too, those of the question apart."""

    def relevance(self, topic: Terms, *, defining: bool = True) -> float:
        """How well it tells of a topic: about 1 for a good sentence, and 3 for a definition."""
        if not topic:
            return self.quality * self.page.rank_weight
        named, focus = len(topic & self.terms) / len(topic), self.page.focus(topic)
        named_first = named if topic & self.opening else 0
        about = (named + named_first + focus) / 2 + self.centrality
        if defining and self.defines and self.defines <= topic:
            about += 1.5 * len(self.defines) / len(topic)
        return about * self.quality * self.page.rank_weight

    def is_title_summary(self, topic: Terms) -> bool:
        """Whether it is the summary that the topic's own page has in its title."""
        summary = self.page.title - topic
        return bool(summary) and summary <= self.terms and self.page.focus(topic) == 1

    def introduces_part(self, topic: Terms) -> bool:
        """Whether it starts with the subject of a page on a part of the topic."""
        subject = (self.defines or self.opening) - topic
        return topic < self.page.url_name and bool(subject) and subject <= self.page.title

    def is_paraphrase(self, other: "Quotation") -> bool:
        """Whether both say much the same, in much the same words."""
        shared = len(self.unlabelled_terms & other.unlabelled_terms)
        total = len(self.unlabelled_terms) + len(other.unlabelled_terms)
        if not shared or 2 * shared < _MIN_PARAPHRASE_OVERLAP * total:
            return False
        return bool(_DENIAL.search(self.text)) == bool(_DENIAL.search(other.text))

    def repeats(self, other: "Quotation") -> bool:
        return self.text in other.text or other.text in self.text or self.is_paraphrase(other)

    @property
    def site(self) -> str:
        return site(self.page.result.url)


def asked_terms(questions: Sequence[str]) -> Terms:
    return frozenset(term for question in questions for term in terms(subject(question)))


def quotations(results: Sequence[MergedResult], asked: Terms) -> list[Quotation]:
    """Every sentence, best first. A page with no snippet gives its title."""
    if not results:
        return []
    top_score = results[0].score or 1
    pages_with_term = Counter(
        term for r in results for term in set(terms(f"{r.title} {r.snippet}"))
    )
    found = []
    for number, result in enumerate(results, 1):
        page = _quoted_page(number, result, top_score)
        texts = sentences.sentences(result.snippet) if result.snippet else [result.title]
        for text in dict.fromkeys(texts):
            if own := frozenset(terms(text)):
                other_uses = sum(pages_with_term[term] - 1 for term in own - asked)
                centrality = other_uses / len(results) / len(own)
                found.append(_quotation(text, own, page, asked, centrality))
    return sorted(found, key=lambda quote: -quote.relevance(asked))


def _quoted_page(number: int, result: MergedResult, top_score: float) -> QuotedPage:
    relative_score = result.score / top_score if result.score else 10 / (9 + number)
    name = urlsplit(result.url).path.rstrip("/").rpartition("/")[2].removesuffix(".html")
    return QuotedPage(
        number=number,
        result=result,
        title=frozenset(terms(result.title)),
        url_name=frozenset(terms(name)),
        rank_weight=relative_score**0.25,
    )


def _quotation(
    text: str, own: Terms, page: QuotedPage, asked: Terms, centrality: float
) -> Quotation:
    body = sentences.without_label(text)
    return Quotation(
        text=text,
        page=page,
        terms=own,
        unlabelled_terms=own if body == text else frozenset(terms(body)),
        opening=sentences.opening_terms(text),
        defines=sentences.defined_terms(text),
        judges=sentences.judged_terms(text),
        quality=sentences.readability(text, asked) * (0.7 if page.result.generated else 1),
        centrality=centrality,
    )
