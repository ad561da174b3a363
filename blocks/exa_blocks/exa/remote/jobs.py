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
from exa_blocks.exa.remote.client import ExaClient, Json, as_json
from exa_blocks.exa.remote.polling import Poll

if TYPE_CHECKING:
    from block_runtime import Context

MARK = "exa_blocks_request"
"""The metadata field by which a job is found again when the reply to its creation was lost."""
_TOKEN_PRICE = Decimal("0.000001")
"""Reserved for a job of unknown price, so that none is created once the cap is spent."""
_MAX_CANCEL_SECONDS = 10


class JobEnding(NamedTuple):
    cancelled: bool
    usd: Decimal | None
    """The cost that Exa reports, if it does."""
    counts: Mapping[str, int] | None = None
    """The work that Exa bills apart. None if it is what was expected."""


class _StartedJobs(WeakValueDictionary[str, "RemoteJob"]):
    """A run's jobs by their ids at Exa. Weak, so that a batch does not keep those that ended."""


class RemoteJob:
    """The job that a firing creates at Exa. It is created once, however often the run is resumed.

    `what` names its kind in messages, `existing` lists Exa's jobs of that kind, and `cancel` takes
    an id. `ending` gets the job as it was created and as it is now, and returns None while it goes
    on. Until then, the bill holds the most that it can cost: `ceiling` in dollars, and the
    `expected` counts of work that Exa bills apart.

    `memo` is what the journal keeps of the job, under these keys:

    - `attempt`: how many earlier jobs of this firing were discarded or cancelled
    - `billed`: the work that Exa bills apart for those
    - `mark`: the mark in its metadata, once the create has been sent
    - `made`: the job as Exa first showed it
    - `failed`: true if the create got a server error, and no job was found afterwards
    - `charged`: the dollars on the bill for it
    - `final`: the work that Exa bills apart for it, once it has ended
    """

    def __init__(
        self,
        exa: ExaClient,
        what: str,
        existing: Callable[[], AsyncIterable[Json]],
        cancel: Callable[[str], Awaitable[BaseModel]] | None = None,
        ending: Callable[[Json, Json], JobEnding | None] = lambda made, now: None,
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
        unbilled = ZERO if "final" in self.memo else max(ZERO, ceiling - self._charged)
        self._reservation = exa.ctx.spending(unbilled)
        self._withdraw_cancel = exa.ctx.on_cancel(self._cancel_at_exa) if cancel else lambda: None
        for earlier, count in self.memo.get("billed", {}).items():
            exa.ctx.billed_elsewhere(earlier, count)

    @staticmethod
    def was_sent(ctx: Context) -> bool:
        """Whether this firing had sent its create before the run was resumed."""
        return "mark" in (ctx.recall("job") or {})

    @staticmethod
    def report_state(ctx: Context, id: str, now: Json) -> None:
        """Settle the job with this id if `now` shows its end, whichever node started it."""
        if job := ctx.run_state(_StartedJobs).get(id):
            job._settle_if_ended(now, recreate=job._ctx is ctx)

    async def start(
        self, create: Callable[[Json], Awaitable[BaseModel]], labels: Json | None
    ) -> Json:
        """Create the job, or take up an earlier attempt's, and return it as Exa first showed it.

        `create` is given the metadata to send: `labels` and the job's mark.
        """
        try:
            if made := await self._find_created():
                message = f"Took up the {self._what} that this run had created."
                self._ctx.notice("reattached", message)
            else:
                made = await self._create(create, {**(labels or {}), MARK: self._mark()})
        finally:
            if not self._ceiling:
                self._bill_worst_case()
        self._ctx.run_state(_StartedJobs)[made["id"]] = self
        return made

    @asynccontextmanager
    async def reserved(self) -> AsyncIterator[None]:
        """Hold the ceiling within the cap. A job that has not ended by the exit is billed at it."""
        async with self._reservation:
            try:
                yield
            finally:
                if not self._ctx.stopping:  # else `_cancel_at_exa` bills what it really cost
                    self._bill_worst_case()

    def note(self, **facts: object) -> None:
        """Add to `memo`, and write it to the journal."""
        self.memo = {**self.memo, **facts}
        self._ctx.remember("job", self.memo)

    def discard(self) -> None:
        """Take the job off the bill, since it turned out not to exist at Exa."""
        self._charge(ZERO)
        self._count_billed_apart({})
        self._allow_recreation()

    def _allow_recreation(self) -> None:
        """Let a resumed run create the job anew. What this one cost stays on the bill."""
        billed = Counter(self.memo.get("billed")) + Counter(self._counted)
        self.memo = {"attempt": self.memo["attempt"] + 1, "billed": dict(billed)}
        self._charged, self._counted = ZERO, {}
        self.note()

    async def _create(self, create: Callable[[Json], Awaitable[BaseModel]], labels: Json) -> Json:
        if not self._ceiling:
            async with self._ctx.spending(_TOKEN_PRICE):
                pass
        self._exa.on_intent = self._note_intent
        try:
            made = await as_json(create(labels))
        except ProviderError as error:
            if "mark" not in self.memo:
                raise
            if 400 <= (error.status or 0) < 500 and error.status != 408:
                self.discard()
                raise
            with suppress(ProviderError):
                if found := await self._find_created():
                    return found
                self.note(failed=(error.status or 0) >= 500)
            advice = f"Exa may have created the {self._what}: resume the run to look for it."
            raise ProviderError(f"{error.message} {advice}", error.code, error.status) from None
        self.note(made=made)
        return made

    def _note_intent(self, sending: bool) -> None:
        """Write the mark and the ceiling to the journal first, so that a killed run owes it."""
        pledged = Decimal(self.memo.get("charged", 0))
        self.memo = {k: v for k, v in self.memo.items() if k not in ("mark", "failed")}
        if sending:
            self.memo["mark"] = self._mark()
        self.memo["charged"] = str(self._ceiling)
        self._reservation.pledge(self._ceiling - pledged, "job", self.memo)

    def _mark(self) -> str:
        """A hash that is the same when this firing is resumed or replayed, and for no other."""
        ctx = self._ctx
        firing = [ctx.now, ctx.node, ctx.row, ctx.inputs, self.memo["attempt"]]
        return sha256(json.dumps(firing, sort_keys=True, default=str).encode()).hexdigest()[:24]

    async def _find_created(self) -> Json | None:
        """The job, if it exists. If the reply to its create was lost, look for its mark at Exa."""
        if "mark" in self.memo and "made" not in self.memo:
            async for candidate in self._existing():
                labels = (candidate.get("request") or candidate).get("metadata") or {}
                if labels.get(MARK) == self.memo["mark"]:
                    self.note(made=candidate, failed=False)
                    break
        return self.memo.get("made")

    async def _cancel_at_exa(self) -> None:
        try:
            if self._cancel and "final" not in self.memo and (made := await self._find_created()):
                async for _ in Poll(self._ctx, _MAX_CANCEL_SECONDS):
                    if ending := self._settle_if_ended(await as_json(self._cancel(made["id"]))):
                        if ending.cancelled:
                            message = f"Cancelled the {self._what} {made['id']} at Exa."
                            self._ctx.notice("job_cancelled", message)
                        return
                raise BlockError(f"Exa has not confirmed the cancel of {made['id']}.", "timeout")
        finally:
            self._bill_worst_case()

    def _settle_if_ended(self, now: Json, recreate: bool = True) -> JobEnding | None:
        """If `now` shows that the job has ended, bill what it cost and return how it ended.

        With `recreate`, a cancelled job is created anew when the run is resumed.
        """
        if "made" not in self.memo or not (ending := self._ending(self.memo["made"], now)):
            return None
        if "mark" in self.memo:  # a replayed create has none, and costs nothing
            counts = self._expected if ending.counts is None else ending.counts
            self.memo = {**self.memo, "final": dict(counts)}
            self._charge(self._ceiling if ending.usd is None else ending.usd, ending.usd is None)
            self._count_billed_apart(counts)
        self._withdraw_cancel()
        if ending.cancelled and recreate:
            self._allow_recreation()
        return ending

    def _bill_worst_case(self) -> None:
        """Bill the most, unless the job's end is known or there surely is no job."""
        if "final" in self.memo:
            self._count_billed_apart(self.memo["final"])
        elif "mark" in self.memo and not self.memo.get("failed"):
            self._charge(self._ceiling, estimated=True)
            self._count_billed_apart(self._expected)
        elif "charged" in self.memo:
            self._charge(ZERO)

    def _charge(self, total: Decimal, estimated: bool = False) -> None:
        """Bring the job's dollars on the bill to `total`."""
        due, self._charged = total - self._charged, total
        self.memo = {**self.memo, "charged": str(total)}
        self._reservation.settle(due, estimated, "job", self.memo)

    def _count_billed_apart(self, counts: Mapping[str, int]) -> None:
        """Bring the work that the bill shows as billed apart to `counts`."""
        for what in {**self._counted, **counts}:
            if change := counts.get(what, 0) - self._counted.get(what, 0):
                self._ctx.billed_elsewhere(what, change)
        self._counted = counts
        if counts:
            message = "Exa bills Websets apart, and the cap cannot limit what one costs."
            self._ctx.notice("billed_elsewhere", message)


def without_mark(metadata: Json | None) -> Json:
    return {name: value for name, value in (metadata or {}).items() if name != MARK}
