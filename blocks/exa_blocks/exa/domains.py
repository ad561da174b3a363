"""Domain filters: `example.com`, `example.com/docs` and `*.example.com`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator


def host_and_path(url: str) -> tuple[str, str]:
    """The host in lower-case ASCII, or "" if there is none, and the path without a last slash."""
    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"//{url}")
        host = (parts.hostname or "").rstrip(".")
        return host if host.isascii() else host.encode("idna").decode(), parts.path.rstrip("/")
    return "", ""


def loosely(url: str) -> str:
    """One spelling for the forms of a URL. Exa also takes one with no scheme."""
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


def _listed(value: Any) -> Any:
    if isinstance(value, list):
        return ["" if item is None else item for item in value]
    return [value] if isinstance(value, str) else value or []


def _cleaned(entries: list[str]) -> list[str]:
    domains = []
    for entry in filter(None, re.split(r"[\s,;]+", " ".join(entries))):
        host, path = host_and_path(f"*{entry}" if entry.startswith(".") else entry)
        if not re.fullmatch(r"(\*|[\w-]+)(\.[\w-]+)+|localhost", host):
            raise ValueError(f"'{entry[:80]}' is not a domain such as example.com or *.edu")
        domains.append(host + path.removesuffix("/*"))
    if len(domains := list(dict.fromkeys(domains))) > 1200:
        raise ValueError("Exa takes at most 1,200 domains")
    return domains


Texts = Annotated[list[str], BeforeValidator(_listed)]
"""A list that may be given as its one item. A null in it is a blank."""
Domains = Annotated[Texts, AfterValidator(_cleaned)]
"""Domains as people type them: also as whole URLs, or several in one text."""
