"""The credentials file of OpenClaw's search-layer skill."""

import json
from pathlib import Path

from block_runtime import Credentials, UsageError
from exa_blocks.research.gather import SOURCES


def with_openclaw_keys(credentials: Credentials) -> Credentials:
    """`credentials`, with the file's keys for the sources that have none."""
    own = Path.home() / ".openclaw" / "credentials" / "search.json"
    files = (own, Path("credentials", "search.json"))
    file = next((file for file in files if file.is_file()), None)
    if not file or credentials.sandbox:
        return credentials
    try:
        saved = json.loads(file.read_bytes())
        entries = {name.lower(): entry for name, entry in saved.items()}
    except (OSError, ValueError, AttributeError):
        message = f'Cannot read {file}. It should be JSON such as {{"exa": "KEY"}}.'
        raise UsageError(message, "invalid_credentials_file") from None
    variables: dict[str, str] = {}
    for name, source in SOURCES.items():
        provider, entry = source.provider, entries.get(name)
        entry = entry if isinstance(entry, dict) else {"apiKey": entry}
        offered = {"GROK_MODEL": entry.get("model")} if name == "grok" else {}
        key = credentials.key(provider)
        if not key:
            offered[provider.key_variable] = entry.get("apiKey")
        # A key goes only to an address that was saved beside it, or alone in the user's own file.
        # The working folder's file may have come with someone else's project.
        if not key or entry.get("apiKey") == key or (file == own and not entry.get("apiKey")):
            offered[provider.url_variable] = entry.get("apiUrl")
        variables |= {
            v: str(text) for v, text in offered.items() if text and not credentials.setting(v)
        }
    return Credentials(credentials.keys, variables | credentials.variables)
