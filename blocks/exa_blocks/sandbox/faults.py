"""The ways in which the sandbox can be made to fail: injected faults, and rate limits."""

from __future__ import annotations

import random
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal, get_args
from urllib.parse import unquote_plus

from block_runtime import UsageError
from block_runtime.plugin import suggest

Kind = Literal["delay", "reset", "stall", "truncated", "oversized", "stream_error"]


@dataclass(frozen=True)
class Fault:
    """Something that goes wrong with some requests."""

    kind: int | Kind
    """An HTTP status to answer with, or what happens to the connection."""
    path: str = "*"
    """A glob for the paths that it strikes."""
    match: str = ""
    """Text that the request's body or URL must hold."""
    rate: float = 1
    """The share of those requests that it strikes."""
    times: int | None = None
    """It stops after striking this often."""
    after: int = 0
    """This many pass before it starts."""
    seconds: float = 1
    """The length of a delay."""
    retry_after: float | None = None
    body: Any = None
    """With a status: the JSON to answer with, in place of the provider's error."""
    served: bool = False
    """With a status or a reset: the work is done and billed, and only the reply is lost."""

    def __post_init__(self) -> None:
        if self.kind not in (*get_args(Kind), *range(200, 600)):
            hint = suggest(str(self.kind), get_args(Kind))
            raise UsageError(f"'{self.kind}' is neither an HTTP status nor a fault.{hint}")
        if not 0 <= self.rate <= 1:
            raise UsageError(f"A fault's rate is from 0 to 1, not {self.rate}.")

    @property
    def prevents_work(self) -> bool:
        return (isinstance(self.kind, int) or self.kind == "reset") and not self.served


class Injection:
    """An injected fault, with its counts. With the same seed it strikes the same requests."""

    def __init__(self, fault: Fault, seed: str) -> None:
        self.fault = fault
        self._random = random.Random(seed)
        self._seen = 0
        self._struck = 0

    def strikes(self, path: str, url: str, body: Any) -> bool:
        fault = self.fault
        if not fnmatchcase(path, fault.path):
            return False
        if fault.match and fault.match not in f"{unquote_plus(url)} {body}":
            return False
        self._seen += 1
        if self._seen <= fault.after or self._struck == fault.times:
            return False
        hit = self._random.random() < fault.rate
        self._struck += hit
        return hit


class SandboxRateLimits:
    """Admits `qps` requests in any one second, for each name. Refused ones do not count."""

    def __init__(self) -> None:
        self._admitted: dict[str, deque[float]] = defaultdict(deque)

    def admit(self, name: str, qps: float) -> bool:
        now, admitted = time.monotonic(), self._admitted[name]
        while admitted and admitted[0] <= now - max(1, 1 / qps):
            admitted.popleft()
        if len(admitted) >= qps:
            return False
        admitted.append(now)
        return True
