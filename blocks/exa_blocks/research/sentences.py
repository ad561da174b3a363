"""Splits a snippet into sentences, and tells by their wording which are worth quoting."""

import re
from collections.abc import Iterator
from itertools import pairwise

from exa_blocks.research.words import HAN_RUN, terms

MAX_QUOTE_CHARACTERS = 400
_NEAR_CHARACTERS = 40

_PASSAGE_BREAK = re.compile(r"\n|\s+(?:\[\.\.\.\]|\.\.\.|…|·)\s+")
_SENTENCE_END = re.compile(
    r"(?:(?<=[.!?])|(?<=[.!?][\"”)]))(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\b[A-Z]\.)"
    r"(?<!\b[DM]r\.)(?<!\ba\.k\.a\.)\s+(?=[^\sa-z\d])|(?<=[a-z]{3}[.!?])\s+|(?<=[。！？])|$"
)
_FULL_STOP = re.compile(r"[^.][.!。！][\"”)]?$")
_POINTS_BACK = re.compile(
    r"(?ai)^(?:its?|this|these|they|but|however)\b|\bdo (?:it|so)\b|^[它这但]"
)
# A sentence that starts so needs the text around it.
_NEEDS_CONTEXT = re.compile(
    r"(?ai)(it|its|(\w+ )?(this|these)|that|those|they|he|she|but|and|or|so|also|however"
    r"|other(wise)?|then|see|note|if(?! you)|when(?! you)|once|since|because|here|now|returns?"
    r"|raised?|same|similar|like|for (example|instance|that)|in particular|due to this|such"
    r"|on the other|(set|get|put|wait|add|insert|remove) (an?|the|until))\b|[它这但]"
)
_NOT_PROSE = re.compile(
    r"(?i)[{}|=©]|^[^\w`\"“]|\]\[|<!--|accept cookies|subscribe\b|sign (in|up)\b"
    r"|\b(we['’](ll|ve)|we (saw|will)|let['’]s|(chapter|section|listing|figure) \d"
    r"|changed in version|(this|next|previous) (chapter|section|article|post))"
)
# The marks of a reference manual's small print. They count unless the question asks about them.
_DETAIL = re.compile(
    r"(?a)\b(?:\w+(?=\(\))|[a-z]+_\w+|[a-z]{2,}\.[A-Za-z]{4,}|True|False|None|(?:[A-Z][a-z]+){3,}"
    r"|\w+Error|raised?|returns?|arg(?:ument)?s?|attributes?|callable|signature|base class"
    r"|[Tt]his (?:method|function|class|operation|state))\b|`[^`]+`"
)
# The name of what a passage is about, as in "json.dumps(): This function…".
_LABEL = re.compile(r"^\w+\.[\w.]+(?:\(\))?: ")
_EXPLAINS = re.compile(r"(?ai)\b(is (an?|the)|are|means|refers to|provides|allows|lets)\b|是|用于")
_JUDGES = re.compile(
    r"(?ai)\b(whereas|unlike|(?<!less )(?<!greater )than|(dis)?advantages?|best|better|prefer\w*"
    r"|simple(r|st)|faster|slower|suit(s|ed|able)|ideal|appropriate|overhead|trade-?offs?"
    r"|differ(s|ences?)?|you (\w+ )?(need|should))\b|适合|优[势点]|缺点|相比|区别|更(?!新)"
)
_INSTRUCTS = re.compile(r"(?ai)^(to|use|first|run|call)\b|\b(you can|is used to)\b|使用|首先")
_LEAD_IN = re.compile(
    r"(?a)^(?:Unlike|In|With|For|By|As|While|Compared|\w+ly)\b[^,]{0,60}, "
    r"|^[与和跟][^，]{1,20}相比，"
)
_DEFINITION = re.compile(
    r"(?a)(.{1,80}?)(?: (?:is (?:an?|the|\w+['’]s)|are(?! \w+(?:ed|ly)\b)|stands for|refers to"
    r"|means|provides?|allows?|lets?|implements?)\b|: An? |(?<![不但还就也于])是)"
)
_ASIDE = re.compile(r"\([^()]*\)|<[^<>]*>|（[^（）]*）")
_ABBREVIATED = re.compile(r"\((?:[^()]*, )?([A-Z]{2,})\)")
# "The json module" and "multi-threaded programming" name the thing itself, and not a part of it.
_CATEGORY_WORDS = frozenset(
    terms("module package library framework language programming data type multi")
)


def sentences(snippet: str) -> Iterator[str]:
    """The sentences of a snippet, each cut to `MAX_QUOTE_CHARACTERS`.

    One that points back, with "it" or "this", includes up to two before it, as far as they fit.
    """
    for passage in _PASSAGE_BREAK.split(snippet):
        passage = re.sub(r"^\s*(?:#+|[-*>•])\s+", "", passage)
        ends = [0, *(end.end() for end in _SENTENCE_END.finditer(passage))]
        starts: list[int] = []
        for start, end in pairwise(ends):
            starts = [*starts[-2:], start] if _POINTS_BACK.search(passage[start:end]) else [start]
            first = next((at for at in starts if end - at <= MAX_QUOTE_CHARACTERS), start)
            text = passage[first:end].strip()
            yield (
                text
                if len(text) <= MAX_QUOTE_CHARACTERS
                else text[:MAX_QUOTE_CHARACTERS].rsplit(" ", 1)[0]
            )


def without_label(text: str) -> str:
    return _LABEL.sub("", text)


def readability(text: str, asked: frozenset[str]) -> float:
    """From 0 to 1: how well a sentence stands alone, and whether it explains or only details."""
    body = without_label(text)
    if body != text:
        body = re.sub(r"(?i)^(\w+ )?this \w+ ?", "", body)  # the label says what "this" is
    length = len(text) + 2 * sum(map(len, HAN_RUN.findall(text)))
    names = set(_DETAIL.findall(text if "(): " in text else body))
    details = sum(not asked.issuperset(terms(name)) for name in names)
    score = min(1, length / 70)
    if not _FULL_STOP.search(text):
        score *= 0.5
    if _NEEDS_CONTEXT.match(body):
        score *= 0.4
    if _NOT_PROSE.search(text):
        score *= 0.3
    if not _JUDGES.search(text):
        score *= 0.8 if _EXPLAINS.search(text) else 0.7
    return score / (1 + details)


def judged_terms(text: str) -> frozenset[str]:
    """The terms near a word that compares or advises."""
    spans = (cue.span() for cue in _JUDGES.finditer(text))
    return frozenset(
        terms(" ".join(text[max(0, a - _NEAR_CHARACTERS) : b + _NEAR_CHARACTERS] for a, b in spans))
    )


def instructs(text: str) -> bool:
    return bool(_INSTRUCTS.search(text))


def opening_terms(text: str) -> frozenset[str]:
    """The first terms of the main clause, which are most surely what a sentence is about."""
    return frozenset(terms(_LEAD_IN.sub("", without_label(text)))[:2])


def defined_terms(text: str) -> frozenset[str]:
    """The terms of what a sentence defines, as in "X is a…" or "…in full (X)"."""
    if found := _DEFINITION.match(_ASIDE.sub("", _LEAD_IN.sub("", text))):
        return frozenset(terms(found[1])) - _CATEGORY_WORDS
    return frozenset(terms(" ".join(_ABBREVIATED.findall(text)[:1])))
