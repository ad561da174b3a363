"""What a run gives back. `--json` prints the same fields."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from decimal import Decimal
from enum import IntEnum
from typing import Any, ClassVar, Literal

from block_runtime.money import as_text, credits

Status = Literal["ok", "partial", "failed", "over_budget", "cancelled"]
EXIT_CODES = {"ok": 0, "failed": 1, "partial": 3, "over_budget": 3, "cancelled": 130}


@dataclass(slots=True)
class Notice:
    kind: ClassVar = "notice"
    node: str | None
    code: str
    message: str


@dataclass(slots=True)
class Failure:
    kind: ClassVar = "failure"
    node: str | None
    row: list[int]
    code: str
    message: str


class Gap(IntEnum):
    """Why a pin has no value in a row. Where several meet, the greatest holds."""

    NOTHING = 1
    FAILED = 2
    CUT = 3


@dataclass(slots=True)
class Outcome:
    """How the graph fared on one set of inputs: a row of a batch, or a nested graph."""

    status: Status
    outputs: dict[str, Any]
    errors: Sequence[Failure] = ()
    gaps: Mapping[str, Gap] | None = None
    """The outputs that are missing or not whole."""

    def to_dict(self) -> dict[str, Any]:
        errors = [asdict(error) for error in self.errors]
        return {"status": self.status, "outputs": self.outputs, "errors": errors}


@dataclass(frozen=True)
class Cost:
    usd: Decimal
    estimated: bool
    by_node: Mapping[str, Decimal]
    elsewhere: Mapping[str, int] = field(default_factory=dict)
    """Counts of work that a provider bills apart, and that `usd` leaves out."""

    @property
    def credits(self) -> int:
        return credits(self.usd)

    def to_dict(self) -> dict[str, Any]:
        return {
            "usd": as_text(self.usd),
            "credits": self.credits,
            "estimated": self.estimated,
            "by_node": {node: as_text(usd) for node, usd in self.by_node.items()},
            **({"elsewhere": dict(self.elsewhere)} if self.elsewhere else {}),
        }


@dataclass(frozen=True)
class RunResult:
    run_id: str
    status: Status
    outputs: dict[str, Any]
    errors: list[Failure]
    notices: list[Notice]
    cost: Cost
    rows: list[Outcome] | None = field(default=None, repr=False)
    """For a batch, the outcome of each of its rows, in their order."""

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]

    def to_dict(self) -> dict[str, Any]:
        return {
            "run_id": self.run_id,
            "status": self.status,
            "outputs": self.outputs,
            "errors": [asdict(error) for error in self.errors],
            "notices": [asdict(notice) for notice in self.notices],
            "cost": self.cost.to_dict(),
            **({} if self.rows is None else {"rows": [row.to_dict() for row in self.rows]}),
        }


def has_output(outputs: Mapping[str, Any]) -> bool:
    return any(value not in (None, []) for value in outputs.values())


def status_of(gave_output: bool, *, failed: bool, cut: bool, cancelled: bool) -> Status:
    if cancelled or cut:
        return "cancelled" if cancelled else "over_budget"
    if not failed:
        return "ok"
    return "partial" if gave_output else "failed"


def joined(rows: Sequence[Outcome], names: Iterable[str], lists: Iterable[str]) -> dict[str, Any]:
    """A batch's outputs: for each name one flat list, in row order. `lists` have rows within."""
    flat = set(lists)
    return {
        name: [item for row in rows for item in row.outputs[name]]
        if name in flat
        else [row.outputs[name] for row in rows if not (row.gaps and name in row.gaps)]
        for name in names
    }
