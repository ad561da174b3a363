"""A discussion or a page as data, and the references in its text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, get_args

from pydantic import BaseModel, ConfigDict, Field

from block_runtime.plugin import canonical_url

RefType = Literal[
    "duplicate",
    "related",
    "cross_ref_pr",
    "cross_ref_issue",
    "commit",
    "pr",
    "discussion",
    "issue",
    "url",
]


class _Part(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Ref(_Part):
    type: RefType
    url: str
    context: str = Field("", description="The words around it.")


class Comment(_Part):
    author: str
    date: str
    body: str
    reactions: dict[str, int] = Field(default_factory=dict)


class Event(_Part):
    event: str
    actor: str
    date: str
    detail: str


class Link(_Part):
    url: str
    anchor: str
    context: str


class Thread(_Part):
    """A GitHub issue or pull request, or any other page."""

    url: str
    type: Literal["github_issue", "github_pr", "github_discussion", "web_page"]
    title: str = ""
    body: str = ""
    state: str | None = Field(default=None, description="On GitHub: open, closed or merged.")
    labels: list[str] = Field(default_factory=list)
    comments: list[Comment] = Field(default_factory=list, description="With reviews, oldest first.")
    timeline: list[Event] = Field(default_factory=list)
    refs: list[Ref] = Field(default_factory=list)
    links: list[Link] = Field(default_factory=list)
    metadata: dict[str, Any] = Field(default_factory=dict)


class Place(NamedTuple):
    """Where on GitHub a URL points."""

    repo: str
    kind: str
    number: str

    @property
    def is_thread(self) -> bool:
        return self.kind in ("issues", "pull")


_REPO = r"[A-Za-z0-9][\w-]{0,38}/(?!\.\.?/)[\w.-]{1,100}"
_PLACE = re.compile(
    rf"https://github\.com/({_REPO})/(issues|pull|discussions|commit)/((?<=commit/)[0-9a-f]+|\d+)"
    r"(?:[/?#].*)?",
    re.ASCII,
)
_KINDS: dict[str, RefType] = {
    "issues": "issue",
    "pull": "pr",
    "discussions": "discussion",
    "commit": "commit",
}
_URL_CHARACTER = r"""[^\s<>"`()\[\]{}|，。；、！？（）“”]"""
_MENTION = re.compile(
    rf"(?P<url>https?://(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*\))+)"
    rf"|(?<![\w/&#.-])(?:(?P<repo>{_REPO})?#|GH-)(?P<number>[1-9]\d{{0,6}})\b"
    r"|\b(?P<sha>[0-9a-f]{40})\b",
    re.ASCII,
)
_UNSPOKEN = re.compile(r"(?s)```.*?(?:```|$)|`[^`\n]*`|<!--.*?(?:-->|$)")
_IMAGE = re.compile(r"(?i)\.(png|jpe?g|gif|svg|webp|ico)(\?|$)|/user-attachments/assets/")
_RELATIONS: dict[RefType, re.Pattern[str]] = {
    "duplicate": re.compile(r"(?i)\b(duplicates?|dupe?)( of)?:? *$"),
    "related": re.compile(
        r"(?i)\b(fix(e[sd])?|close[sd]?|resolve[sd]?|see also|relate[sd]( to)?):? *$"
    ),
}


def github_place(url: str) -> Place | None:
    found = _PLACE.fullmatch(canonical_url(url))
    return Place(*found.groups()) if found else None


def link_ref(url: str, context: str) -> Ref:
    place = github_place(url)
    return Ref(type=_KINDS[place.kind] if place else "url", url=url, context=context)


def refs_in(text: str, repo: str | None = None) -> Iterator[Ref]:
    """What a Markdown text refers to. `#12` and a bare commit id need the `repo` that it is in."""
    text = _UNSPOKEN.sub(" ", text)
    for found in _MENTION.finditer(text):
        home = found["repo"] or repo
        if found["url"]:
            url = found["url"].rstrip(".,;:!?'*_~")
        elif home:
            path = f"commit/{found['sha']}" if found["sha"] else f"issues/{found['number']}"
            url = f"https://github.com/{home}/{path}"
        else:
            continue
        before = text[max(0, found.start() - 40) : found.start()]
        ref = link_ref(url, " ".join(f"{before}{text[found.start() : found.end() + 40]}".split()))
        for relation, cue in _RELATIONS.items():
            if ref.type in ("issue", "pr") and cue.search(before):
                ref.type = relation
        yield ref


def distinct(refs: Iterable[Ref], but: str) -> list[Ref]:
    """One reference for each page, of the most telling type, without images and the page itself."""
    order = get_args(RefType)
    best: dict[object, Ref] = {}
    for ref in refs:
        kept = best.setdefault(_identity(ref.url), ref)
        if order.index(ref.type) < order.index(kept.type):
            best[_identity(ref.url)] = ref
    best.pop(_identity(but), None)
    return [ref for ref in best.values() if not _IMAGE.search(ref.url)]


def _identity(url: str) -> object:
    """Issues and pull requests share their numbers, and GitHub redirects from one to the other."""
    place = github_place(url)
    return (place.repo.lower(), place.number) if place else canonical_url(url)
