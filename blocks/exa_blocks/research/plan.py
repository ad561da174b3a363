"""What to ask of whom, settled before anything is spent."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from block_runtime import Schema, SchemaField
from exa_blocks.exa.domains import Domains, Texts
from exa_blocks.exa.settings import AnyCase, advanced
from exa_blocks.research.expand import english_variant, sides, sub_queries
from exa_blocks.research.intent import PROFILES, Intent, Mode, detect_intent, infer_freshness
from exa_blocks.research.rerank import DEFAULT_MODEL
from exa_blocks.sources.model import MOST_HITS, Freshness

SourceName = Literal["exa", "brave", "tavily", "grok"]
MOST_QUERIES = 20
LONGEST_QUERY = 2000
_MODE_SOURCE = {"fast": "exa", "answer": "tavily"}


def _names(value: object) -> object:
    """Names as people type them: in any case, and several in one text."""
    names = value if isinstance(value, list) else [value or ""]
    return ",".join(map(str, names)).lower().replace(",", " ").split()


class Ranking(Schema):
    """The options that `research.search` and `research.rank` share."""

    intent: Annotated[Literal["auto", "none"] | Intent, AnyCase] = SchemaField(
        "auto",
        description="The kind of question: auto detects it, and none leaves results unscored.",
    )
    domain_boost: Domains = advanced("Sites to rank higher, with their subdomains.", [])
    rerank: bool = advanced("Also score with a local model. It needs the `rerank` extra.", False)
    rerank_model: str = advanced("A folder, or a name on the Hugging Face Hub.", DEFAULT_MODEL)

    def intent_for(self, question: str) -> Intent | None:
        if self.intent == "auto":
            return detect_intent(question)
        return None if self.intent == "none" else self.intent


class _Question(Schema):
    query: str = SchemaField(
        "",
        description="The question.",
        placeholder="asyncio vs threading",
        max_length=LONGEST_QUERY,
    )


class Wishes(Ranking, _Question):
    queries: Texts = advanced("Your own sub-queries, sent as they are.", [])
    mode: Annotated[Mode | None, AnyCase] = SchemaField(
        None, description="fast asks Exa, answer asks Tavily, deep asks all. The intent sets it."
    )
    freshness: Annotated[Freshness | None, AnyCase] = SchemaField(
        None, description="Only pages of the past day (pd), week (pw), month (pm) or year (py)."
    )
    num: int = SchemaField(5, ge=1, le=MOST_HITS, description="Results a source and sub-query.")
    sources: Annotated[list[SourceName], BeforeValidator(_names)] = advanced(
        "Use only these sources.", []
    )
    expand: bool = advanced("Add sub-queries for the intent, synonyms and English.", True)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        self.queries = list(dict.fromkeys(filter(str.strip, self.queries)))
        if not (self.query.strip() or self.queries):
            raise ValueError("give a `query`, or `queries`")
        if len(self.queries) > MOST_QUERIES or any(len(q) > LONGEST_QUERY for q in self.queries):
            raise ValueError(f"give at most {MOST_QUERIES} queries of {LONGEST_QUERY} characters")
        return self


class Plan(BaseModel):
    model_config = ConfigDict(defer_build=True)

    questions: list[str] = Field(description="What the results are matched against.")
    queries: list[str] = Field(description="What is sent to each source.")
    intent: Intent | None
    mode: Mode
    freshness: Freshness | None = Field(description="How recent a page should be to rank high.")
    freshness_filter: Freshness | None = Field(description="How recent it must be.")
    sides: list[str] = Field(description="What a comparison compares.")
    sources: list[str]
    reserves: list[str] = Field(description="Asked only if all of `sources` fail.")


def make_plan(wishes: Wishes, available: Sequence[str], year: int) -> Plan:
    """`available` are the sources that have a key."""
    questions = wishes.queries or [wishes.query]
    question = wishes.query if wishes.query.strip() else questions[0]
    intent = wishes.intent_for(question)
    inferred = infer_freshness(question, intent) if intent else None
    mode = wishes.mode or (PROFILES[intent].mode if intent else "deep")
    expands = intent and wishes.expand and not wishes.queries

    allowed = [name for name in available if not wishes.sources or name in wishes.sources]
    # Sources that were named outrank a mode that was only inferred.
    narrows = _MODE_SOURCE.get(mode) in allowed and (wishes.mode or not wishes.sources)
    sources = [_MODE_SOURCE[mode]] if narrows else allowed
    english = english_variant(question) if intent else ""
    return Plan(
        questions=list(dict.fromkeys(filter(None, [question, *questions, english]))),
        queries=sub_queries(question, intent, year) if intent and expands else questions,
        intent=intent,
        mode=mode,
        freshness=wishes.freshness or inferred,
        freshness_filter=wishes.freshness or (inferred if intent == "news" else None),
        sides=sides(question) if intent == "comparison" else [],
        sources=sources,
        reserves=[name for name in allowed if name not in sources],
    )
