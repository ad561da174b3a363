"""Looking back: runs, their firings and results, and what they cost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, Literal

from block_runtime.errors import UsageError
from block_runtime.journal.codec import load
from block_runtime.journal.database import MIGRATIONS, Database, Statement, from_picodollars
from block_runtime.journal.request import Request
from block_runtime.journal.slots import place_of
from block_runtime.money import as_text, credits
from block_runtime.results import Cost, Failure, Gap, Notice, Outcome, RunResult

_SUMMARIES = """SELECT run, name, status, sandbox, started, ended, batch_rows, cap, trial,
    (SELECT sum(picodollars) FROM charges WHERE charges.run = page.run),
    (SELECT max(estimated) FROM charges WHERE charges.run = page.run)
    FROM (SELECT * FROM runs WHERE status <> 'pruned' {} ORDER BY started DESC LIMIT ? OFFSET ?)
    AS page ORDER BY started DESC"""
_GROUPS = {"day": "day", "graph": "name", "block": "block"}
_ALL = 1 << 40
PAGE = 1000


@dataclass(frozen=True)
class Summary:
    run_id: str
    name: str
    status: str
    """That of its result, or `running`, or `interrupted` if its process died."""
    sandbox: str
    """Empty for a real run."""
    started: datetime
    ended: datetime | None
    rows: int | None
    """Those of its batch."""
    cap: Decimal
    trial: bool
    usd: Decimal
    estimated: bool

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "sandbox": bool(self.sandbox),
            "started": self.started.isoformat(),
            "ended": self.ended and self.ended.isoformat(),
            "cap": as_text(self.cap),
            "usd": as_text(self.usd),
            "credits": credits(self.usd),
        }


class History:
    """Wherever a run's id is asked for, its first letters will do, and None is the latest run."""

    db: Database

    def is_alive(self, run_id: str) -> bool:
        """Whether some process is working on the run."""
        raise NotImplementedError

    def in_turn(self, item: bytes) -> list[Statement]:
        """What makes the writes about an item take turns. In SQLite all writes do."""
        return []

    def runs(
        self,
        limit: int | None = 20,
        skip: int = 0,
        *,
        name: str | None = None,
        status: str | None = None,
    ) -> list[Summary]:
        """Newest first."""
        open_ended = status in ("running", "interrupted")
        wanted = {"name": name, "status": "running" if open_ended else status}
        terms = {f"AND {column} = ?": value for column, value in wanted.items() if value}
        if not open_ended:
            return self._summaries(" ".join(terms), [*terms.values(), limit or _ALL, skip])
        found = self._summaries(" ".join(terms), [*terms.values(), _ALL, 0])
        return [run for run in found if run.status == status][skip:][:limit]

    def find(self, run_id: str | None = None) -> Summary:
        if run_id is None:
            found = self._summaries("AND trial = 0", [1, 0])
        elif run_id.isascii() and run_id.isalnum():
            start = run_id.lower()
            found = self._summaries(
                "AND run >= ? AND run <= ?", [start, start.ljust(64, "z"), 2, 0]
            )
        else:
            found = []
        if len(found) > 1:
            raise UsageError(f"Several runs begin with '{run_id}'. Give more of it.", "unknown_run")
        if not found:
            what = (
                "No run has been recorded yet."
                if run_id is None
                else f"There is no run '{run_id}'."
            )
            raise UsageError(f"{what} `exa-blocks runs` lists them.", "unknown_run")
        return found[0]

    def request(self, run_id: str | None = None) -> Request:
        query = "SELECT kind, data FROM documents WHERE run = ? AND kind IN ('request', 'inputs')"
        return Request.load(dict(self.db.read(query, (self.find(run_id).run_id,))))

    def result(self, run_id: str | None = None) -> RunResult | None:
        """None while it runs, and if its process died."""
        run = self.find(run_id).run_id
        result = _result(saved) if (saved := self._document(run, "result")) else None
        while result and result.rows and (page := self._document(run, f"rows {len(result.rows)}")):
            result.rows.extend(map(load_outcome, page))
        return result

    def firings(
        self,
        run_id: str | None = None,
        *,
        node: str | None = None,
        row: Sequence[int] | None = None,
        after: int = 0,
        limit: int = 100,
        values: bool = True,
    ) -> list[dict[str, Any]]:
        """A page of a run's log, oldest first. `after` is the `id` that the last page ended with.

        `row` stands for that row and all below it. Of one node and row, the last firing holds.
        Without `values` it has no inputs, outputs, errors or notices, and is quick.
        """
        terms: dict[str, Any] = {"run = ?": self.find(run_id).run_id, "id > ?": after}
        terms |= {"node = ?": node} if node else {}
        terms |= {"place LIKE ?": place_of(list(row)) + "%"} if row else {}
        found = self.db.read(
            f"""SELECT id, node, place, status, picodollars, started, seconds
            {", inputs, data" * values}
            FROM firings WHERE {" AND ".join(terms)} ORDER BY id LIMIT ?""",
            [*terms.values(), limit],
        )
        return [_firing(*columns) for columns in found]

    def export(self, run_id: str | None = None) -> Iterator[dict[str, Any]]:
        """All that is kept of a run: its request, each firing, and its result if it has one."""
        summary = self.find(run_id)
        run_id, request = summary.run_id, self.request(summary.run_id)
        each = [None if isinstance(row, Exception) else row for row in request.each or ()]
        asked = {"graph": request.graph, "inputs": request.inputs, "each": each or None}
        yield {"kind": "run", "version": len(MIGRATIONS), **summary.to_dict(), **asked}
        after = 0
        while page := self.firings(run_id, after=after, limit=PAGE):
            yield from ({"kind": "firing", **firing} for firing in page)
            after = page[-1]["id"]
        if result := self.result(run_id):
            yield {"kind": "result", **result.to_dict()}

    def spending(
        self,
        by: Literal["day", "graph", "block"] = "day",
        *,
        since: date | None = None,
        sandbox: bool = False,
    ) -> dict[str, Decimal]:
        """What real runs cost, pruned ones too; or else what sandbox runs would have."""
        found = self.db.read(
            f"""SELECT {_GROUPS[by]}, sum(picodollars) FROM charges JOIN runs USING (run)
            WHERE sandbox {"<>" if sandbox else "="} '' AND day >= ? GROUP BY 1 ORDER BY 1""",
            (since.isoformat() if since else "",),
        )
        return {label: from_picodollars(amount) for label, amount in found}

    def _document(self, run_id: str, kind: str) -> Any:
        found = self.db.read(
            "SELECT data FROM documents WHERE run = ? AND kind = ?", (run_id, kind)
        )
        return load(found[0][0]) if found else None

    def _summaries(self, terms: str, params: Sequence[Any]) -> list[Summary]:
        return [self._summary(*run) for run in self.db.read(_SUMMARIES.format(terms), params)]

    def _summary(self, run: str, name: str, status: str, sandbox: str, *rest: Any) -> Summary:
        started, ended, rows, cap, trial, amount, estimated = rest
        if status == "running" and not self.is_alive(run):  # it died, or it has just ended
            [(status,)] = self.db.read("SELECT status FROM runs WHERE run = ?", (run,))
            status = "interrupted" if status == "running" else status
        return Summary(
            run,
            name,
            status,
            sandbox,
            datetime.fromtimestamp(started, UTC),
            ended and datetime.fromtimestamp(ended, UTC),
            rows,
            Decimal(cap),
            bool(trial),
            from_picodollars(amount),
            bool(estimated),
        )


def _firing(number: int, node: str, place: str, status: str, *rest: Any) -> dict[str, Any]:
    amount, started, seconds, *values = rest
    firing = {
        "id": number,
        "node": node,
        "row": [int(index) for index in place.split("/") if index],
        "status": status,
        "usd": as_text(from_picodollars(amount)),
        "started": started,
        "seconds": seconds,
    }
    if values:
        inputs, (outputs, notices, errors, _) = map(load, values)
        firing |= {"inputs": inputs, "outputs": outputs, "errors": errors, "notices": notices}
    return firing


def _result(saved: dict[str, Any]) -> RunResult:
    cost = saved["cost"]
    by_node = {node: Decimal(usd) for node, usd in cost["by_node"].items()}
    return RunResult(
        saved["run_id"],
        saved["status"],
        saved["outputs"],
        [Failure(**error) for error in saved["errors"]],
        [Notice(**notice) for notice in saved["notices"]],
        Cost(Decimal(cost["usd"]), cost["estimated"], by_node, cost["elsewhere"]),
        saved["rows"] and [load_outcome(row) for row in saved["rows"]],
    )


def load_outcome(saved: dict[str, Any]) -> Outcome:
    gaps = saved["gaps"] and {name: Gap(gap) for name, gap in saved["gaps"].items()}
    errors = [Failure(**error) for error in saved["errors"]]
    return Outcome(saved["status"], saved["outputs"], errors or (), gaps)
