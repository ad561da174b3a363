"""Runs a whole process, and takes its time, CPU and peak memory."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

COMMAND = Path(sys.executable).with_name("exa-blocks")
# A child's peak memory starts at its parent's, so a small process in between takes the measure.
_MEASURE = """\
import json, resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
print(json.dumps([code, used.ru_utime + used.ru_stime, megabytes]))
"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def call(folder: str, *command: str | Path, variables: Mapping[str, str] | None = None) -> bytes:
    """What it prints. `folder` is its working folder and its home."""
    own = {"EXA_BLOCKS_HOME": folder, "PYTHONDONTWRITEBYTECODE": "", **(variables or {})}
    done = subprocess.run(
        command, cwd=folder, env=os.environ | own, capture_output=True, check=True
    )
    return done.stdout


def usage(
    folder: str,
    *command: str | Path,
    variables: Mapping[str, str] | None = None,
    exit_codes: Collection[int] = (0,),
) -> Usage:
    start = time.perf_counter()
    printed = call(folder, sys.executable, "-c", _MEASURE, *command, variables=variables)
    code, cpu_seconds, megabytes = json.loads(printed)
    assert code in exit_codes, f"{command} exited with {code}."
    return Usage(time.perf_counter() - start, cpu_seconds, megabytes)
