"""The options that commands share, and what they set up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, fields
from decimal import Decimal
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from block_runtime.errors import UsageError, suggest
from block_runtime.money import DEFAULT_CAP, dollars

if TYPE_CHECKING:
    from block_runtime import Credentials, Graph, Run, RunResult
    from block_runtime.engine.run import Options
    from block_runtime.events import Event
    from block_runtime.tables import Batch

F = TypeVar("F", bound=Callable[..., Any])
FILE = click.Path(dir_okay=False, path_type=Path)


@dataclass(frozen=True)
class Setup:
    """How the person at the shell wants things run."""

    as_json: bool = False
    sandbox: bool = False
    docs: Path | None = None
    budget: Decimal | None = None
    no_cache: bool = False
    cache_minutes: float = 15
    allow_private: bool = False
    record: Path | None = None
    replay: Path | None = None
    database: str | None = field(default=None, repr=False)

    @contextmanager
    def options(self) -> Iterator[Options]:
        """A run's options. The sandbox serves, and the tape records, until the `with` ends."""
        from block_runtime.calls.cache import Cache

        if self.record and self.replay:
            raise UsageError("Give either --record or --replay.")
        with ExitStack() as stack:
            options: Options = {"credentials": self._credentials(stack), "budget": self.budget}
            if not self.no_cache:
                options["cache"] = Cache(ttl=self.cache_minutes * 60)
            if path := self.record or self.replay:
                from block_runtime.calls.tape import Tape

                tape = Tape(path, "record" if self.record else "replay")
                options["tape"] = stack.enter_context(tape)
            yield options

    def run(
        self,
        graph: Graph,
        inputs: Mapping[str, Any],
        *,
        listeners: Iterable[Callable[[Event], None]] = (),
        progress: bool = True,
    ) -> RunResult:
        """Run a graph in the foreground. After Ctrl-C it gives what was finished."""
        from exa_blocks.cli.watch import watch

        with self.options() as options:
            options["listeners"] = listeners
            return watch(self.new_run(graph, inputs, options), progress=progress)

    def new_run(
        self, graph: Graph, inputs: Mapping[str, Any], options: Options, batch: Batch | None = None
    ) -> Run:
        """A run in the journal. A replay is a test, and leaves no trace there."""
        from block_runtime.engine.run import Run
        from block_runtime.journal import open_journal

        if self.replay:
            options["each"] = batch.inputs if batch else None
            return Run(graph, inputs, **options)
        details = {
            "docs": self.docs and str(self.docs.expanduser().absolute()),
            "no_cache": self.no_cache or not self.cache_minutes,
            "allow_private": self.allow_private,
        }
        journal = open_journal(self.database)
        return journal.new_run(graph, inputs, batch=batch, details=details, **options)

    def _credentials(self, stack: ExitStack) -> Credentials:
        from block_runtime.calls.credentials import Credentials
        from block_runtime.calls.guard import ALLOW_PRIVATE

        if self.docs and not self.sandbox:
            raise UsageError("--docs gives the sandbox its pages. Add --sandbox.")
        if self.sandbox:
            from exa_blocks.sandbox import Sandbox

            credentials = stack.enter_context(Sandbox(self.docs)).credentials
        else:
            credentials = Credentials()
        if self.allow_private:
            credentials.variables[ALLOW_PRIVATE] = "1"
        return credentials


def _amount(ctx: click.Context, option: click.Parameter, text: str | None) -> Decimal | None:
    if text is not None and dollars(text) is None:
        raise click.BadParameter(f"'{text}' is no amount. Give US dollars, such as 2.50.")
    return dollars(text)


def _setting(variable: str) -> str | None:
    from block_runtime.calls.credentials import Credentials

    return Credentials().setting(variable)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
input_option = click.option(
    "-i", "--input", "given", multiple=True, metavar="NAME=VALUE", help="An input. Repeatable."
)
budget_option = click.option(
    "--budget",
    callback=_amount,
    metavar="USD",
    help=f"The most that the run may cost, its resumes included. A new run has ${DEFAULT_CAP}.",
)
database_option = partial(
    click.option,
    "--database",
    default=partial(_setting, "EXA_BLOCKS_DATABASE_URL"),
    metavar="URL",
    help="The PostgreSQL database of your workers. By default EXA_BLOCKS_DATABASE_URL.",
)
sandbox_options = together(
    click.option("--sandbox", is_flag=True, help="Use a free local stand-in for the providers."),
    click.option(
        "--docs",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Have the sandbox search these files, not Python's standard library.",
    ),
)
call_options = together(
    budget_option,
    click.option("--no-cache", is_flag=True, help="Neither read nor keep cached replies."),
    click.option(
        "--cache-minutes",
        type=click.FloatRange(0),
        default=lambda: _setting("EXA_BLOCKS_CACHE_MINUTES") or Setup.cache_minutes,
        metavar="N",
        help="How long a reply is used again. By default 15; 0 turns the cache off.",
    ),
    click.option("--allow-private", is_flag=True, help="Let blocks reach private addresses."),
)
batch_options = together(
    click.option(
        "--each",
        type=FILE,
        help="One row of inputs for each row of this CSV, TSV, xlsx, JSON or JSON Lines file.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet to read, in an xlsx file."),
)
_tape_options = together(
    click.option("--record", type=FILE, help="Save the calls and their replies in this file."),
    click.option("--replay", type=FILE, help="Answer calls from a recording, with no network."),
)


def with_setup(command: Callable[..., None]) -> Callable[..., None]:
    """Hand the shared options to a command as one argument, `setup`."""

    @wraps(command)
    def call(**arguments: Any) -> None:
        shared = {f.name: arguments.pop(f.name) for f in fields(Setup) if f.name in arguments}
        command(setup=Setup(**shared), **arguments)

    return call


run_options = together(json_option, sandbox_options, call_options, _tape_options, with_setup)


def read_inputs(graph: Graph, given: Iterable[str]) -> dict[str, Any]:
    """The values of `-i NAME=VALUE`, each as the type that the graph declares."""
    inputs: dict[str, Any] = {}
    for pair in given:
        from block_runtime.tables.cells import from_text, name_key

        typed, equals, text = pair.partition("=")
        if not equals:
            raise UsageError("Write each input as -i NAME=VALUE.", "invalid_input")
        alike = (name for name in graph.inputs if name_key(name) == name_key(typed))
        name = typed if typed in graph.inputs else next(alike, None)
        if name is None:
            message = f"The graph has no input '{typed}'.{suggest(typed, graph.inputs)}"
            raise UsageError(message, "unknown_input")
        if name in inputs:
            message = f"The input '{name}' is given twice. For a list, write -i {name}=a,b."
            raise UsageError(message, "invalid_input")
        try:
            inputs[name] = from_text(text, graph.inputs[name])
        except UsageError as error:
            raise UsageError(f"The input '{name}': {error}", "invalid_input") from None
    return inputs


def read_rows(
    graph: Graph, inputs: Mapping[str, Any], each: Path | None, sheet: str | None
) -> Batch | None:
    """The batch of `--each`. What is worth knowing of its file is told at once."""
    if not each:
        if sheet:
            raise UsageError("--sheet names a sheet of the file given with --each. Add that.")
        return None
    from block_runtime.tables import read_batch
    from exa_blocks.cli import show

    batch = read_batch(each, graph.inputs, given=inputs, sheet=sheet)
    for notice in batch.notices:
        show.note(f"Note: {notice}", "yellow")
    return batch
