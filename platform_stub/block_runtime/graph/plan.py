"""A graph made ready to run, under whichever rule matches its values to firings."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from block_runtime.block import JsonSchema
from block_runtime.errors import BlockError, Problem, UsageError

if TYPE_CHECKING:
    from block_runtime.calls.credentials import Credentials
    from block_runtime.engine.context import Context
    from block_runtime.engine.matcher import Matcher
    from block_runtime.engine.report import Report
    from block_runtime.engine.run import Run
    from block_runtime.events import RowPath
    from block_runtime.graph.estimate import GraphEstimate
    from block_runtime.graph.model import Graph
    from block_runtime.graph.step import Step

BatchInputs = Sequence[Mapping[str, Any] | BlockError]


class Plan(ABC):
    """It keeps no state of a run. With `problems` it cannot run, and may lack some steps."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.steps: dict[str, Step] = {}
        """By node, sources first."""
        self.problems: list[Problem] = []
        self.list_outputs: set[str] = set()
        """The outputs that have rows, and so give a flat list."""

    @abstractmethod
    def matcher(
        self, run: Run, row: RowPath, done: Callable[[Matcher], None], parent: Context | None
    ) -> Matcher: ...

    @abstractmethod
    def estimate(self, inputs: Mapping[str, Any], each: BatchInputs | None) -> GraphEstimate:
        """The most that a run can cost. Inputs that could not run raise `UsageError`."""

    def check(self, credentials: Credentials | None) -> list[Problem]:
        """Its problems, each with its line. With `credentials`, missing keys too."""
        keys = self.missing_keys(credentials) if credentials else []
        return self.graph.locate([*self.problems, *keys])

    def output_type(self, name: str) -> JsonSchema:
        return {}

    def secret_inputs(self) -> list[str]:
        """The inputs that are marked secret, or linked to a secret pin at any depth."""
        graph = self.graph
        found = {name for name, schema in graph.inputs.items() if schema.get("secret")}
        for name, step in self.steps.items():
            pins = step.child.secret_inputs() if step.child else step.secrets
            links = graph.nodes[name].link if pins and name in graph.nodes else {}
            for pin, source in links.items():
                if pin.split(".")[0] in pins and source.startswith("inputs."):
                    found.add(source.split(".")[1])
        return [name for name in graph.inputs if name in found]

    def why_idle(self, step: Step) -> str:
        """Why a node neither fired nor skipped."""
        return "no value reached it"

    def never_fired(self, report: Report) -> Iterator[tuple[str, str]]:
        for step in self.steps.values():
            if step.name not in report.fired:
                yield step.name, report.skipped.get(step.name) or self.why_idle(step)
            elif step.child:
                yield from step.child.never_fired(report)

    def missing_keys(self, credentials: Credentials) -> list[Problem]:
        """One problem for each key that is needed and absent, at the first node that needs it."""
        found: dict[str, Problem] = {}
        for node, step in self.steps.items():
            if step.block.providers or step.child:
                for error in _missing_keys(step, credentials):
                    problem = Problem(error.code, error.message, ("nodes", node))
                    found.setdefault(error.message, problem)
        return list(found.values())


def _missing_keys(step: Step, credentials: Credentials) -> Sequence[UsageError | Problem]:
    if step.child:
        return step.child.missing_keys(credentials)
    providers = step.block.providers
    missing = [error for p in providers if (error := credentials.missing(p, step.credential))]
    if step.block.needs_all_providers:
        return missing
    return missing[:1] if len(missing) == len(providers) else []
