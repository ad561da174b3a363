"""The `.env` of the current folder, and which of its lines the user has confirmed.

The file may have come with someone else's project. So what is confirmed is kept in the user's own
folder, for one file and one value: a line that changes has to be confirmed again.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256
from io import StringIO
from pathlib import Path

from block_runtime.errors import UsageError
from block_runtime.home import home, private_file

CONFIRMED_VERSION = 1
HOW_TO_CONFIRM = "If you trust that file, run `exa-blocks keys trust` in its folder"
_GUARDED = {
    "EXA_BLOCKS_DATABASE_URL": "sends your runs to that database, or takes work from it",
    "EXA_BLOCKS_ALLOW_PRIVATE": "lets graphs reach this machine and its network",
    "EXA_BLOCKS_MCP_TOKEN": "lets whoever knows it spend with your keys",
}


class DotEnv:
    """Making one reads the file, if there is one."""

    def __init__(self) -> None:
        self.path = Path(".env")
        self.values: dict[str, str] = {}
        self.risks: dict[str, str] = {}
        """What each setting does that counts only once it is confirmed."""
        self._unreadable: dict[int, str] = {}
        """The lines that are no assignment, which may be another program's."""
        if self.path.is_file():
            self.path = self.path.absolute()
            self._read()

    def get(self, variable: str) -> str | None:
        for line, text in self._unreadable.items():
            if variable in text.upper():
                raise UsageError(f"Cannot read .env from line {line}. Write each as NAME=value.")
        if variable in self.risks and not self.is_confirmed(variable):
            raise UsageError(
                f"{variable} in {self.path} {self.risks[variable]}. {HOW_TO_CONFIRM}. "
                "Or take the line out, or set it in the environment.",
                "unconfirmed_setting",
            )
        return self.values.get(variable) or None

    def is_confirmed(self, variable: str) -> bool:
        return self._confirmed.get(variable) == self._digest(variable)

    def confirm(self, variables: Iterable[str]) -> None:
        """Confirm the present values of these, and withdraw all others of this file."""
        from filelock import FileLock

        self._confirmed = {variable: self._digest(variable) for variable in variables}
        with FileLock(private_file(home() / "keys.lock")):
            files = _confirmed_files() | {str(self.path): self._confirmed}
            draft = private_file(home() / "trusted.new")
            draft.write_text(json.dumps({"version": CONFIRMED_VERSION, "files": files}))
            draft.replace(home() / "trusted.json")

    @cached_property
    def _confirmed(self) -> dict[str, str]:
        return _confirmed_files().get(str(self.path), {})

    def _digest(self, variable: str) -> str:
        return sha256(os.fsencode(self.values[variable])).hexdigest()

    def _read(self) -> None:
        from dotenv.parser import parse_stream
        from dotenv.variables import parse_variables

        try:
            entries = list(parse_stream(StringIO(self.path.read_text("utf-8-sig"))))
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8")
            raise UsageError(f"Cannot read .env: {cause}. Save it as UTF-8 text.") from None
        with_environment = dict(os.environ)
        file_alone: dict[str, str] = {}
        for entry in entries:
            if entry.error:
                self._unreadable[entry.original.line] = entry.original.string
            elif name := entry.key:
                parts = list(parse_variables(entry.value or ""))  # texts, and `${NAME}`
                for known in (with_environment, file_alone):
                    known[name] = "".join(part.resolve(known) for part in parts)
                borrows = with_environment[name] != file_alone[name]
                self._add(name.upper(), with_environment[name].strip(), borrows=borrows)

    def _add(self, variable: str, value: str, *, borrows: bool) -> None:
        self.values[variable] = value
        self.risks.pop(variable, None)
        if variable in _GUARDED and value not in ("", "0"):
            self.risks[variable] = _GUARDED[variable]
        elif borrows:
            self.risks[variable] = "takes a value from your environment, which may be a secret"


def _confirmed_files() -> dict[str, dict[str, str]]:
    """A record that cannot be read confirms nothing."""
    try:
        saved = json.loads((home() / "trusted.json").read_bytes())
        if saved["version"] == CONFIRMED_VERSION:
            return {path: dict(digests) for path, digests in saved["files"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    return {}
