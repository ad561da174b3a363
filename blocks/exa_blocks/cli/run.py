"""`exa-blocks run` and `resume`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from block_runtime import UsageError
from exa_blocks.cli import show
from exa_blocks.cli.options import (
    FILE,
    Setup,
    batch_options,
    call_options,
    database_option,
    input_option,
    json_option,
    read_inputs,
    read_rows,
    run_options,
    sandbox_options,
    together,
    with_setup,
)
from exa_blocks.cli.output import Output

if TYPE_CHECKING:
    from block_runtime.plugin import Options, RunDescription

_output_options = together(
    click.option(
        "--out",
        type=FILE,
        help="Write the results to this .csv, .tsv, .xlsx, .json, .jsonl or .md.",
    ),
    click.option("-q", "--quiet", is_flag=True, help="Of a run that is ok, print only its data."),
    click.option("--detach", is_flag=True, help="Hand it to the workers, print its id and exit."),
    database_option(),
)


@click.command()
@click.argument("graph")
@input_option
@batch_options
@_output_options
@run_options
def run(
    graph: str,
    given: tuple[str, ...],
    each: Path | None,
    sheet: str | None,
    out: Path | None,
    quiet: bool,
    detach: bool,
    setup: Setup,
) -> None:
    """Run a graph file, or a template by its name.

    \b
      exa-blocks run research-brief --sandbox -i topic="cancelling asyncio tasks"
      exa-blocks run lead-generation --each companies.csv --out leads.xlsx --budget 20

    `exa-blocks blocks` lists the templates.
    """
    from exa_blocks.templates import load_graph

    loaded = load_graph(graph)
    inputs = read_inputs(loaded, given)
    _check_output(out, each, Path(graph), setup.record, setup.replay)
    options = _output_settings(out) | {"batch": read_rows(loaded, inputs, each, sheet)}
    with setup.new_run(loaded, inputs, options) as prepared:
        Output(out, setup.as_json, quiet, detach).follow(prepared)


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@input_option
@batch_options
@_output_options
@click.option("--resend", is_flag=True, help="Send again the requests that may have taken effect.")
@json_option
@sandbox_options
@call_options
@with_setup
def resume(
    run_id: str | None,
    given: tuple[str, ...],
    each: Path | None,
    sheet: str | None,
    out: Path | None,
    quiet: bool,
    detach: bool,
    resend: bool,
    setup: Setup,
) -> None:
    """Go on with a run, by default the latest. Only what failed or never finished is done.

    -i gives secret inputs again, as they are not stored. --each gives the batch's file again, with
    cells mended.
    """
    from block_runtime.plugin import open_journal

    journal = open_journal(setup.database)
    summary = journal.find(run_id)
    stored = journal.request(summary.run_id)
    _check_output(out, each)
    mended = read_rows(stored.graph, stored.inputs | dict.fromkeys(stored.secrets), each, sheet)
    options = setup.typed_options() | _output_settings(out) | {"batch": mended, "resend": resend}
    resumed = journal.resume(stored, secrets=_secrets(stored, given), **options)
    if not quiet:
        spent = show.usd(summary.usd)
        show.note(f"Resuming {summary.run_id} ({summary.name}): {summary.status}, {spent} spent.")
    Output(out, setup.as_json, quiet, detach).follow(resumed)


def _output_settings(out: Path | None) -> Options:
    """A monitor's items count as seen only once the results are printed or written."""
    return {"output_file": str(out.absolute()) if out else None, "deliver_later": True}


def _check_output(out: Path | None, each: Path | None, *others: Path | None) -> None:
    if out:
        from block_runtime.plugin import check_output

        check_output(out, each)
        if out.resolve() in [path.resolve() for path in others if path]:
            raise UsageError(f"The run needs {out} itself. Give the results another name.")


def _secrets(stored: RunDescription, given: tuple[str, ...]) -> dict[str, Any]:
    secrets = read_inputs(stored.graph, given)
    for name in stored.secrets:
        if name not in secrets and sys.stdin.isatty():
            typed = click.prompt(f"The secret input '{name}'", hide_input=True, err=True)
            secrets |= read_inputs(stored.graph, [f"{name}={typed}"])
    return secrets
