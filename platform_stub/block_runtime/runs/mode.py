"""A run is live or in a sandbox from its start, and sandbox output never meets real output."""

from __future__ import annotations

import atexit
import threading
from contextlib import ExitStack
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from block_runtime.credentials import Credentials
from block_runtime.errors import UsageError
from block_runtime.graph.plan import Plan
from block_runtime.home import home
from block_runtime.runs.description import RunDescription
from block_runtime.served import is_served_sandbox

SANDBOXES = "block_runtime.sandbox"
"""An entry-point group. Its entry takes a folder, and is a context manager with `credentials`."""
_starting = threading.Lock()


def local_providers(plan: Plan, credentials: Credentials) -> list[str]:
    return sorted(
        {provider.name for provider, _ in plan.providers if credentials.is_local(provider)}
    )


def leads_to_sandbox(plan: Plan, credentials: Credentials) -> bool:
    """Whether the base URLs lead to a served sandbox, and no key to a provider that bills."""
    urls = [credentials.setting(provider.url_variable) for provider, _ in plan.providers]
    if not any(map(is_served_sandbox, filter(None, urls))):
        return False
    # A web hook has no base URL. Its key pays for nothing, and a sandbox run never sends it.
    return not any(
        credentials.is_billed(provider, name)
        for provider, name in plan.providers
        if provider.base_url or credentials.setting(provider.url_variable)
    )


def check_mode(run: RunDescription, credentials: Credentials) -> None:
    """Refuse to go on with a run where these credentials would change its mode."""
    if credentials.sandbox:
        if not run.sandboxed:
            raise wrong_mode(run, "Leave out --sandbox.")
    elif leads_to_sandbox(run.graph.plan(), credentials):
        if not run.sandboxed:
            raise wrong_mode(run, "Unset the base URLs that lead to a sandbox.")
    elif run.served_sandbox:
        remedy = "Serve one with `exa-blocks sandbox`, and set the variables that it prints."
        raise wrong_mode(run, remedy)
    elif run.sandboxed:
        raise wrong_mode(run, "Give it a sandbox's credentials, or none.")


def wrong_mode(run: RunDescription, remedy: str) -> UsageError:
    message = f"{run.id} is a {run.mode} run, and can go on only as one. {remedy}"
    return UsageError(message, "wrong_sandbox")


def sandbox_credentials(docs: str | None = None) -> Credentials:
    """Those of a sandbox on the files in `docs`, which serves until the process ends."""
    with _starting:
        shared = _started_sandbox(home(), docs)
    return Credentials(shared.keys, shared.variables, sandbox=shared.sandbox)


@cache
def _started_sandbox(state_folder: Path, docs: str | None) -> Credentials:
    if not (entries := list(entry_points(group=SANDBOXES))):
        raise UsageError("No installed plugin has a sandbox. Install exa-blocks again.")
    stack = ExitStack()
    credentials: Credentials = stack.enter_context(entries[0].load()(docs)).credentials
    atexit.register(stack.close)
    return credentials
