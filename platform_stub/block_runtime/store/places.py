"""A row's path as text, which begins with that of each row around it: `/`, `/3/`, `/3/0/`."""

from collections.abc import Sequence


def place_of(row: Sequence[int]) -> str:
    return "/" + "%d/" * len(row) % tuple(row)


def row_at(place: str) -> list[int]:
    return [int(index) for index in place.split("/") if index]
