"""Whom a run may call, and where each call goes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from urllib.parse import quote

from block_runtime.calls.limiter import Limiter
from block_runtime.credentials import Credentials
from block_runtime.errors import ProviderError, UsageError
from block_runtime.provider import Call, Provider

Limiters = Callable[[str, float], Limiter]
"""Gives the rate limiter for a name and a rate."""


@dataclass
class Access:
    """Whom one run may call, and with which keys."""

    credentials: Credentials
    sandboxed: bool
    allow_private: bool
    is_batch: bool
    limiters: Limiters | None
    """Given where processes have to share their rate limits."""
    refused: dict[str, ProviderError] = field(default_factory=dict)
    """The accounts that were rejected or are out of credit."""

    def check_account(self, account: str) -> None:
        if error := self.refused.get(account):
            raise ProviderError(error.message, error.code, error.status)

    def can_call(self, provider: Provider, credential: str | None) -> bool:
        if self.credentials.missing(provider, credential):
            return False
        return not (self.sandboxed and self.credentials.is_billed(provider, credential))

    def key(self, provider: Provider, credential: str | None) -> str | None:
        """Raises `UsageError` if a key is needed and missing, or would pay a real provider."""
        key = self.credentials.key(provider, credential)
        if not key and (missing := self.credentials.missing(provider, credential)):
            raise missing
        if self.sandboxed and self.credentials.is_billed(provider, credential):
            raise UsageError(
                f"This is a sandbox run, so it does not call the real {provider.title}. "
                f"Point {provider.url_variable} at the sandbox too.",
                "not_in_sandbox",
            )
        return key


class Target:
    """Where a call goes, and with which key."""

    def __init__(self, call: Call, credential: str | None, access: Access) -> None:
        provider, whole_url = call.provider, call.whole_url
        base_url = "" if whole_url else access.credentials.base_url(provider)
        key = access.key(provider, credential) if call.keyed or not whole_url else None
        service = access.credentials.sandbox or base_url
        self.key = key
        self.guarded = whole_url and not access.allow_private
        """Whether it may reach only public addresses."""
        self.account = sha256(f"{provider.name} {service} {key}".encode()).hexdigest()[:24]
        """Stands for the service and the key, without telling the key."""
        base, mark, query = base_url.partition("?")
        self.address, headers = base + call.path + mark + query, call.headers or {}
        if call.keyed and key:
            self.address = self.address.replace("{key}", quote(key, safe="/:"))
            self.headers = {name: value.replace("{key}", key) for name, value in headers.items()}
        else:
            self.headers = {**provider.headers(key), **headers}
