"""All that a worker asks of DBOS, where each shard is a workflow in one queue.

A submitter adds shards to the queue in SQL, within the transaction that begins the attempt.
"""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Collection
from datetime import UTC, datetime, timedelta
from typing import Any

from anyio import to_thread
from dbos import DBOS, WorkflowStatus
from dbos import error as dbos_errors

from block_runtime.cluster.attempt import MAX_SHARDS_PER_WORKER, QUEUE, WORKFLOW, Attempt
from block_runtime.cluster.database import Address, plain_dbos_errors

_VERSION = "1"
"""Of the workflow's arguments. DBOS's default, a hash of its source, strands shards on upgrades."""
_POLL_SECONDS = 0.2
CLEAN_UP = "delete_old_workflows"
_CLEAN_UP_CRON = "*/10 * * * *"
_KEEP_ENDED_FOR = timedelta(days=1)
"""The journal is the record of a run. DBOS's is kept only until lost workers may have woken."""
MAX_DELETED_AT_ONCE = 10_000


async def join_queue(
    address: Address, worker: str, run_shard: Callable[[str, str, range], Awaitable[None]]
) -> None:
    """Have DBOS call `run_shard` on this event loop, with a run's id, an attempt's id and rows.

    The shard leaves the queue for good when that returns.
    """
    DBOS(
        config={
            "name": "exa-blocks",
            "system_database_url": address.for_dbos(),
            "executor_id": worker,
            "application_version": _VERSION,
            "sys_db_pool_size": 3,
            "log_level": "ERROR",
        }
    )
    logging.getLogger("dbos").addFilter(_is_not_launch_failure)
    logging.getLogger("dbos").addFilter(_is_not_cancelled_shard)

    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)  # `take_lease` counts the tries
    async def shard(run_id: str, attempt_id: str, first_row: int, end_row: int) -> None:
        await run_shard(run_id, attempt_id, range(first_row, end_row))

    @DBOS.workflow(name=CLEAN_UP)
    def clean_up(scheduled_at: datetime, context: None) -> None:
        DBOS.run_step(None, _delete_old_workflows)

    def register() -> None:
        DBOS.register_queue(
            QUEUE, worker_concurrency=MAX_SHARDS_PER_WORKER, polling_interval_sec=_POLL_SECONDS
        )
        DBOS.apply_schedules(
            [{"schedule_name": CLEAN_UP, "workflow_fn": clean_up, "schedule": _CLEAN_UP_CRON}]
        )

    try:
        with plain_dbos_errors(address):
            DBOS.launch()
            await to_thread.run_sync(register)
    except Exception:
        await leave_queue()
        raise


async def leave_queue() -> None:
    """The shards that this worker has not ended stay its own, until they are recovered."""
    await to_thread.run_sync(DBOS.destroy)


def look_for_shards() -> None:
    """Poll the queue now, and not at the end of the interval."""
    DBOS.wake_queue(QUEUE)


def busy_workers() -> set[str]:
    """Those that have taken a workflow and not ended it."""
    return {taken.executor_id for taken in _workflows(status="PENDING") if taken.executor_id}


def recover_shards(lost_workers: Collection[str]) -> int:
    """Put their shards back in the queue, and count those."""
    return len(DBOS.recover_workflows(list(lost_workers)))


def cancel_queued_shards(attempt: Attempt) -> None:
    """Spare the workers from taking each shard of a cancelled run, only to end it at once."""
    prefix = f"{attempt.run_id}-{attempt.id}-"
    if queued := _workflows(status="ENQUEUED", workflow_id_prefix=prefix):
        DBOS.cancel_workflows([shard.workflow_id for shard in queued])


def _delete_old_workflows() -> None:
    before = (datetime.now(UTC) - _KEEP_ENDED_FOR).isoformat()
    ended = ["SUCCESS", "CANCELLED", "ERROR"]
    while old := _workflows(status=ended, completed_before=before, limit=MAX_DELETED_AT_ONCE):
        DBOS.delete_workflows([workflow.workflow_id for workflow in old])


def _workflows(**which: Any) -> list[WorkflowStatus]:
    names = [WORKFLOW, CLEAN_UP]
    return DBOS.list_workflows(name=names, load_input=False, load_output=False, **which)


def _is_not_launch_failure(record: logging.LogRecord) -> bool:
    """DBOS logs that with a traceback and then raises it, and the user need hear it only once."""
    return not str(record.msg).startswith("DBOS failed to launch")


def _is_not_cancelled_shard(record: logging.LogRecord) -> bool:
    """A worker may take a shard just as `cancel_queued_shards` cancels it, which does no harm."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, dbos_errors.DBOSAwaitedWorkflowCancelledError)
