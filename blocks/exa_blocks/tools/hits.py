"""A search result of any provider, as the tools show it."""

from typing import Any
from urllib.parse import quote

from exa_blocks.exa.dates import span
from exa_blocks.exa.models import ExaResult


def read_hit(row: dict[str, Any]) -> ExaResult:
    """Any source's result in the form of Exa's, with its URL escaped and a bad date dropped.

    Those two are shown outside the markers of untrusted text, so they must hold no prose.
    """
    hit = ExaResult.model_validate({"highlights": [row.get("snippet", "")], **row})
    hit.url = quote(hit.url, safe="%/:?#[]@!$&'()*+,;=", errors="replace")
    hit.published_date = hit.published_date if span(hit.published_date) else None
    return hit
