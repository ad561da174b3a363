"""What AutoGPT's block test runs in place of a call: the block's own example, on a sandbox.

The sandbox has a process of its own. Within the backend's, its requests would start Sentry's
profiler, which can crash Python 3.11.
"""

import atexit
import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from block_runtime import Block, Credentials
from block_runtime.plugin import pins_marked


def run_example(block: type[Block], *_: Any) -> list[tuple[str, Any]]:
    """Run a block's example, and return one value of each output that the example names.

    Raises unless the block meets the example.
    """
    from block_runtime.plugin import check_example

    assert block.example
    outputs = check_example(block, credentials=_sandbox()).outputs
    each = pins_marked(block.Output, "each")
    return [(p, outputs[p][0] if p in each else outputs[p]) for p in block.example.outputs]


@cache
def _sandbox() -> Credentials:
    """Start the sandbox's process, and return the credentials that lead to it."""
    command = [sys.executable, "-m", __name__]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(server.communicate)
    assert server.stdout
    return Credentials(**json.loads(server.stdout.readline()))


def _serve() -> None:
    """Serve a sandbox until the process that started this one ends."""
    from exa_blocks.sandbox import Sandbox

    with TemporaryDirectory() as home, Sandbox(state=Path(home, "sandbox.db"), pace=0.01) as box:
        print(json.dumps({"variables": box.variables, "sandbox": box.id}), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    _serve()
