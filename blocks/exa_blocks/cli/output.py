"""Hands over a run's results: to the terminal, or to the file of `--out`."""

from __future__ import annotations

import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from block_runtime import UsageError
from exa_blocks.cli import show

if TYPE_CHECKING:
    from block_runtime import RunResult
    from block_runtime.plugin import Batch, PreparedRun, Store


@dataclass
class Output:
    path: Path | None
    as_json: bool
    quiet: bool
    detach: bool

    def follow(self, run: PreparedRun) -> NoReturn:
        """Watch the run, hand over its results, and exit with its code."""
        from exa_blocks.cli.watch import watch

        if self.detach:
            self._submit(run)
        with ExitStack() as stack:
            stack.callback(run.release)
            result = watch(run, progress=not self.quiet)
            try:
                self._hand_over(run, result)
                run.deliver()
            except UsageError as error:  # money may have been spent, so this is no wrong call
                show.report(result)
                show.note(f"Error ({error.code}): {error.message}", "red")
                if run.journal:
                    show.note(f"To get the results again: exa-blocks resume {run.id} --out FILE")
                sys.exit(1)
        if result.status != "ok" or not self.quiet:
            self._report(run, result)
        sys.exit(result.exit_code)

    def _report(self, run: PreparedRun, result: RunResult) -> None:
        if not run.journal:
            show.report(result)
            return
        show.report(result, (*show.TOLD_AT_ONCE, "over_budget"))
        path = self.path or run.description.output_file
        out = f' --out "{path}"' if path else ""
        if result.status != "ok":
            show.note(_how_to_go_on(run, result, out))
        elif path and not self.path:
            show.note(f"To write the results:\n  exa-blocks runs export {run.id}{out}")

    def _submit(self, run: PreparedRun) -> NoReturn:
        import anyio

        later = (
            f"`exa-blocks runs export {run.id} --out FILE` writes the results once it has ended."
        )
        if self.path and run.on_workers:
            raise UsageError(f"--detach cannot wait for --out. {later.replace(run.id, 'RUN')}")
        anyio.run(run.submit)
        for notice in run.report.notices:
            show.note(show.notice(notice), "yellow")
        if self.as_json:
            show.data({"run_id": run.id, "status": "running"})
        else:
            show.text(run.id)
        if not self.quiet:
            show.note(later)
        sys.exit(0)

    def _hand_over(self, run: PreparedRun, result: RunResult) -> None:
        batch = run.description.batch
        try:
            if self.as_json:
                show.result_as_data(result)
            elif not self.path:
                show.results(result, batch)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise UsageError(f"Cannot print the results: {error.strerror}.", "unwritable") from None
        if self.path:
            write_out(self.path, result, batch, run.journal, quiet=self.quiet)


def _how_to_go_on(run: PreparedRun, result: RunResult, out: str) -> str:
    """The command that resumes a run which is not `ok`. `out` is its --out option, or empty."""
    if run.description.batch and any(error.row and not error.node for error in result.errors):
        out = f" --each MENDED_FILE{out}"
    if result.status == "over_budget" and any(n.code == "over_budget" for n in result.notices):
        return (
            f"It stopped at its cap of {show.usd(run.ledger.cap)}. To go on, give a higher total:\n"
            f"  exa-blocks resume {run.id} --budget USD{out}"
        )
    resend = " [--resend]" if any(error.code == "maybe_sent" for error in result.errors) else ""
    return f"To do what is left:\n  exa-blocks resume {run.id}{out}{resend}"


def write_out(
    path: Path,
    result: RunResult,
    batch: Batch | None,
    journal: Store | None,
    *,
    quiet: bool = False,
) -> None:
    """A run that stopped short, or gave nothing, replaces no file but such a one of its own.

    A cancelled run may have less than it had before its resume, so it replaces none at all.
    """
    from block_runtime.plugin import write_results

    complete = result.status in ("ok", "partial")
    spare = path.with_stem(f"{path.stem}.incomplete")
    own = _own_unfinished_file(result, journal)
    may_replace = complete or (own == _stamp(path) and result.status != "cancelled")
    target = path if may_replace or not path.exists() else spare
    for notice in write_results(target, result, batch):
        show.note(f"Note: {notice}", "yellow")
    if complete:
        if not quiet:
            show.note(f"Wrote {path}.")
        if own == _stamp(spare):
            with suppress(OSError):
                spare.unlink()
        return
    if target == spare:
        show.note(
            f"Wrote {spare}. {path} is left as it was, as this run is not complete.", "yellow"
        )
    else:
        show.note(f"Wrote {path}, with what was finished.")
    if journal:
        with suppress(UsageError):
            journal.note_unfinished_file(result.run_id, _stamp(target))


def _own_unfinished_file(result: RunResult, journal: Store | None) -> str | None:
    """The stamp of the file that an earlier attempt left its unfinished results in."""
    with suppress(UsageError):  # what was paid for is written, whatever ails the journal
        return (journal.unfinished_file(result.run_id) or None) if journal else None
    return None


def _stamp(path: Path) -> str:
    """Changes when anyone writes the file."""
    with suppress(OSError):
        return f"{path.stat().st_mtime_ns} {path.stat().st_size} {path.absolute()}"
    return ""
