"""Work that goes on at Exa: made once, billed once, and cancelled with the run."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from decimal import Decimal
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

from pydantic import BaseModel

from block_runtime import BlockError
from block_runtime.plugin import ZERO, ProviderError
from exa_blocks.exa.remote.client import Json, Remote, plain
from exa_blocks.exa.remote.polling import Poll

if TYPE_CHECKING:
    from block_runtime import Context

MARK = "exa_blocks_request"
"""The metadata field by which a job is found again when the reply to its creation was lost."""
_ANY_ROOM = Decimal("0.000001")
_SECONDS_TO_CONFIRM = 10
_STARTED: WeakValueDictionary[tuple[int, str], RemoteJob] = WeakValueDictionary()


class Ending(NamedTuple):
    cancelled: bool
    usd: Decimal | None
    """What Exa reports, if it does."""
    counts: Mapping[str, int] | None = None
    """The work that Exa bills apart, if it is not as expected."""


class RemoteJob:
    """The one thing that a firing creates, however often the run is resumed.

    `existing` lists the things of its kind, and `cancel` takes an id. `ending` gets the job as it
    was made and as it is, and gives None while it goes on. Until then, the bill holds the most
    that it can cost: `ceiling` in dollars, and the `expected` counts of work that Exa bills apart.
    """

    def __init__(
        self,
        exa: Remote,
        what: str,
        existing: Callable[[], AsyncIterable[Json]],
        cancel: Callable[[str], Awaitable[BaseModel]] | None = None,
        ending: Callable[[Json, Json], Ending | None] = lambda made, now: None,
        *,
        ceiling: Decimal = ZERO,
        expected: Mapping[str, int] | None = None,
    ) -> None:
        self._exa, self._ctx, self._what = exa, exa.ctx, what
        self._existing, self._cancel, self._ending = existing, cancel, ending
        self._ceiling, self._expected = ceiling, expected or {}
        self.memo: Json = exa.ctx.recall("job") or {"attempt": 0}
        self._charged = Decimal(self.memo.get("charged", 0))
        self._counted: Mapping[str, int] = {}
        to_come = ZERO if "final" in self.memo else max(ZERO, ceiling - self._charged)
        self._bill = exa.ctx.spending(to_come)
        self._withdraw = exa.ctx.on_cancel(self._undo) if cancel else lambda: None
        for earlier, count in self.memo.get("billed", {}).items():
            exa.ctx.billed_elsewhere(earlier, count)

    @staticmethod
    def was_begun(ctx: Context) -> bool:
        """Whether this firing had sent its create before the run was resumed."""
        return "mark" in (ctx.recall("job") or {})

    @staticmethod
    def tell(ctx: Context, id: str, now: Json) -> None:
        """Give news to the job with this id, if any node of the run started it."""
        if job := _STARTED.get((hash(ctx.run), id)):
            job._learn(now, recreate=job._ctx is ctx)

    async def start(
        self, create: Callable[[Json], Awaitable[BaseModel]], labels: Json | None
    ) -> Json:
        """The job as it was first made. `create` gets `labels` with the job's mark, as metadata."""
        try:
            if made := await self._made():
                said = f"Took up the {self._what} that this run had created."
                self._ctx.notice("reattached", said)
            else:
                made = await self._create(create, {**(labels or {}), MARK: self._mark()})
        finally:
            if not self._ceiling:
                self._assume()
        _STARTED[hash(self._ctx.run), made["id"]] = self
        return made

    @asynccontextmanager
    async def reserved(self) -> AsyncIterator[None]:
        """Hold the ceiling within the cap. A job that has not ended by the exit is billed at it."""
        async with self._bill:
            try:
                yield
            finally:
                if not self._ctx.run.scheduler.stopped:  # else `_undo` learns more
                    self._assume()

    def note(self, **facts: object) -> None:
        self.memo = {**self.memo, **facts}
        self._ctx.remember("job", self.memo)

    def discard(self) -> None:
        """There is no job after all, so it costs nothing."""
        self._charge(ZERO)
        self._count({})
        self._release()

    def _release(self) -> None:
        """Let a resumed run create the job anew. What this one cost stays on the bill."""
        billed = Counter(self.memo.get("billed")) + Counter(self._counted)
        self.memo = {"attempt": self.memo["attempt"] + 1, "billed": dict(billed)}
        self._charged, self._counted = ZERO, {}
        self.note()

    async def _create(self, create: Callable[[Json], Awaitable[BaseModel]], labels: Json) -> Json:
        if not self._ceiling:
            async with self._ctx.spending(_ANY_ROOM):  # its price is unknown, but is not nothing
                pass
        self._exa.on_intent = self._note_intent
        try:
            made = await plain(create(labels))
        except ProviderError as error:
            if "mark" not in self.memo:
                raise
            if 400 <= (error.status or 0) < 500 and error.status != 408:
                self.discard()
                raise
            with suppress(ProviderError):
                if found := await self._made():
                    return found
                self.note(failed=(error.status or 0) >= 500)
            advice = f"Exa may have created the {self._what}: resume the run to look for it."
            raise ProviderError(f"{error.message} {advice}", error.code, error.status) from None
        self.note(made=made)
        return made

    def _note_intent(self, sending: bool) -> None:
        pledged = Decimal(self.memo.get("charged", 0))
        self.memo = {k: v for k, v in self.memo.items() if k not in ("mark", "failed")}
        self.memo |= {"mark": self._mark()} if sending else {}
        self.memo |= {"charged": str(self._ceiling)}
        self._bill.pledge(self._ceiling - pledged, "job", self.memo)

    def _mark(self) -> str:
        """The same in a resumed or replayed run, and in no other firing."""
        ctx = self._ctx
        firing = [ctx.now, ctx.node, ctx.row, ctx.inputs, self.memo["attempt"]]
        return sha256(json.dumps(firing, sort_keys=True, default=str).encode()).hexdigest()[:24]

    async def _made(self) -> Json | None:
        if "mark" in self.memo and "made" not in self.memo:
            async for candidate in self._existing():
                labels = (candidate.get("request") or candidate).get("metadata") or {}
                if labels.get(MARK) == self.memo["mark"]:
                    self.note(made=candidate, failed=False)
                    break
        return self.memo.get("made")

    async def _undo(self) -> None:
        try:
            if self._cancel and "final" not in self.memo and (made := await self._made()):
                async for _ in Poll(self._ctx, _SECONDS_TO_CONFIRM):
                    if ending := self._learn(await plain(self._cancel(made["id"]))):
                        if ending.cancelled:
                            said = f"Cancelled the {self._what} {made['id']} at Exa."
                            self._ctx.notice("job_cancelled", said)
                        return
                raise BlockError(f"Exa has not confirmed the cancel of {made['id']}.", "timeout")
        finally:
            self._assume()

    def _learn(self, now: Json, recreate: bool = True) -> Ending | None:
        if "made" not in self.memo or not (ending := self._ending(self.memo["made"], now)):
            return None
        if "mark" in self.memo:  # a replayed create has none, and costs nothing
            counts = self._expected if ending.counts is None else ending.counts
            self.memo = {**self.memo, "final": dict(counts)}
            self._charge(self._ceiling if ending.usd is None else ending.usd, ending.usd is None)
            self._count(counts)
        self._withdraw()
        if ending.cancelled and recreate:
            self._release()
        return ending

    def _assume(self) -> None:
        """Bill the most, unless the job's end is known or there surely is no job."""
        if "final" in self.memo:
            self._count(self.memo["final"])
        elif "mark" in self.memo and not self.memo.get("failed"):
            self._charge(self._ceiling, estimated=True)
            self._count(self._expected)
        elif "charged" in self.memo:
            self._charge(ZERO)

    def _charge(self, total: Decimal, estimated: bool = False) -> None:
        due, self._charged = total - self._charged, total
        self.memo = {**self.memo, "charged": str(total)}
        self._bill.settle(due, estimated, "job", self.memo)

    def _count(self, counts: Mapping[str, int]) -> None:
        for what in {**self._counted, **counts}:
            if change := counts.get(what, 0) - self._counted.get(what, 0):
                self._ctx.billed_elsewhere(what, change)
        self._counted = counts
        if counts:
            said = "Exa bills Websets apart, and the cap cannot limit what one costs."
            self._ctx.notice("billed_elsewhere", said)


def unmarked(metadata: Json | None) -> Json:
    return {name: value for name, value in (metadata or {}).items() if name != MARK}
