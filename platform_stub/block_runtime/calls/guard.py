"""Keeps an address from a graph or a web page away from this machine and its network."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import Any

import anyio

from block_runtime.errors import ProviderError

ALLOW_PRIVATE = "EXA_BLOCKS_ALLOW_PRIVATE"
_CARRIES_IPV4 = [IPv6Network(net) for net in ("::ffff:0:0/96", "64:ff9b::/96", "::/96")]


def is_public(host: str) -> bool:
    """Whether an IP address is one of the open internet."""
    address = ip_address(host)
    if isinstance(address, IPv6Address):
        if any(address in network for network in _CARRIES_IPV4):
            address = IPv4Address(address.packed[-4:])
        else:
            address = address.sixtofour or address
    return address.is_global and not address.is_multicast


def public_socket(info: tuple[Any, ...]) -> socket.socket:
    """A socket for a resolved address. Checking here leaves no gap for a name to change in."""
    family, kind, protocol, _, address = info
    _refuse_private(address[0])
    return socket.socket(family, kind, protocol)


async def check_proxied(host: str) -> None:
    """A proxy resolves names itself, so refuse those that are seen from here to be private."""
    with suppress(OSError, UnicodeError):
        for *_, address in await anyio.getaddrinfo(host, None):
            _refuse_private(str(address[0]))


def _refuse_private(host: str) -> None:
    if not is_public(host):
        raise ProviderError(
            f"{host} is a private, loopback or link-local address. If you trust this graph with "
            f"your network, run it with --allow-private, or set {ALLOW_PRIVATE}=1.",
            "private_address",
        )
