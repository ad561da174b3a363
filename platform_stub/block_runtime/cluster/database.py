"""A connection to PostgreSQL that outlives a server's restart, and never tells its password."""

from __future__ import annotations

import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from block_runtime.errors import BlockError, UsageError
from block_runtime.sqlite import Execute
from block_runtime.store.database import Statement

SCHEMA = "exa_blocks"
log = logging.getLogger("block_runtime.cluster")

# A server that vanishes without closing its sockets is noticed within half a minute.
_DEFAULTS = {
    "application_name": "exa-blocks",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_CONNECTION_LOST = "08"
# Lost connections, deadlocks, a full disk and a server that is stopping, starting or standing by.
_TEMPORARY_STATES = (_CONNECTION_LOST, "25006", "40", "53", "57P")
LEASE_LOST, _WRITTEN_ALREADY, RUN_IN_USE = "XB001", "XB002", "XB003"
"""Raised by the functions of functions.sql."""
TOO_LARGE = "54000"
MAX_SCRIPT_CHARACTERS = 10**9


class Address:
    """Where the database is. As text it has no password."""

    def __init__(self, url: str) -> None:
        url = re.sub(r"^postgres(ql)?(\+\w+)?:", "postgresql:", url.strip(), flags=re.IGNORECASE)
        try:
            given = {name: str(value) for name, value in conninfo_to_dict(url).items()}
        except (psycopg.Error, ValueError):  # its message quotes the URL
            given = {}
        # A stray @ or / moves part of the password into the host, the port or the name.
        if not (
            re.fullmatch(r"postgresql://([^/@]*@)?[^@]*", url)
            and re.fullmatch(r"[\d,]*", given.get("port", ""))
            and given.get("dbname")
        ):
            raise UsageError(
                "The database URL must look like postgresql://USER:PASSWORD@HOST:5432/NAME. "
                "In a password, write @ as %40, / as %2F, % as %25 and a space as %20.",
                "invalid_database_url",
            )
        self.settings: dict[str, Any] = _DEFAULTS | given | {"client_encoding": "UTF8"}

    def __repr__(self) -> str:
        server = ":".join(filter(None, map(self.settings.get, ("host", "port"))))
        return f"{server}/{self.settings['dbname']}"

    def for_dbos(self) -> str:
        """A URL that has the password where DBOS's logs hide it."""
        from sqlalchemy import URL

        rest = dict(self.settings)
        user, password, name = (rest.pop(part, None) for part in ("user", "password", "dbname"))
        url = URL.create("postgresql", user or "", password, database=name, query=rest)
        return url.render_as_string(hide_password=False)


class Postgres:
    """Each call is one transaction and one round trip. Any thread may make one.

    While the server is away, a call is sent again and again, for up to `max_outage_seconds`.
    """

    def __init__(self, address: Address, max_outage_seconds: float = 60) -> None:
        self.address = address
        self.max_outage_seconds = max_outage_seconds
        self.connected_at = 0.0
        """When the connection was last made, by the monotonic clock."""
        self.write_thread = ThreadPoolExecutor(1)
        """For writes in the background. Shards share it, as each thread keeps memory of its own."""
        self._lock = threading.Lock()
        try:
            self._connection = self._connect()
        except psycopg.Error as error:
            raise _unreachable(address, _reason(error)) from None

    def read(self, sql: str, params: Sequence[Any] = ()) -> list[Any]:
        return self.execute((sql, [params]))

    def write(self, *statements: Statement, synced: bool = True) -> None:
        self.execute(*statements)

    def execute(self, *statements: Statement) -> list[Any]:
        """Run them all or none, and give the rows of the last."""
        work = [(_with_placeholders(sql), list(rows)) for sql, rows in statements]
        with self._lock:
            failed_at, logged = None, False
            while True:
                try:
                    rows = self._send(work)
                    if logged:
                        log.info("The database is back.")
                    return rows
                except psycopg.Error as error:
                    state = self._state_of(error)
                    if state == _WRITTEN_ALREADY:
                        return []
                    waited = time.monotonic() - failed_at if failed_at else 0
                    if not state.startswith(_TEMPORARY_STATES) or waited > self.max_outage_seconds:
                        raise self._failure(error, state) from None
                    failed_at = failed_at or time.monotonic()
                    if waited > 1 and not logged:
                        logged = True
                        log.info("Waiting for the database: %s.", _reason(error))
                    self._connection.close()
                    time.sleep(min(1, waited / 2 + 0.02))

    @contextmanager
    def transaction(self) -> Iterator[Execute]:
        """Many round trips that count as one. It is not tried again if the server goes away."""

        def execute(sql: str, params: Sequence[Any]) -> list[Any]:
            cursor = self._connection.execute(
                _with_placeholders(sql) if params else sql, params or None
            )
            return cursor.fetchall() if cursor.description else []

        try:
            with self._lock, self._connection.transaction():
                yield execute
        except psycopg.Error as error:
            raise self._failure(error, error.sqlstate or "") from None

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _state_of(self, error: psycopg.Error) -> str:
        """PostgreSQL's code for the error. One that no server sent has none of its own."""
        if error.sqlstate:
            return error.sqlstate
        return _CONNECTION_LOST if self._connection.closed else ""

    def _failure(self, error: psycopg.Error, state: str) -> DatabaseError:
        return DatabaseError(f"The database at {self.address} failed: {_reason(error)}.", state)

    def _send(self, work: Sequence[Statement]) -> list[Any]:
        if self._connection.closed:
            self._connection = self._connect()
        cursor = psycopg.ClientCursor(self._connection)
        script = ";\n".join(cursor.mogrify(sql, row) for sql, rows in work for row in rows)
        if not script:
            return []
        if len(script) > MAX_SCRIPT_CHARACTERS:
            # The server would hang up, which looks like a restart.
            raise psycopg.errors.ProgramLimitExceeded("it takes at most 500 MB in one write")
        cursor.execute(script)
        while cursor.nextset():
            pass
        return cursor.fetchall() if cursor.description else []

    def _connect(self) -> psycopg.Connection:
        connection = psycopg.connect(
            autocommit=True, prepare_threshold=None, **self.address.settings
        )
        connection.execute(f"SET search_path = {SCHEMA}")
        self.connected_at = time.monotonic()
        return connection


class DatabaseError(BlockError):
    def __init__(self, message: str, state: str) -> None:
        super().__init__(message, "storage_error")
        self.state = state
        """PostgreSQL's code for it."""


@contextmanager
def plain_dbos_errors(address: Address) -> Iterator[None]:
    """Raise `UsageError` in place of what DBOS raises when it cannot use the database."""
    from dbos import error as dbos_errors
    from sqlalchemy.exc import DBAPIError

    try:
        yield
    except (DBAPIError, dbos_errors.DBOSException, psycopg.Error) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise _unreachable(address, _reason(cause or error)) from None


def _unreachable(address: Address, reason: str) -> UsageError:
    remedy = "Check the URL, and that PostgreSQL is running and has this database."
    return UsageError(f"Cannot connect to {address}: {reason}. {remedy}", "database_unreachable")


def _with_placeholders(sql: str) -> str:
    """SQLite's `?` as psycopg's `%s`."""
    return sql.replace("%", "%%").replace("?", "%s")


def _reason(error: BaseException) -> str:
    from_server = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    first_line = from_server or str(error).strip().partition("\n")[0]
    return " ".join(first_line.rpartition("failed: ")[2].split()).rstrip(".")
