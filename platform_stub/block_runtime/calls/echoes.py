"""Takes a key out of a reply that quotes it, before the reply is used or stored."""

import re
from functools import lru_cache
from typing import Any

from block_runtime.provider import Call, Reply

# A short key, such as `test` for a stand-in, may be a word of a page, and is no secret.
MIN_KEY_CHARACTERS_IN_DATA = 16
MIN_KEY_CHARACTERS_IN_HEADERS = 8


def without_echoes(key: str, call: Call, reply: Reply, body: bytes) -> Reply:
    """The reply with `***` for the key in its data, headers and URL. `body` is its raw data."""
    data, headers, url = reply.data, reply.headers, reply.url
    plain_part = _plain_part(key)
    may_be_in_page = len(key) >= MIN_KEY_CHARACTERS_IN_DATA and plain_part.encode() in body
    if call.keyed or reply.status >= 300 or may_be_in_page:
        data = without_key(key, data)
    is_secret = call.keyed or len(key) >= MIN_KEY_CHARACTERS_IN_HEADERS
    if is_secret and plain_part in "".join(headers.values()) + url:
        headers, url = without_key(key, headers), without_key(key, url)
    if data is reply.data and headers is reply.headers:
        return reply
    return Reply(reply.status, data, headers, url)


def without_key(key: str, data: Any) -> Any:
    """JSON data with `***` for the key, whether it stands as it is or is escaped for a URL."""
    if isinstance(data, dict):
        return {name: without_key(key, value) for name, value in data.items()}
    if isinstance(data, list):
        return [without_key(key, value) for value in data]
    return _spellings(key).sub("***", data) if isinstance(data, str) else data


@lru_cache(64)
def _plain_part(key: str) -> str:
    """The longest part of a key that neither a URL nor JSON escapes, to look for it quickly."""
    return max(re.split(r"[^A-Za-z0-9._-]", key), key=len)


@lru_cache(64)
def _spellings(key: str) -> re.Pattern[str]:
    parts = []
    for character in key:
        escaped = "".join(f"%{byte:02x}" for byte in character.encode(errors="replace"))
        is_plain = character.isascii() and character.isalnum()
        parts.append(character if is_plain else f"(?:{re.escape(character)}|(?i:{escaped}))")
    return re.compile("".join(parts))
