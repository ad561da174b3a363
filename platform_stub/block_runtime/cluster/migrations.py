"""Makes the tables on first use, and upgrades those of an earlier format."""

import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from importlib.resources import files
from typing import Any

from block_runtime.cluster.database import SCHEMA, Postgres, plain_dbos_errors
from block_runtime.cluster.journal import IN_A_PROCESS
from block_runtime.errors import UsageError
from block_runtime.json_bytes import dump_json, load_json
from block_runtime.results import has_output
from block_runtime.sqlite import Execute
from block_runtime.store.schema import FORMAT_1
from block_runtime.store.upgrade import move_outcome, upgrade_to_format_2

_VERSIONS = f"""CREATE SCHEMA IF NOT EXISTS {SCHEMA};
    CREATE TABLE IF NOT EXISTS versions (part TEXT, number INTEGER, PRIMARY KEY (part, number))"""


def migrate(db: Postgres) -> None:
    """All that is due is one transaction, so an upgrade that is cut off changes nothing."""
    if not _due(db):
        return
    from dbos import DBOS

    with closing(Postgres(db.address)) as exclusive:
        # DBOS builds indexes concurrently, which would wait for a rival's waiting query.
        while exclusive.read("SELECT pg_try_advisory_lock(0, 0)") != [(True,)]:
            time.sleep(0.1)
        if due := _due(exclusive):
            exclusive.read(_VERSIONS)
            with plain_dbos_errors(db.address):
                DBOS.migrate(db.address.for_dbos())
            with exclusive.transaction() as execute:
                for part, number in due:
                    _MIGRATIONS[part, number](execute)
                    execute("INSERT INTO versions VALUES (?, ?)", (part, number))
                execute(_script("functions.sql"), ())


def _due(db: Postgres) -> list[tuple[str, int]]:
    [(exists,)] = db.read("SELECT to_regclass('versions')")
    done = db.read("SELECT part, number FROM versions") if exists else []
    if any(version not in _MIGRATIONS for version in done):
        raise UsageError(f"{db.address} was written by a newer exa-blocks. Upgrade to use it.")
    return [version for version in _MIGRATIONS if version not in done]


def _script(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _in_postgres(execute: Execute, sql: str, params: Sequence[Any]) -> list[Any]:
    """Run the journal's SQL so that, as in SQLite, ids count up and text is ordered by bytes."""
    serial = "id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    sql = sql.replace("id INTEGER PRIMARY KEY", serial).replace(" TEXT", ' TEXT COLLATE "C"')
    return execute(sql, params)


def _journal_1(execute: Execute) -> None:
    _in_postgres(execute, FORMAT_1, ())


def _workers_1(execute: Execute) -> None:
    execute(_script("format_1.sql"), ())


def _journal_2(execute: Execute) -> None:
    execute("LOCK TABLE workers", ())  # so that none signs on during the upgrade
    if working := execute("SELECT id FROM workers WHERE seen + silence > now()", ()):
        raise UsageError(
            f"The database needs an upgrade, but the older worker {working[0][0]} is using it. "
            "Stop every worker, upgrade it, and start it again. Unfinished runs then go on.",
            "run_in_use",
        )

    def is_alive(run_id: str) -> bool:
        return execute(f"SELECT {IN_A_PROCESS}", (run_id,)) == [(True,)]

    upgrade_to_format_2(partial(_in_postgres, execute), is_alive)


def _workers_2(execute: Execute) -> None:
    """An attempt that is in the queue stays there, with the shards that it has ended."""
    for run, attempt, settings in execute(
        "SELECT run, attempt, settings FROM jobs WHERE NOT ended", ()
    ):
        execute("UPDATE runs SET attempt = ? WHERE run = ?", (attempt, run))
        [(stored,)] = execute("SELECT settings FROM descriptions WHERE run = ?", (run,))
        described = load_json(stored) | {
            "all_outputs": settings["wants_all"],
            **{name: settings[name] for name in ("cache_seconds", "resend", "allow_private")},
        }
        execute("UPDATE descriptions SET settings = ? WHERE run = ?", (dump_json(described), run))
        ended = "SELECT first_row FROM shards WHERE run = ? AND report IS NOT NULL"
        for (first_row,) in execute(ended, (run,)):
            _move_shard_outcomes(execute, run, attempt, first_row)
    execute(_script("format_2.sql"), ())


def _move_shard_outcomes(execute: Execute, run: str, attempt: str, first_row: int) -> None:
    shard = "WHERE run = ? AND first_row = ?"
    [(stored,)] = execute(f"SELECT report FROM shards {shard}", (run, first_row))
    report = load_json(stored)
    outcomes = report.pop("outcomes")
    for row, outcome in enumerate(outcomes, first_row):
        move_outcome(execute, run, attempt, row, outcome)
    report["gave_output"] = any(o["status"] == "ok" or has_output(o["outputs"]) for o in outcomes)
    report |= {"unlisted_notices": [], "broke_off": False}
    execute(f"UPDATE shards SET report = ? {shard}", (dump_json(report), run, first_row))


_MIGRATIONS = {
    ("journal", 1): _journal_1,
    ("workers", 1): _workers_1,
    ("journal", 2): _journal_2,
    ("workers", 2): _workers_2,
}
