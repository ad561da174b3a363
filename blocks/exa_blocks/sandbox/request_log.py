"""What the sandbox was asked and what it charged, to check a client's own account against."""

from __future__ import annotations

import hashlib
import json
import threading
import time
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from block_runtime.plugin import ZERO, as_text

MAX_ENTRIES = 10_000
MAX_BODY_BYTES = 16 * 2**20
KEY_HEADERS = ("x-api-key", "x-subscription-token", "authorization")


def read_json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def fingerprint(key: str | None) -> str | None:
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:12] if key else None


@dataclass(slots=True)
class LoggedRequest:
    """One request. It holds no key."""

    method: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes
    key_fingerprint: str | None
    status: int
    """0 if the connection was reset."""
    usd: Decimal
    fault: int | str | None
    at: float = field(default_factory=time.time)

    @property
    def json(self) -> Any:
        return read_json(self.body)

    def used_key(self, key: str | None) -> bool:
        return self.key_fingerprint == fingerprint(key)

    def to_dict(self) -> dict[str, Any]:
        names = ("method", "path", "query", "headers", "json", "status", "fault", "at")
        return {name: getattr(self, name) for name in names} | {"usd": as_text(self.usd)}


class RequestLog:
    """Keeps the latest entries, and exact totals of them all. Any thread may read it."""

    def __init__(self) -> None:
        self.usd = ZERO
        self.peak = 0
        """The most requests that were in flight at once."""
        self._entries: deque[LoggedRequest] = deque()
        self._bytes = 0
        self._counts: Counter[tuple[str, str, int]] = Counter()
        self._lock = threading.Lock()

    def add(self, entry: LoggedRequest, route: str) -> None:
        with self._lock:
            self.usd += entry.usd
            self._counts[entry.method, route, entry.status] += 1
            self._entries.append(entry)
            self._bytes += len(entry.body)
            while len(self._entries) > MAX_ENTRIES or self._bytes > MAX_BODY_BYTES:
                self._bytes -= len(self._entries.popleft().body)

    def entries(self) -> list[LoggedRequest]:
        with self._lock:
            return list(self._entries)

    def count(self, path: str = "*", status: int | None = None, method: str | None = None) -> int:
        with self._lock:
            return sum(
                count
                for (verb, route, answer), count in self._counts.items()
                if fnmatchcase(route, path) and status in (None, answer) and method in (None, verb)
            )

    def to_dict(self) -> dict[str, Any]:
        counts: Counter[str] = Counter()
        with self._lock:
            for (method, route, _), count in self._counts.items():
                counts[f"{method} {route}"] += count
            return {"usd": as_text(self.usd), "requests": counts.total(), "counts": counts}
