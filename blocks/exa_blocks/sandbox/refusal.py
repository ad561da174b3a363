"""How any part of the sandbox answers a request with an error."""

from collections.abc import Mapping


class HttpRefusal(Exception):
    """An error status that a route raises. `Service.error` makes the provider's own body for it."""

    def __init__(
        self, status: int, message: str, tag: str = "", headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.tag = tag
        self.headers = headers or {}
        self.request_id = ""
