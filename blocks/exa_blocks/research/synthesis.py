"""A brief made of quotations, with no LLM: the answer, then the evidence."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import combinations, islice
from typing import Literal

from pydantic import Field

from exa_blocks.research import topics
from exa_blocks.research.conflicts import ValueKind, claim, disagreement
from exa_blocks.research.merge import MergedResult
from exa_blocks.research.quotes import Quotation, Terms, asked_terms, quotations
from exa_blocks.research.sentences import instructs
from exa_blocks.research.signals import age_in_days
from exa_blocks.research.strategy import Strategy
from exa_blocks.research.words import terms
from exa_blocks.sources.cues import mentions
from exa_blocks.sources.model import SPANS, DeferredModel

MAX_LISTED_RESULTS = 5
MAX_GROUPED_RESULTS = 15
MAX_QUOTED_RESULTS = 25
MAX_CONFLICTS = 5
_MAX_COMPARED_QUOTES = 150
_MAX_SHORTLISTED_QUOTES = 20
_ASKS_FOR_A_VALUE = (
    "how (?:many|much|tall|long|big|old|fast|far)|when (?:is|was|did|will)|what year|version|price"
    "|多少|多高|多久|版本|什么时候"
)
_BEST_HEADING = "Top five"
# A quotation beside a listed page need not read as well as one that stands alone.
_MIN_LIST_QUALITY = 0.2
_MIN_QUALITY = 0.55
_MIN_TOPIC_RELEVANCE = 0.25
_OLD_DAYS = 5 * 365
_CONFIDENCE_LEVELS: tuple[Literal["low", "medium", "high"], ...] = ("low", "medium", "high")


class Statement(DeferredModel):
    quote: str = Field(description="Word for word from the first cited result.")
    citations: list[int] = Field(description="Places in `results`, from 1, that say this.")
    confidence: Literal["low", "medium", "high"]
    reason: str
    about: str = Field("", description="In a comparison, the side that it describes.")


class Section(DeferredModel):
    heading: str
    pages: list[int] = Field(description="Places in `results`, from 1.")
    statements: list[Statement]


class SourceConflict(DeferredModel):
    kind: ValueKind
    values: list[str]
    statements: list[Statement]


class Brief(DeferredModel):
    layout: Literal["list", "topics", "overview"]
    prose: str | None = Field(
        default=None, description="An LLM's answer, if it was asked for and kept."
    )
    answer: list[Statement]
    conflicts: list[SourceConflict]
    overview: list[Section] = Field(description="The topics of more than 15 results.")
    sections: list[Section]


def synthesise(results: Sequence[MergedResult], strategy: Strategy, now: datetime) -> Brief:
    return _BriefWriter(results, strategy, now).brief()


class _BriefWriter:
    """Chooses the quotations of a brief, and never the same one twice."""

    def __init__(self, results: Sequence[MergedResult], strategy: Strategy, now: datetime) -> None:
        self.results, self.strategy, self.now = results, strategy, now
        self.asked = asked_terms(strategy.questions)
        self.quotes = quotations(results[:MAX_QUOTED_RESULTS], self.asked)
        self.used: list[Quotation] = []
        valued = [quote for quote in self.quotes[:_MAX_COMPARED_QUOTES] if claim(quote.text).values]
        self.disputes = {
            (one, other): values
            for one, other in combinations(valued, 2)
            if one.page.number != other.page.number
            and (values := disagreement(one.text, other.text, self.asked))
        }

    def brief(self) -> Brief:
        count = len(self.results)
        answer, conflicts = self._comparison() or self._answer(), self._conflicts()
        brief = Brief(layout="list", answer=answer, conflicts=conflicts, overview=[], sections=[])
        best = list(range(1, min(count, MAX_LISTED_RESULTS) + 1))
        if count <= MAX_LISTED_RESULTS:
            brief.sections = [self._section("Results", best)] if best else []
            return brief
        sides = self.strategy.sides
        grouped = topics.by_side(self.results, sides) if sides else {}
        if len(grouped) < 2:
            grouped = topics.by_phrase(
                self.results, self.asked.union(*map(terms, self.strategy.queries))
            )
        if count <= MAX_GROUPED_RESULTS:
            brief.layout = "topics"
            brief.sections = [self._section(*topic) for topic in grouped.items()]
        else:
            brief.layout = "overview"
            brief.sections = [self._section(_BEST_HEADING, best)]
            brief.overview = [
                Section(heading=h, pages=p, statements=[]) for h, p in grouped.items()
            ]
        return brief

    def _answer(self) -> list[Statement]:
        """The three best quotations. Agreement among sites lifts one."""
        wants_value = mentions(_ASKS_FOR_A_VALUE, self.strategy.questions[0])
        defining = not wants_value and self.strategy.intent not in ("status", "news", "tutorial")
        # A Chinese question and its English variant are each a way to name the topic.
        names = [asked_terms([question]) for question in self.strategy.questions]

        def merit(quote: Quotation) -> float:
            relevance = max(quote.relevance(name, defining=defining) for name in names)
            gives_value = wants_value and bool(claim(quote.text).values)
            gives_instruction = self.strategy.intent == "tutorial" and instructs(quote.text)
            return 2 * relevance if gives_value or gives_instruction else relevance

        def with_agreement(quote: Quotation) -> float:
            return merit(quote) * (1 + min(2, len(_other_sites(quote, self._agreeing(quote)))) / 4)

        shortlist = _best(self.quotes[:_MAX_COMPARED_QUOTES], merit)[:_MAX_SHORTLISTED_QUOTES]
        return self._take(_best(shortlist, with_agreement), 3)

    def _comparison(self) -> list[Statement]:
        """The answer to a comparison: how the sides differ, then what each is and what it suits."""
        side_terms = {
            side: topics.own_terms(side, self.strategy.sides) for side in self.strategy.sides
        }
        if not side_terms:
            return []
        all_terms = frozenset().union(*side_terms.values())
        answer = self._contrasts(side_terms, all_terms)
        quotes = {
            side: self._side_quotes(words, all_terms - words) for side, words in side_terms.items()
        }

        def is_only_mentioned(side: str) -> bool:
            return not any((q.defines | q.judges) & side_terms[side] for q in quotes[side])

        for side in sorted(side_terms, key=is_only_mentioned):
            answer += self._take(quotes[side], 3, side)
        return answer

    def _contrasts(self, side_terms: dict[str, Terms], all_terms: Terms) -> list[Statement]:
        """Sentences that judge all the sides together, or else ones that name them all."""
        candidates = [
            quote
            for quote in _readable(self.quotes)
            if quote.judges and all(quote.terms & words for words in side_terms.values())
        ]
        count = 2
        if not candidates:
            # A sentence that names every side still relates them, even a short one.
            readable = _readable(self.quotes, 0.8 * _MIN_QUALITY)
            candidates, count = [quote for quote in readable if all_terms <= quote.terms], 3
        ranked = _best(candidates, lambda quote: quote.relevance(all_terms))
        return self._take(ranked, count, " and ".join(side_terms))

    def _side_quotes(self, words: Terms, rivals: Terms) -> list[Quotation]:
        """What a side is, then the verdicts on it. Its main parts can stand for a definition.

        `words` are the side's own terms, and `rivals` those of the other sides.
        """
        on_side = [quote for quote in self._unused(self.quotes) if _is_about(quote, words, rivals)]
        on_side.sort(key=lambda quote: -quote.relevance(words))
        passable = _readable(on_side, _MIN_QUALITY / 2)
        definitions = [quote for quote in passable if quote.defines and quote.defines <= words]
        verdicts = [quote for quote in _readable(on_side) if quote.judges & words]
        if definitions or len(verdicts) > 1:
            return definitions[:1] + verdicts
        return _without_definition(on_side, verdicts, words)

    def _section(self, heading: str, pages: list[int]) -> Section:
        """A section with a further quotation from each of the pages that has one."""
        candidates = [
            quote
            for quote in _readable(self.quotes, _MIN_LIST_QUALITY)
            if quote.page.number in pages and quote.text.rstrip(".") not in quote.page.result.title
        ]
        if len(self.results) > MAX_LISTED_RESULTS and heading != _BEST_HEADING:
            candidates = self._on_topic(candidates, heading, pages)
        statements = []
        for page in pages:
            statements += self._take(quote for quote in candidates if quote.page.number == page)
        return Section(heading=heading, pages=pages, statements=statements)

    def _on_topic(
        self, candidates: list[Quotation], heading: str, pages: list[int]
    ) -> list[Quotation]:
        """The candidates that read well and say something about a section's topic."""
        topic = frozenset(terms(heading)) if heading in self.strategy.sides else self.asked
        relevant = [q for q in _readable(candidates) if q.relevance(topic) >= _MIN_TOPIC_RELEVANCE]
        unused = list(self._unused(relevant))
        if unused or heading == topics.OTHER:
            return unused
        # Where nothing reads well, the first pages still show what the topic holds.
        return [quote for quote in candidates if quote.page.number in pages[:3]]

    def _conflicts(self) -> list[SourceConflict]:
        """Each disputed thing once, with a statement for each of its values."""
        conflicts: list[SourceConflict] = []
        reported: set[Quotation] = set()
        for lead in dict.fromkeys(one for one, _ in self.disputes):
            rivals = {b: pair for (a, b), pair in self.disputes.items() if a is lead}
            known = lead in reported or reported.issuperset(rivals)
            reported |= {lead, *rivals}
            if known:
                continue
            shown = {lead: next(iter(rivals.values()))[0]}
            for rival, (_, value) in rivals.items():
                if value.kind == shown[lead].kind and not any(map(value.fits, shown.values())):
                    shown[rival] = value
            values = [value.text for value in shown.values()]
            statements = [self._statement(quote) for quote in shown]
            conflicts.append(
                SourceConflict(kind=shown[lead].kind, values=values, statements=statements)
            )
        return conflicts[:MAX_CONFLICTS]

    def _unused(self, among: Iterable[Quotation]) -> Iterator[Quotation]:
        return (quote for quote in among if not any(map(quote.repeats, self.used)))

    def _take(
        self, ranked: Iterable[Quotation], count: int = 1, about: str = ""
    ) -> list[Statement]:
        """Statements of the first `count` quotations that repeat none used before."""
        taken = []
        for quote in islice(self._unused(ranked), count):
            # What follows with "but" or "it" often qualifies a sentence, so it stays with it.
            # So does the label that says what it is about.
            longer = (q for q in self.quotes if q.page is quote.page and quote.text in q.text)
            quote = max(
                (q for q in longer if q.quality >= quote.quality), key=lambda q: len(q.text)
            )
            self.used.append(quote)
            taken.append(self._statement(quote, about))
        return taken

    def _agreeing(self, quote: Quotation) -> list[Quotation]:
        """The sentences of other pages that say the same, with the same figures."""
        mine = claim(quote.text).values
        return [
            other
            for other in self.quotes[: 4 * _MAX_COMPARED_QUOTES]
            if other.page.number != quote.page.number
            and quote.is_paraphrase(other)
            and all(
                any(value.fits(theirs) for theirs in claim(other.text).values.get(measure, ()))
                for measure, values in mine.items()
                for value in values
            )
        ]

    def _statement(self, quote: Quotation, about: str = "") -> Statement:
        agreeing = self._agreeing(quote)
        others, source_count = len(_other_sites(quote, agreeing)), len(quote.page.result.ranks)
        if others:
            level, support = 2, f"{others + 1} sites agree"
        elif source_count > 1:
            level, support = 1, "one site, found by several sources"
        else:
            level, support = 0, "one site"
        doubts = self._doubts(quote, agreeing)
        return Statement(
            quote=quote.text,
            citations=[quote.page.number, *sorted({other.page.number for other in agreeing})[:3]],
            confidence=_CONFIDENCE_LEVELS[max(0, level - len(doubts))],
            reason=", ".join([support, *doubts]),
            about=about,
        )

    def _doubts(self, quote: Quotation, agreeing: list[Quotation]) -> list[str]:
        """The reasons to trust a quotation less. Each lowers its confidence by one level."""
        doubts = []
        ages = [age_in_days(each.page.result, self.now) for each in (quote, *agreeing)]
        newest = min((age for age in ages if age is not None), default=None)
        freshness = self.strategy.freshness
        old_days = 3 * SPANS[freshness].days if freshness else _OLD_DAYS
        if newest is None:
            if freshness in ("pd", "pw", "pm"):
                doubts.append("undated")
        elif newest > old_days:
            doubts.append(_age_text(newest))
        if any(quote in pair for pair in self.disputes):
            doubts.append("disputed")
        if quote.page.result.generated:
            author = "Grok" if "grok" in quote.page.result.ranks else "a model"
            doubts.append(f"in {author}'s words")
        return doubts


def _readable(quotes: Iterable[Quotation], min_quality: float = _MIN_QUALITY) -> list[Quotation]:
    return [quote for quote in quotes if quote.quality >= min_quality]


def _is_about(quote: Quotation, words: Terms, rivals: Terms) -> bool:
    """Whether a quotation is about one side. If it names a rival too, the side must come first."""
    named = quote.opening if words & quote.opening else quote.terms | quote.page.title
    return bool(words & named) and not rivals & named


def _without_definition(
    on_side: list[Quotation], verdicts: list[Quotation], words: Terms
) -> list[Quotation]:
    """What to say of a side that nothing defines: its main parts, or else its page's summary."""
    parts = [q for q in _readable(on_side, _MIN_QUALITY / 2) if q.introduces_part(words)]
    parts.sort(key=lambda quote: -quote.centrality * quote.quality)
    if len(parts) > 1:
        return verdicts + parts
    readable = _readable(on_side)
    summaries = [quote for quote in on_side if quote.is_title_summary(words)]
    leading = [quote for quote in readable if quote.opening & words]
    chosen = (summaries or leading)[:1] + verdicts + parts
    return chosen or (readable or on_side)[:1]


def _other_sites(quote: Quotation, agreeing: Iterable[Quotation]) -> set[str]:
    """The sites besides the quotation's own that agree with it, in words that no model wrote."""
    own_words = (other for other in agreeing if not other.page.result.generated)
    return {other.site for other in own_words} - {quote.site}


def _best(candidates: Iterable[Quotation], merit: Callable[[Quotation], float]) -> list[Quotation]:
    """The candidates that have at least half the merit of the best, best first."""
    merits = {quote: merit(quote) for quote in candidates}
    bar = max(merits.values(), default=0) / 2
    return sorted((q for q in merits if merits[q] >= bar), key=lambda quote: -merits[quote])


def _age_text(days: int) -> str:
    if days > 730:
        return f"{days // 365} years old"
    if days > 60:
        return f"{days // 30} months old"
    return f"{days} days old"
