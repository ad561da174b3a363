"""Which of a run's earlier firings each firing of a resume stands for.

A firing is known by a digest of its node and inputs. All that it writes goes under a *slot*. In a
resumed run, a firing takes over a slot with its digest that no other has taken: that of its own
row if there is one, else one from where rows may have shifted, as when a list has gained items.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from block_runtime.events import RowPath
    from block_runtime.journal.database import Database

_SAME_INPUTS = "run = ? AND batch_row = ? AND digest = ? AND place {0} ?"
_SLOTS = f"""SELECT place, slot, id, 0 FROM firings WHERE {_SAME_INPUTS} AND reusable = 1
    UNION ALL SELECT place, slot, NULL, 1 FROM memos WHERE {_SAME_INPUTS} ORDER BY 4""".format("=")
_NEXT_PLACE = f"""SELECT (SELECT min(place) FROM firings WHERE {_SAME_INPUTS} AND reusable = 1),
    (SELECT min(place) FROM memos WHERE {_SAME_INPUTS})""".format(">")
_KEYS = f"SELECT key FROM memos WHERE {_SAME_INPUTS}".format("=")

_SENT = """SELECT place FROM memos
    WHERE run = ? AND batch_row = ? AND substr(key, 1, 5) = 'sent '"""


def place_of(row: RowPath | list[int]) -> str:
    """A row as text that begins with that of each row around it: `/`, `/3/`, `/3/0/`."""
    return "/" + "%d/" * len(row) % tuple(row)


class Slot(NamedTuple):
    place: str
    number: int
    firing: int | None
    """The id of its firing, if that succeeded."""


@dataclass(slots=True)
class Slots:
    """Those that one row of a batch, or a run without one, had before the resume."""

    db: Database
    run_id: str
    row: RowPath
    """The row of the batch, else `()`."""
    taken: set[int] = field(default_factory=set)
    """Those that firings have taken over or made since the resume."""
    _steady: dict[RowPath, bool] = field(default_factory=dict)
    _sent: set[str] | None = None
    _searched: dict[tuple[bytes, str], str] = field(default_factory=dict)

    def take(self, digest: bytes, row: RowPath) -> Slot | None:
        found = self._free(digest, place_of(row))
        if not found and (within := self.shifted(row)):
            found = self._any_free(digest, within)
        if found:
            self.taken.add(found.number)
        return found

    def open(self, node: bytes, row: RowPath, items: str) -> bool:
        """Note that `node` opens rows for `items` within `row`. False if it has done so before."""
        before = self.keys(node, row)
        self._steady[row] = self._steady.get(row, True) and before <= {items}
        return items not in before

    def keys(self, digest: bytes, row: RowPath) -> set[str]:
        return {key for (key,) in self.db.read(_KEYS, self._where(digest, place_of(row)))}

    def has_sent(self, row: RowPath) -> bool:
        """Whether a request with side effects has gone out from this row, or one within it."""
        if self._sent is None:
            found = self.db.read(_SENT, self._where(b"", "")[:2])
            self._sent = {p[: end + 1] for (p,) in found for end, c in enumerate(p) if c == "/"}
        return place_of(row) in self._sent

    def shifted(self, row: RowPath) -> str | None:
        """The place around `row` within which it may have had another position."""
        for depth in range(len(self.row), len(row)):
            if not self._steady.get(row[:depth]):
                return place_of(row[:depth])
        return None

    def _where(self, digest: bytes, place: str) -> tuple[object, ...]:
        return self.run_id, self.row[0] if self.row else 0, digest, place

    def _free(self, digest: bytes, place: str) -> Slot | None:
        """A finished firing's comes first."""
        found = self.db.read(_SLOTS, self._where(digest, place) * 2)
        return next((Slot(*slot[:3]) for slot in found if slot[1] not in self.taken), None)

    def _any_free(self, digest: bytes, within: str) -> Slot | None:
        """Go on from where the last search for these inputs ended, as many rows may share them."""
        while True:
            after = self._searched.get((digest, within), within)
            [places] = self.db.read(_NEXT_PLACE, self._where(digest, after) * 2)
            place: str = min(filter(None, places), default="")
            if not place.startswith(within):
                return None
            if found := self._free(digest, place):
                return found
            self._searched[digest, within] = place
