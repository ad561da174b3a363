"""Several lists of hits as one list of pages."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from block_runtime.plugin import canonical_url, shortened
from exa_blocks.sources.model import LONGEST_SNIPPET, Hit


class Result(Hit):
    """A page, with who found it and why it stands where it does."""

    ranks: dict[str, int] = Field(default_factory=dict, description="Its best rank in each source.")
    score: float | None = Field(None, description="From 0 to 1. Null if the intent is `none`.")
    parts: dict[str, float] = Field(default_factory=dict, description="They add up to the score.")


@dataclass(frozen=True)
class Listing:
    """What one source gave for one query, best first."""

    source: str
    hits: Sequence[Hit]
    weight: float = 1

    def ranks(self) -> dict[str, int]:
        """Each page's rank from 1, by canonical URL. A page that comes twice counts once."""
        pages = dict.fromkeys(canonical_url(hit.url) for hit in self.hits)
        return {page: rank for rank, page in enumerate(pages, 1)}


def merge(listings: Sequence[Listing]) -> dict[str, Result]:
    """The pages by canonical URL, in the order of the listings."""
    copies: dict[str, list[Hit]] = {}
    ranks: dict[str, dict[str, int]] = {}
    for listing in listings:
        for hit in listing.hits:
            copies.setdefault(canonical_url(hit.url), []).append(hit)
        for page, rank in listing.ranks().items():
            known = ranks.setdefault(page, {})
            known[listing.source] = min(rank, known.get(listing.source, rank))
    return {page: _combined(hits, ranks[page]) for page, hits in copies.items()}


def _combined(copies: list[Hit], ranks: dict[str, int]) -> Result:
    """The best of every copy. A model's words are used only where no source gave the page's own."""
    own = [hit for hit in copies if not hit.generated]
    believed = own if any(hit.snippet for hit in own) else own + [h for h in copies if h.generated]
    lines = dict.fromkeys(
        line.strip()
        for hit in sorted(believed, key=lambda hit: -len(hit.snippet))
        for line in hit.snippet.splitlines()
    )
    snippet = ""
    for line in lines:
        if line.rstrip(".…") not in snippet and len(snippet) < LONGEST_SNIPPET:
            snippet += f"{line}\n"
    return Result.model_construct(
        title=next(filter(None, (hit.title for hit in believed + copies)), ""),
        url=min((hit.url for hit in own or copies), key=_clutter),
        snippet=shortened(snippet.strip(), LONGEST_SNIPPET),
        published_date=next(filter(None, (hit.published_date for hit in believed)), ""),
        source=", ".join(ranks),
        generated=any(hit.generated for hit in believed),
        ranks=ranks,
        parts={},
    )


def _clutter(url: str) -> tuple[int, bool]:
    """Of the URLs that sources gave, the one with least tracking or AMP is shown."""
    return len(url.partition("://")[2].removeprefix("www.").rstrip("/")), url.startswith("http:")
