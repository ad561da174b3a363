"""Applies the user's filters to what came back, whether Exa was sent them or not."""

import re
from collections.abc import Callable, Iterator

from block_runtime import Context
from exa_blocks.exa.dates import span
from exa_blocks.exa.domains import DomainSet, host_and_path
from exa_blocks.exa.models import ExaResult
from exa_blocks.exa.options import Options


def filtered(results: list[ExaResult], asked: Options, ctx: Context) -> list[ExaResult]:
    """The results that pass, with a notice for each filter that removed some."""
    for name, passes in _tests(asked):
        before, results = len(results), list(filter(passes, results))
        if removed := before - len(results):
            ctx.notice("filtered", f"Removed {_results(removed)} that did not meet {name}.")
    results = results[: asked["numResults"]]
    by_date = "startPublishedDate" in asked or "endPublishedDate" in asked
    if by_date and (undated := sum(not span(result.published_date) for result in results)):
        message = f"Kept {_results(undated)} with no date, which the date filter cannot judge."
        ctx.notice("undated_results", message)
    if "excludeText" in asked and (unread := sum(not result.text for result in results)):
        message = f"Kept {_results(unread)} with no text, which exclude_text cannot judge."
        ctx.notice("unread_results", message)
    return results


def _tests(asked: Options) -> Iterator[tuple[str, Callable[[ExaResult], object]]]:
    if "includeDomains" in asked:
        included = DomainSet(asked["includeDomains"])
        yield "include_domains", lambda result: result.url in included
    if "excludeDomains" in asked:
        excluded = DomainSet(asked["excludeDomains"])
        yield "exclude_domains", lambda result: result.url not in excluded
    if asked.get("excludeSourceDomain"):
        source = DomainSet([host_and_path(asked["url"])[0]])
        yield "exclude_source_domain", lambda result: result.url not in source
    if start := asked.get("startPublishedDate"):
        yield "the start date", lambda r: not (s := span(r.published_date)) or s[1] >= start
    if end := asked.get("endPublishedDate"):
        yield "the end date", lambda r: not (s := span(r.published_date)) or s[0] <= end
    if asked.get("category") == "pdf":
        yield "the category", lambda r: re.search(r"(?i)\.pdf$|/pdf/", host_and_path(r.url)[1])
    if asked.get("category") == "github":
        yield "the category", lambda result: result.url in DomainSet(["github.com"])
    if needed := _patterns(asked.get("includeText", [])):
        yield "include_text", lambda r: all(pattern.search(_words(r)) for pattern in needed)
    if banned := _patterns(asked.get("excludeText", [])):
        yield "exclude_text", lambda r: not any(pattern.search(_words(r)) for pattern in banned)


def _patterns(phrases: list[str]) -> list[re.Pattern[str]]:
    """Each matches whole words in any case and spacing. Chinese has no edges between words."""
    edge = r"(?:(?<![a-z0-9])|(?![a-z0-9]))"
    spaced = (r"\s+".join(map(re.escape, phrase.casefold().split())) for phrase in phrases)
    return [re.compile(edge + phrase + edge) for phrase in spaced if phrase]


def _words(result: ExaResult) -> str:
    return "\n".join([result.title or "", result.text or "", *result.highlights]).casefold()


def _results(count: int) -> str:
    return f"{count} result{'s' * (count != 1)}"
