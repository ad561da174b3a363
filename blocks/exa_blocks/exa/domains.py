"""Domain filters: `example.com`, `example.com/docs` and `*.example.com`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator

_MAX_DOMAINS = 1200


def host_and_path(url: str) -> tuple[str, str]:
    """The host in lower-case ASCII, or "" if there is none, and the path without a last slash."""
    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"//{url}")
        host = (parts.hostname or "").rstrip(".")
        return host if host.isascii() else host.encode("idna").decode(), parts.path.rstrip("/")
    return "", ""


def comparable_url(url: str) -> str:
    """A URL in its canonical form. Like Exa, it also takes one that has no scheme."""
    from block_runtime.plugin import canonical_url

    return canonical_url(url if "://" in url else f"https://{url}")


class DomainSet:
    """Tells whether a URL lies under one of some domains. A domain covers its subdomains."""

    def __init__(self, domains: Iterable[str]) -> None:
        self._paths: dict[str, list[str]] = {}
        for domain in domains:
            host, _, path = domain.lower().partition("/")
            self._paths.setdefault(host.removeprefix("www."), []).append(f"/{path}".rstrip("/"))

    def __contains__(self, url: str) -> bool:
        host, path = host_and_path(url.lower())
        labels = host.split(".")
        parents = [".".join(labels[start:]) for start in range(1, len(labels))]
        return any(
            f"{path}/".startswith(f"{prefix}/")
            for name in (host, *parents, *(f"*.{parent}" for parent in parents))
            for prefix in self._paths.get(name, ())
        )


def _as_list(value: Any) -> Any:
    if isinstance(value, list):
        return ["" if item is None else item for item in value]
    return [value] if isinstance(value, str) else value or []


def _parse_domains(entries: list[str]) -> list[str]:
    domains = []
    for entry in filter(None, re.split(r"[\s,;]+", " ".join(entries))):
        host, path = host_and_path(f"*{entry}" if entry.startswith(".") else entry)
        if not re.fullmatch(r"(\*|[\w-]+)(\.[\w-]+)+|localhost", host):
            raise ValueError(f"'{entry[:80]}' is not a domain such as example.com or *.edu")
        domains.append(host + path.removesuffix("/*"))
    if len(domains := list(dict.fromkeys(domains))) > _MAX_DOMAINS:
        raise ValueError(f"Exa takes at most {_MAX_DOMAINS:,} domains")
    return domains


Texts = Annotated[list[str], BeforeValidator(_as_list)]
"""A list of texts. A single text counts as a list of one, and a null item as an empty text."""
Domains = Annotated[Texts, AfterValidator(_parse_domains)]
"""Domains as people type them: also as whole URLs, or several in one text."""
