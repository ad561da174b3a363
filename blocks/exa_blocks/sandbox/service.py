"""What a provider's stand-in is made of: routes that turn a request into a response."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from block_runtime.plugin import ZERO, describe_invalid

if TYPE_CHECKING:
    from exa_blocks.sandbox.index import Index
    from exa_blocks.sandbox.store import Store

Model = TypeVar("Model", bound=BaseModel)
Json = dict[str, Any]


class Body(BaseModel):
    """A request's body as Exa reads it: camelCase names, and no conversion between types."""

    model_config = ConfigDict(
        alias_generator=to_camel, strict=True, extra="allow", defer_build=True
    )


class Refusal(Exception):
    """Raised by a route. Its service gives it the provider's own shape."""

    def __init__(
        self, status: int, message: str, tag: str = "", headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.tag = tag
        self.headers = headers or {}
        self.request_id = ""


@dataclass
class Request:
    method: str
    path: str
    body: bytes
    json: Any
    """None if the body is not JSON."""
    query: Mapping[str, str]
    parts: Mapping[str, str]
    """The `{name}` parts of the route's path."""
    headers: Mapping[str, str]
    key: str | None
    url: str
    """The service's base URL."""
    index: Index
    store: Store
    pace: float
    """The seconds that a job takes for each step, such as finding one item."""

    @property
    def id(self) -> str:
        """The same for the same request, so that replies are too."""
        asked = f"{self.path} {sorted(self.query.items())!a}".encode(errors="replace") + self.body
        return f"sandbox-{hashlib.sha256(asked).hexdigest()[:24]}"

    def parse(self, model: type[Model]) -> Model:
        try:
            return model.model_validate_json(self.body)
        except ValidationError as error:
            message = f"Invalid request body: {describe_invalid(error)}"
            raise Refusal(400, message, "INVALID_REQUEST_BODY") from None


@dataclass
class Response:
    json: Any = None
    usd: Decimal = ZERO
    """What it adds to the sandbox's bill."""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    events: list[Any] | None = None
    """Server-sent events, in place of `json`."""


Handler = Callable[[Request], Response]


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Handler
    deprecated: bool
    """It answers 410 in a sandbox that is `retired`."""
    needs_key: bool


def _by_route(request: Request) -> tuple[str, float]:
    return "", 1


@dataclass
class Service:
    """One provider's API, served below `prefix`."""

    name: str
    error: Callable[[Refusal], Any]
    """The body of a refusal."""
    prefix: str = ""
    needs_key: bool = True
    bad_key_status: int = 401
    key_variable: str = ""
    url_variable: str = ""
    limit: Callable[[Request], tuple[str, float]] = _by_route
    """The rate limit that a request counts against ("": its route's), as a multiple of `qps`."""
    part_of: str = ""
    """The service whose key and base URL it shares."""
    routes: list[Route] = field(default_factory=list)

    def route(
        self, method: str, path: str, *, deprecated: bool = False, needs_key: bool = True
    ) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.routes.append(Route(method, self.prefix + path, handler, deprecated, needs_key))
            return handler

        return add

    def variables(self, url: str) -> dict[str, str]:
        return {
            self.key_variable or f"{self.name.upper()}_API_KEY": f"sandbox-key-{self.name}",
            self.url_variable or f"{self.name.upper()}_BASE_URL": url + self.prefix,
        }

    def check_key(self, key: str | None) -> None:
        if key.startswith("invalid") if key else self.needs_key:
            raise Refusal(self.bad_key_status, "Invalid API key", "INVALID_API_KEY")
        if key and key.startswith("broke"):
            raise Refusal(402, "You have run out of credits", "NO_MORE_CREDITS")
