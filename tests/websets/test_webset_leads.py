"""The template, killed halfway and resumed, through the real command."""

import csv
import os
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import pytest

from block_runtime.errors import UsageError
from block_runtime.journal import Journal
from exa_blocks.sandbox import Sandbox
from tests.sandbox.web import Client

COMMAND = [sys.executable, "-c", "from exa_blocks.cli import main; main()"]
WEBSETS = "/websets/v0/websets"
COUNT = 20
INPUTS = [
    "query=read a file",
    f"count={COUNT}",
    "criteria=It reads files",
    "question=What it reads",
]


def finished_rows():
    try:
        journal = Journal()
        return [row for run in journal.runs() for row in journal.firings(run.run_id, node="lead")]
    except UsageError:
        return []


@pytest.mark.parametrize("embedded", [False, True], ids=["served alone", "--sandbox"])
def test_it_is_killed_halfway_and_resumed_with_one_create(embedded):
    with Sandbox() as box:  # an embedded sandbox keeps its Websets in the same file
        env = os.environ | ({} if embedded else box.variables)
        options = [*(f"-i{given}" for given in INPUTS), *["--sandbox"] * embedded]
        with subprocess.Popen([*COMMAND, "run", "webset-leads", *options], env=env) as process:
            while process.poll() is None and not finished_rows():
                time.sleep(0.05)
            process.kill()
        before = finished_rows()
        assert 0 < len(before) < COUNT

        resumed = subprocess.run(
            [*COMMAND, "resume", "--out", "leads.csv"], env=env, capture_output=True, text=True
        )
        assert resumed.returncode == 0, resumed.stderr
        assert box.count(WEBSETS, method="POST") == (0 if embedded else 1)
        (webset,) = Client(box.url).send("GET", WEBSETS).json()["data"]

    assert webset["searches"][0]["criteria"][0]["description"] == "It reads files"
    with Path("leads.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len({row["website"] for row in rows}) == len(rows) == COUNT
    assert all(row["answer.What it reads"] for row in rows)
    assert len(finished_rows()) == COUNT
    assert Journal().find().usd == Decimal("1.47")
    assert embedded or box.bill == Decimal("1.47")
    assert "$1.47" in resumed.stderr and "estimated" in resumed.stderr
