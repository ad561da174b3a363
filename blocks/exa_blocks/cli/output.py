"""Hands over a run's results: to the terminal, or to the file of `--out`."""

from __future__ import annotations

import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from block_runtime.errors import UsageError
from exa_blocks.cli import show

if TYPE_CHECKING:
    from block_runtime import Journal, Run, RunResult
    from block_runtime.tables import Batch


@dataclass
class Output:
    batch: Batch | None
    path: Path | None
    as_json: bool
    quiet: bool
    detach: bool

    def follow(self, run: Run) -> NoReturn:
        """Watch the run, hand over its results, and exit with its code."""
        from block_runtime.events import Event, RunStarted
        from block_runtime.journal import Record
        from block_runtime.journal.journal import Opening
        from exa_blocks.cli.watch import watch

        journal = run._journal.journal if isinstance(run._journal, Opening) else None
        if self.detach:
            self._submit(run)

        def begin(event: Event) -> None:
            if type(event) is RunStarted and isinstance(run.record, Record):
                run.record.holds_delivery = True
                if journal and self.path:
                    journal.note(run.id, "out", str(self.path.absolute()))

        run.listeners.append(begin)
        result = watch(run, progress=not self.quiet)
        record = run.record if isinstance(run.record, Record) else None
        try:
            self._hand_over(result, journal)
            if record:
                record.deliver()
        except UsageError as error:  # money may have been spent, so this is no wrong call
            show.report(result)
            show.note(f"Error ({error.code}): {error.message}", "red")
            if journal:
                show.note(f"To get the results again: exa-blocks resume {run.id} --out FILE")
            sys.exit(1)
        finally:
            if record:
                record.close()
        if result.status != "ok" or not self.quiet:
            show.report(
                result, (*show.TOLD_AT_ONCE, "over_budget") if journal else show.TOLD_AT_ONCE
            )
            if journal:
                self._tell_way_on(run, result, journal)
        sys.exit(result.exit_code)

    def _tell_way_on(self, run: Run, result: RunResult, journal: Journal) -> None:
        with suppress(UsageError):  # the journal's fault has been told
            path = self.path or journal.noted(run.id, "out")
            out = f' --out "{path}"' if path else ""
            codes = {error.code for error in result.errors}
            if self.batch and any(not error.node and error.row for error in result.errors):
                out = f" --each MENDED_FILE{out}"
            if result.status == "over_budget" and any(
                n.code == "over_budget" for n in result.notices
            ):
                cap = show.usd(run.ledger.cap)
                show.note(f"It stopped at its cap of {cap}. To go on, give a higher total:")
                show.note(f"  exa-blocks resume {run.id} --budget USD{out}")
            elif result.status != "ok":
                resend = " [--resend]" * ("maybe_sent" in codes)
                show.note(f"To do what is left:\n  exa-blocks resume {run.id}{out}{resend}")
            elif path and not self.path:
                show.note(f"To write the results:\n  exa-blocks runs export {run.id}{out}")

    def _submit(self, run: Run) -> NoReturn:
        import asyncio

        if not (submit := getattr(run, "submit", None)):
            raise UsageError("--detach needs --database, and a run that workers can do.")
        later = (
            f"`exa-blocks runs export {run.id} --out FILE` writes the results once it has ended."
        )
        if self.path:
            raise UsageError(f"--detach cannot wait for --out. {later.replace(run.id, 'RUN')}")
        asyncio.run(submit())
        for notice in run.report.notices:
            show.note(show.notice(notice), "yellow")
        show.data({"run_id": run.id, "status": "running"}) if self.as_json else show.text(run.id)
        if not self.quiet:
            show.note(later)
        sys.exit(0)

    def _hand_over(self, result: RunResult, journal: Journal | None) -> None:
        try:
            if self.as_json:
                show.result_as_data(result)
            elif not self.path:
                show.results(result, self.batch)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise UsageError(f"Cannot print the results: {error.strerror}.", "unwritable") from None
        if self.path:
            write_out(self.path, result, self.batch, journal, quiet=self.quiet)


def write_out(
    path: Path,
    result: RunResult,
    batch: Batch | None,
    journal: Journal | None,
    *,
    quiet: bool = False,
) -> None:
    """A run that stopped short, or gave nothing, replaces no file but such a one of its own.

    A cancelled run may have less than it had before its resume, so it replaces none at all.
    """
    from block_runtime.tables import write_results

    complete = result.status in ("ok", "partial")
    spare = path.with_stem(f"{path.stem}.incomplete")
    own = None
    if journal:
        with suppress(UsageError):  # what was paid for is written, whatever ails the journal
            own = journal.noted(result.run_id, "incomplete")
    is_own = own == _stamp(path) and result.status != "cancelled"
    target = path if complete or is_own or not path.exists() else spare
    for notice in write_results(target, result, batch):
        show.note(f"Note: {notice}", "yellow")
    if target == spare:
        show.note(
            f"Wrote {spare}. {path} is left as it was, as this run is not complete.", "yellow"
        )
    elif not (quiet and complete):
        show.note(f"Wrote {path}{'' if complete else ', with what was finished'}.")
    with suppress(UsageError, OSError):
        if complete and own and own == _stamp(spare):
            spare.unlink()
        elif not complete and journal:
            journal.note(result.run_id, "incomplete", _stamp(target))


def _stamp(path: Path) -> str:
    """Changes when anyone writes the file."""
    with suppress(OSError):
        return f"{path.stat().st_mtime_ns} {path.stat().st_size} {path.absolute()}"
    return ""
