"""Some rows of a run, on the same engine as any run, under a lease."""

from __future__ import annotations

from asyncio import get_running_loop
from dataclasses import replace

from pydantic_core import to_json

from block_runtime.calls.guard import ALLOW_PRIVATE
from block_runtime.calls.sending import Limiters
from block_runtime.cluster.attempt import SHARDS_AT_ONCE
from block_runtime.cluster.database import LEASE_LOST, DatabaseError
from block_runtime.cluster.journal import SharedJournal
from block_runtime.cluster.lease import Lease
from block_runtime.cluster.sharing import SharedLedger
from block_runtime.credentials import Credentials
from block_runtime.errors import ProviderError, UsageError
from block_runtime.results import RunResult
from block_runtime.runs.description import RunDescription
from block_runtime.runs.mode import check_mode
from block_runtime.runs.options import Options
from block_runtime.runs.prepared import PreparedRun

MAX_TRIES = 5
"""A shard that has lost so many workers may be what kills them."""
_TERMS = """SELECT cap, exhausted, refused, tries,
    drawn - (SELECT sum(held) FROM leases WHERE run = attempts.run)
    FROM leases JOIN attempts USING (run) JOIN shards USING (run, first_row) WHERE id = ?"""
_TELL_OTHERS = """UPDATE attempts SET exhausted = exhausted OR ?, refused = refused || ?::jsonb
    WHERE run = ?"""


class Shard(PreparedRun):
    """Making one reads from the database, and raises `UsageError` if it cannot run here.

    The keys, the cache's file, `capacity` and `allow_private` are the worker's own.
    """

    def __init__(
        self, lease: Lease, limiters: Limiters | None, capacity: int, allow_private: bool
    ) -> None:
        if not (terms := lease.read(_TERMS, (lease.id,))):
            raise DatabaseError("The lease is gone.", LEASE_LOST)
        [(cap, exhausted, refused, tries, gone)] = terms
        if tries > MAX_TRIES:
            message = f"Work on these rows broke off {MAX_TRIES} times. See the workers' logs."
            raise UsageError(message, "worker_lost")
        attempt, asked, credentials = lease.attempt, lease.attempt.description, Credentials()
        _check_providers(asked, credentials)
        allow_private = allow_private or credentials.setting(ALLOW_PRIVATE) == "1"
        own = replace(
            asked,
            cache_file=None,
            allow_private=allow_private,
            capacity=capacity if asked.each is None else capacity // SHARDS_AT_ONCE,
        )
        self._lease = lease
        self._pool = SharedLedger(lease, cap, gone)
        options = Options(credentials=credentials, budget=self._pool, limiters=limiters)
        super().__init__(own, options, attempt.id, attempt.estimate)
        self.ledger.exhausted = exhausted
        if asked.allow_private and not allow_private:
            message = "--allow-private does not reach the workers. Start them with it."
            self.report.notice(None, "ignored_option", message)
        self._access = self.new_access()
        self._access.refused |= {key: ProviderError(*error) for key, error in refused.items()}
        self._record = self.new_record(SharedJournal(attempt.db, lease), lease.rows)
        self._execution = self.new_execution(self._access, self._record, attempt.block_state)
        self._winding_down = False

    async def execute(self) -> RunResult:
        """The result tells how the shard ended. Its rows are in the journal alone."""
        try:
            self.announce()
            await self._execution.run_rows(self._lease.rows)
        finally:
            await self._pool.drain()
        self._record.writer.write()
        if self.control.fault:
            raise self.control.fault
        self._part = self.report.to_part()  # before the notices that only the whole run can give
        return self.conclude(())

    def wind_down(self, seconds: float) -> None:
        """Begin no more rows, and give those under way so long to end."""
        self._winding_down = True
        self._execution.wind_down()
        get_running_loop().call_later(seconds, self.control.stop)

    def hand_in(self) -> bool:
        """Leave its report, and what other shards should know. False if it has rows left."""
        assert self.result
        ended = sum(n for status, n in self.report.row_statuses.items() if status != "cancelled")
        if self._winding_down and ended < len(self._lease.rows) and not self.control.cancelled:
            self._lease.hand_back()
            return False
        self._record.writer.abort = None
        if not self.description.trial:
            self._record.delivery.deliver(self.result)
        refused = {key: (e.message, e.code, e.status) for key, e in self._access.refused.items()}
        learnt = self.ledger.exhausted, to_json(refused).decode().replace("\\u0000", ""), self.id
        has_news = self.ledger.exhausted or refused
        self._lease.finish(self._part, (_TELL_OTHERS, [learnt] if has_news else []))
        return True


def _check_providers(run: RunDescription, credentials: Credentials) -> None:
    """Refuse to call a real provider for a submitter who meant a stand-in, or the reverse."""
    if run.sandboxed and not run.served_sandbox:
        return
    for provider, _ in run.graph.plan().providers:
        if provider.name in run.local_providers and not credentials.setting(provider.url_variable):
            raise UsageError(
                f"It would call the real {provider.name}, but the submitter's base URL for that is "
                'local. Unset it there, or add --sandbox, or run without workers: --database "".',
                "wrong_sandbox",
            )
    check_mode(run, credentials)
