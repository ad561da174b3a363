"""Begins, ends, resumes and prunes runs."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from block_runtime.calls.credentials import Credentials
from block_runtime.engine.run import Options, Run
from block_runtime.errors import UsageError
from block_runtime.events import Event, RunFinished
from block_runtime.home import home
from block_runtime.journal.codec import Codec, dump
from block_runtime.journal.database import SQLite, from_picodollars, is_locked, take_lock
from block_runtime.journal.history import PAGE, History, Summary
from block_runtime.journal.record import SERVED, Record
from block_runtime.journal.request import Request, base_urls, on_loopback
from block_runtime.money import DEFAULT_CAP, dollars
from block_runtime.text import printable

if TYPE_CHECKING:
    from block_runtime.block import Block
    from block_runtime.graph.model import Graph
    from block_runtime.graph.plan import Plan
    from block_runtime.results import RunResult
    from block_runtime.tables.batch import Batch

_HEADER = """INSERT INTO runs VALUES (?, ?, 'running', ?, ?, NULL, ?, ?, ?)
    ON CONFLICT (run) DO UPDATE SET status = 'running', ended = NULL, cap = excluded.cap"""
_DOCUMENT = """INSERT INTO documents VALUES (?, ?, ?)
    ON CONFLICT (run, kind) DO UPDATE SET data = excluded.data"""
_SPENT = "SELECT node, sum(picodollars), max(estimated) FROM charges WHERE run = ? GROUP BY node"


class Journal(History):
    """Pass one to a run as `journal`. Threads and processes can share it."""

    run_class = Run
    remote = False
    """Whether its runs go to workers, which hold the keys."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = Path(path or home() / "journal.db").absolute()
        self.db = SQLite(self.path)

    def new_run(
        self,
        graph: Graph,
        inputs: Mapping[str, Any] | None = None,
        *,
        batch: Batch | None = None,
        details: Mapping[str, Any] | None = None,
        trial: bool = False,
        **options: Unpack[Options],
    ) -> Run:
        """A run that is recorded once it is executed, with its batch file's cells and `details`."""
        options["journal"] = opening = Opening(self)
        if batch:
            options["each"] = batch.inputs
        run = self.run_class(graph, inputs, **options)
        budget = DEFAULT_CAP if options.get("budget") is None else dollars(options["budget"])
        opening.request = Request.of(
            run, run.ledger.cap if budget is None else budget, batch, details
        )
        opening.request.trial = trial
        return run

    def resume(
        self,
        run_id: str | None = None,
        *,
        secrets: Mapping[str, Any] | None = None,
        batch: Batch | None = None,
        blocks: Iterable[type[Block]] = (),
        request: Request | None = None,
        **options: Unpack[Options],
    ) -> Run:
        """The same run, ready to do what failed or never finished.

        Its cap stays unless `budget` gives another, which takes the place of the graph's own too.
        `batch` or `each` gives its rows again, with cells mended. `blocks` are those that are not
        installed. `request` is the run's own, if the caller has loaded it already.
        """
        summary = self.find(run_id)
        if summary.status == "running":
            raise in_use(summary.run_id)
        request = request or self.request(summary.run_id)
        if isinstance(options.get("budget"), Decimal | int | float | str):
            uncapped = {name: part for name, part in request.graph.items() if name != "budget"}
            request = replace(request, graph=uncapped)
        graph, secrets = request.rebuilt(blocks), dict(secrets or {})
        credentials = options.get("credentials") or Credentials()
        self.check_sandbox(summary, graph.plan(), credentials)
        if summary.usd and not summary.sandbox and not self.remote:
            for name in {*on_loopback(graph.plan(), credentials)} - {*request.on_loopback}:
                raise _wrong_sandbox(summary, f"Unset the base URL of {name}, which is local now.")
        rows = batch.inputs if batch else options.get("each")
        _check_secrets(request, secrets, has_rows=rows is not None)
        if rows is None:
            options["each"], batch = request.each, request.batch
        else:
            options["each"] = rows = list(rows)
            request.check_mended(rows)
        if options.get("budget") is None:
            options["budget"] = request.budget
        inputs = request.inputs | secrets
        run = self.new_run(graph, inputs, batch=batch, details=request.details, **options)
        run.id, run.now = summary.run_id, summary.started
        opening = run._journal
        assert isinstance(opening, Opening) and opening.request
        opening.request.trial = request.trial
        return run

    def cancel(self, run_id: str) -> None:
        """Only a run on workers can be stopped from elsewhere."""
        if (summary := self.find(run_id)).status == "running":
            message = f"The run {summary.run_id} is not on workers. Stop it where it was started."
            raise UsageError(message, "run_in_use")

    def prune(self, run_ids: Iterable[str]) -> int:
        """Delete runs, but those under way, and count them. Spending and seen items stay."""
        pruned = 0
        for run_id in run_ids:
            if release := self.lock(run_id := self.find(run_id).run_id):
                tables, run = ("documents", "firings", "memos"), [(run_id,)]
                try:
                    self.db.write(
                        *((f"DELETE FROM {table} WHERE run = ?", run) for table in tables),
                        ("UPDATE runs SET status = 'pruned' WHERE run = ?", run),
                    )
                finally:
                    release()
                self.drop_lock(run_id)
                pruned += 1
        if pruned:
            gone = "SELECT run FROM runs WHERE status = 'pruned'"
            self.db.write((f"DELETE FROM seen WHERE delivered = 0 AND run IN ({gone})", [()]))
            # Shrinking holds the file for long, which would stall other runs.
            if isinstance(self.db, SQLite) and not self.runs(1, status="running"):
                self.db.shrink()
        return pruned

    def open(self, run: Run) -> Record:
        return Opening(self, Request.of(run, run.ledger.cap, None, None)).open(run)

    def begin(self, run: Run, request: Request) -> None:
        """Put a run down as running. What it spent before a resume goes on its bill."""
        name = printable(run.graph.name.encode(errors="replace").decode())
        rows = None if run.each is None else len(run.each)
        header = run.id, name, run.credentials.sandbox or "", run.now.timestamp(), rows
        self.db.write(
            (_HEADER, [(*header, str(run.ledger.cap), int(request.trial))]),
            (_DOCUMENT, [(run.id, *item) for item in request.dump(Codec(run)).items()]),
            ("DELETE FROM documents WHERE run = ? AND kind = 'result'", [(run.id,)]),
        )
        for spent in self.spent(run.id):
            run.carry_over(*spent)

    def spent(self, run_id: str) -> list[tuple[str, Decimal, bool]]:
        """Each node's charges so far, and whether any is an estimate."""
        found = self.db.read(_SPENT, (run_id,))
        return [(node, from_picodollars(amount), bool(guess)) for node, amount, guess in found]

    def end(self, result: RunResult, dump: Callable[[Any], bytes] = dump) -> None:
        """A batch's rows are stored a page at a time, to spare memory, and the first page last."""
        run, rows = result.run_id, result.rows
        for start in range(PAGE, len(rows or ()), PAGE):
            page = dump(rows and rows[start : start + PAGE])
            self.db.write((_DOCUMENT, [(run, f"rows {start}", page)]))
        ending = "UPDATE runs SET status = ?, ended = ? WHERE run = ?"
        self.db.write(
            (ending, [(result.status, time.time(), run)]),
            (_DOCUMENT, [(run, "result", dump(replace(result, rows=rows and rows[:PAGE])))]),
        )

    def note(self, run_id: str, kind: str, value: Any) -> None:
        """Keep JSON data with a run, for `noted` to give back."""
        self.db.write((_DOCUMENT, [(run_id, f"note {kind}", dump(value))]))

    def noted(self, run_id: str, kind: str) -> Any:
        return self._document(run_id, f"note {kind}")

    def check_sandbox(self, summary: Summary, plan: Plan, credentials: Credentials) -> None:
        """Sandbox output and real output never meet in one run."""
        if summary.sandbox == SERVED and base_urls(plan, credentials):
            return
        if bool(summary.sandbox) != bool(credentials.sandbox):
            raise _wrong_sandbox(summary, f"{'Add' if summary.sandbox else 'Leave out'} --sandbox.")

    def lock(self, run_id: str) -> Callable[[], None] | None:
        """Keep others from the run, and give a way to let go. None if another has it."""
        return take_lock(self._lock_file(run_id))

    def drop_lock(self, run_id: str) -> None:
        """Tidy up after a run that has no work left, for which a race would do no harm."""
        with suppress(OSError):
            self._lock_file(run_id).unlink()

    def is_alive(self, run_id: str) -> bool:
        return is_locked(self._lock_file(run_id))

    def _lock_file(self, run_id: str) -> Path:
        return self.path.with_name(f"{self.path.name}-locks") / run_id


@dataclass
class Opening:
    """Stands for the journal in one run, and holds what the run was asked to do."""

    journal: Journal
    request: Request | None = None

    def open(self, run: Run) -> Record:
        assert self.request
        if not (release := self.journal.lock(run.id)):
            raise in_use(run.id)
        try:
            self.journal.begin(run, self.request)
            return _WholeRecord(self.journal, run, release)
        except BaseException:
            release()
            raise


class _WholeRecord(Record):
    """The record of a run that one process does alone, and so ends too."""

    def __init__(self, journal: Journal, run: Run, release: Callable[[], None]) -> None:
        super().__init__(journal, run)
        self._journal = journal
        self._release: Callable[[], None] | None = release

    def on_event(self, event: Event) -> None:
        if type(event) is not RunFinished:
            super().on_event(event)
            return
        try:
            super().on_event(event)
            with self.unless_told():
                self._journal.end(event.result, self.codec.dump)
        finally:
            if not self.holds_delivery:
                self.close()

    def close(self) -> None:
        release, self._release = self._release, None
        if release:
            release()
            if self.run.result and self.run.result.status == "ok":
                self._journal.drop_lock(self.run.id)


def in_use(run_id: str) -> UsageError:
    return UsageError(f"The run {run_id} is under way. Wait for it, or stop it.", "run_in_use")


def _wrong_sandbox(run: Summary, remedy: str) -> UsageError:
    kind = "sandbox" if run.sandbox else "real"
    message = f"{run.run_id} is a {kind} run, and can go on only as one. {remedy}"
    return UsageError(message, "wrong_sandbox")


def _check_secrets(request: Request, secrets: Mapping[str, Any], *, has_rows: bool) -> None:
    for name in secrets:
        if name not in request.secrets:
            message = (
                f"A resume keeps its inputs, and '{name}' is no secret that it has to ask for."
            )
            raise UsageError(f"{message} To change an input, start a new run.", "invalid_input")
    for name in request.secrets:
        if name not in secrets:
            message = f"The input '{name}' is secret, so it was not stored."
            raise UsageError(f"{message} Give it again, as in -i {name}=VALUE.", "missing_secret")
    if request.secret_columns and not has_rows:
        message = f"The column '{request.secret_columns[0]}' is secret, so it was not stored."
        raise UsageError(f"{message} Give the rows again, with --each FILE.", "missing_secret")
