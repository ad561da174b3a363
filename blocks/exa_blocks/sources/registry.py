"""Finds the installed search sources through their entry-point group.

An entry point has its provider's name, and points to a subclass of `SearchSource`.
"""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from inspect import iscoroutinefunction
from typing import NamedTuple

from block_runtime import UsageError
from block_runtime.plugin import suggest
from exa_blocks.sources.model import SearchSource

GROUP = "exa_blocks.sources"


class _LoadedSources(NamedTuple):
    working: dict[str, SearchSource]
    broken: dict[str, str]


def installed_sources() -> Mapping[str, SearchSource]:
    """Every source that loads, by name, in order of preference."""
    return _load_all().working


def broken_sources() -> Mapping[str, str]:
    """The entry points that cannot load, by name, each with a message that says why."""
    return _load_all().broken


def find_source(name: str) -> SearchSource:
    """The source of that name. Raises `UsageError` if it is broken or not installed."""
    working, broken = _load_all()
    if name in working:
        return working[name]
    if name in broken:
        raise UsageError(broken[name], "broken_plugin")
    raise UsageError(f"There is no provider '{name}'.{suggest(name, working)}")


@cache
def _load_all() -> _LoadedSources:
    working: dict[str, SearchSource] = {}
    broken: dict[str, str] = {}
    # Ours load first, so that no plugin can take one of their names.
    for entry in sorted(entry_points(group=GROUP), key=lambda e: (not _is_ours(e), e.name)):
        try:
            if entry.name in working:
                raise ValueError("another source has that name")
            working[entry.name] = _load(entry)
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}".partition("\n")[0].rstrip(".")
            broken[entry.name] = (
                f"The source '{entry.name}' ({entry.value}) cannot load: {cause}. "
                "Repair or uninstall it."
            )
    if not working:
        message = "No search source is registered. Install exa-blocks again with pip."
        raise UsageError(message, "broken_plugin")
    by_preference = sorted(working.items(), key=lambda item: item[1].preference)
    return _LoadedSources(dict(by_preference), broken)


def _is_ours(entry: EntryPoint) -> bool:
    return entry.value.startswith("exa_blocks.sources.")


def _load(entry: EntryPoint) -> SearchSource:
    declared = entry.load()
    if not (isinstance(declared, type) and issubclass(declared, SearchSource)):
        raise TypeError("it is not a subclass of SearchSource")
    source = declared()
    if not _is_ours(entry):  # ours are tested, and this would slow every start
        _check(source, entry.name)
    return source


def _check(source: SearchSource, name: str) -> None:
    """Raises for a fault that would otherwise show only in a search of all the sources."""
    if not (hasattr(source, "id") and hasattr(source, "name")):
        raise TypeError("it needs an `id` (a UUID) and a `name`")
    if not re.fullmatch("[a-z][a-z0-9_]*", name):
        raise ValueError("its entry point's name must be of small letters, digits and underscores")
    if [provider.name for provider in source.providers] != [name]:
        raise ValueError(f"its `providers` must be one Provider, named '{name}'")
    if type(source).search is SearchSource.search or not iscoroutinefunction(source.search):
        raise TypeError("it needs an `async def search`")
    if type(source).price is SearchSource.price or not isinstance(source.price(1), Decimal):
        raise TypeError("it needs a `price` that returns a Decimal")
    if not isinstance(source.preference, int):
        raise TypeError("its `preference` must be a whole number")
    source.describe()
