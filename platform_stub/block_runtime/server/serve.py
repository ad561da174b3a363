"""Serves the API and the builder on loopback."""

from __future__ import annotations

import os
import secrets
import socket

import uvicorn

from block_runtime.errors import UsageError
from block_runtime.server.app import create_app
from block_runtime.server.host import Host
from block_runtime.server.web_server import WebServer

DEFAULT_PORT = 8722


class Server(WebServer):
    """The builder's server. It binds its port when it is made, so its address is known at once.

    With no `port` it takes `DEFAULT_PORT`, or any free one if that is in use.
    """

    def __init__(self, host: Host, port: int | None = None) -> None:
        self.host = host
        self.token = secrets.token_urlsafe(24)
        self.listener = _listen(port)
        self.address = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.url = f"{self.address}/?token={self.token}"
        app = create_app(host, self.token)
        super().__init__(
            uvicorn.Config(
                app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=5
            )
        )

    async def serve_until_stopped(self) -> None:
        await self.serve([self.listener])

    async def stop(self) -> None:
        """Stop the runs in good order, and then the server."""
        await self.host.runs.stop_in_order()
        self.should_exit = True

    async def main_loop(self) -> None:
        """Spending stops before the rest shuts down, which a slow client can keep waiting."""
        async with self.host.runs.serving():
            await super().main_loop()


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        cause = os.strerror(error.errno or 0)
        raise UsageError(f"Cannot use port {port}: {cause}. Try --port 0.", "port_in_use") from None
