"""The credentials file of OpenClaw's search-layer skill."""

import json
from pathlib import Path
from typing import Any

from block_runtime import Credentials, Provider, UsageError
from exa_blocks.sources.registry import installed_sources


def with_openclaw_keys(credentials: Credentials) -> Credentials:
    """`credentials`, with the file's keys for the sources that have none."""
    home_file = Path.home() / ".openclaw" / "credentials" / "search.json"
    file = home_file if home_file.is_file() else Path("credentials", "search.json")
    if not file.is_file() or credentials.sandbox:
        return credentials
    entries = _read_entries(file)
    variables: dict[str, str] = {}
    for name, source in installed_sources().items():
        key = credentials.key(source.provider)
        if credentials.has_dotenv_address(source.provider):  # it never gets a stored key
            continue
        offered = _offered_settings(source.provider, entries.get(name, {}), key, file == home_file)
        for variable, value in offered.items():
            if value and not credentials.setting(variable):
                variables[variable] = str(value)
    return Credentials(credentials.keys, variables | credentials.variables)


def _read_entries(file: Path) -> dict[str, dict[str, Any]]:
    """Each source's entry, by its name in lower case. An entry may be saved as a bare key."""
    try:
        return {
            name.lower(): entry if isinstance(entry, dict) else {"apiKey": entry}
            for name, entry in json.loads(file.read_bytes()).items()
        }
    except (OSError, ValueError, AttributeError):
        message = f'Cannot read {file}. It should be JSON such as {{"exa": "KEY"}}.'
        raise UsageError(message, "invalid_credentials_file") from None


def _offered_settings(
    provider: Provider, entry: dict[str, Any], key: str | None, in_home: bool
) -> dict[str, Any]:
    """The settings to take from an entry, by variable. `key` is the user's own, if any."""
    settings = {"GROK_MODEL": entry.get("model")} if provider.name == "grok" else {}
    saved_key = entry.get("apiKey")
    if not key:
        settings[provider.key_variable] = saved_key
    # A key goes only to an address that was saved beside it, or alone in the user's own file.
    # The working folder's file may have come with someone else's project.
    if not key or saved_key == key or (in_home and not saved_key):
        settings[provider.url_variable] = entry.get("apiUrl")
    return settings
