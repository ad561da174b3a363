"""exa-py's typed clients, with every request sent through the run's one way out."""

from __future__ import annotations

import asyncio
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import BaseModel

from block_runtime import BlockError, Call
from block_runtime.plugin import ProviderError
from exa_blocks.exa.provider import EXA, MALFORMED_REPLY

if TYPE_CHECKING:
    from block_runtime import Context

Json = dict[str, Any]
PAGE = 100
"""The largest page that every list allows."""
_CREATES = (
    "/agent/runs",
    "/v0/websets",
    "/v0/imports",
    "/v0/monitors",
    "/searches",
    "/enrichments",
)


class Remote:
    """Exa's agent runs and Websets, as one firing reaches them."""

    def __init__(self, ctx: Context) -> None:
        from exa_py.agent.async_client import AsyncAgentRunsClient
        from exa_py.websets.client import AsyncWebsetsClient

        # exa-py gives pydantic these when it pieces together a reply that lacks a field.
        warnings.filterwarnings("ignore", r"The '\w*alias' attribute with value")
        self.ctx = ctx
        self.on_intent: Callable[[bool], None] | None = None
        """Told when a create goes out."""
        self.runs = AsyncAgentRunsClient(self)
        self.websets = AsyncWebsetsClient(self)  # type: ignore[no-untyped-call]

    @classmethod
    async def of(cls, ctx: Context) -> Remote:
        await asyncio.to_thread(import_module, "exa_py")  # it would hold up every other row
        return cls(ctx)

    async def async_request(
        self,
        endpoint: str,
        data: Any = None,
        method: str = "POST",
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Json:
        """What exa-py calls in place of its own transport."""
        agent = endpoint.startswith("/agent/")
        creates = method == "POST" and data is not None and endpoint.endswith(_CREATES)
        call = Call(
            EXA,
            endpoint,
            data,
            method,
            params or None,
            headers or None,
            cache=False,
            side_effects=creates,
            on_intent=self.on_intent if creates else None,
            endpoint="/agent" if agent else "/websets",
            rate=0.5 if agent else 2,
        )
        reply = (await self.ctx.call(call)).data
        if method == "PATCH" and not reply:
            return {}
        if not isinstance(reply, dict) or not reply.keys() & {"id", "data", "search"}:
            raise ProviderError(MALFORMED_REPLY, "invalid_reply")
        return reply


async def plain(reply: Awaitable[BaseModel]) -> Json:
    """A typed reply as JSON. exa-py leaves out what a reply lacks, so read it with `get`."""
    return (await reply).model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)


async def unless_missing(reply: Awaitable[BaseModel]) -> Json | None:
    try:
        return await plain(reply)
    except ProviderError as error:
        if error.status != 404:
            raise
        return None


async def deleted(exa: Remote, what: str, reply: Awaitable[BaseModel]) -> Json:
    """A retry may find the thing gone, so that counts as done."""
    found = await unless_missing(reply)
    if found is None:
        exa.ctx.notice("already_gone", f"Exa has no such {what}, so there was none to delete.")
    return found or {}


def segment(id: str) -> str:
    """An id as part of a path. exa-py does not escape it."""
    return quote(id, safe="")


def given(**fields: Any) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


class PagedList:
    """The entries of a list, to its end or to `limit`. Then `cursor` is where it would go on."""

    def __init__(
        self,
        fetch: Callable[..., Awaitable[BaseModel]],
        limit: int | None = None,
        cursor: str | None = None,
    ) -> None:
        self._fetch = fetch
        self._left = limit
        self.cursor = cursor or None

    async def pages(self) -> AsyncIterator[list[Json]]:
        visited = {self.cursor}
        while self._left != 0:
            page = await plain(self._fetch(cursor=self.cursor, limit=min(self._left or PAGE, PAGE)))
            entries = (page.get("data") or [])[: self._left]
            self.cursor = page.get("nextCursor") if page.get("hasMore") else None
            if self._left:
                self._left -= len(entries)
            yield entries
            if not self.cursor:
                return
            if self.cursor in visited:
                raise BlockError("Exa's list leads back to an earlier page.", "invalid_reply")
            visited.add(self.cursor)

    async def __aiter__(self) -> AsyncIterator[Json]:
        async for entries in self.pages():
            for entry in entries:
                yield entry
