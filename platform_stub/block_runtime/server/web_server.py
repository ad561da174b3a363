"""The web server under the builder and the MCP server."""

from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn


class WebServer(uvicorn.Server):
    """Leaves signals to its caller, who has runs to stop first."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield
