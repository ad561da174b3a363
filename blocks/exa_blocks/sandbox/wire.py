"""Puts a response on the wire, whole or spoiled by a fault."""

import json
import socket
import struct
import sys
from contextlib import suppress

import anyio
from aiohttp import web

from exa_blocks.sandbox.service import SandboxResponse

OVERSIZE_MIB = 17
_MIB = 2**20
_STREAM_ERROR = {"tag": "ERROR", "payload": {"error": {"code": 500, "message": "Injected fault"}}}


async def send(
    http: web.Request, response: SandboxResponse, headers: dict[str, str], fault: int | str | None
) -> web.StreamResponse:
    if fault == "reset":
        _reset(http)
        return web.Response()
    streamed = response.events is not None
    kind = "text/event-stream" if streamed else "application/json"
    headers = {**headers, **response.headers, "Content-Type": f"{kind}; charset=utf-8"}
    chunks = _chunks(response, fault)
    if not streamed and not isinstance(fault, str):
        return web.Response(body=chunks[0], status=response.status, headers=headers)

    stream = web.StreamResponse(status=response.status, headers=headers)
    if fault in ("stall", "truncated"):
        whole = b"".join(chunks)
        chunks = [whole[: len(whole) // 2]]
    with suppress(ConnectionError):
        await stream.prepare(http)
        for chunk in chunks:
            await stream.write(chunk)
        if fault == "stall":
            await anyio.sleep_forever()  # until the client hangs up or the sandbox stops
        if fault == "truncated" and http.transport:
            http.transport.close()
    return stream


def _chunks(response: SandboxResponse, fault: int | str | None) -> list[bytes]:
    padding = [b" " * _MIB] * OVERSIZE_MIB if fault == "oversized" else []
    if response.events is None:
        return [*padding, json.dumps(response.json).encode()]
    events = response.events
    if fault == "stream_error":
        events = [*events[:1], _STREAM_ERROR]
    lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
    return [*padding, *(f"data: {line}\n\n".encode() for line in lines)]


def _reset(http: web.Request) -> None:
    """Close the connection with a TCP reset, which is what a linger time of zero brings about."""
    if transport := http.transport:
        linger = struct.pack("hh" if sys.platform == "win32" else "ii", 1, 0)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        transport.abort()
