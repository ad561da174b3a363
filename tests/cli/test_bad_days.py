"""Full disks, closed pipes and damaged journals."""

import os
import random
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from block_runtime import Journal
from block_runtime.home import home
from exa_blocks.cli import main
from tests.cli.conftest import save

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and limits")


def batch(rows):
    """Its first row fails. The others hold texts that do not compress."""
    lines = (f"{n or 'x'},{os.urandom(500).hex()}\n" for n in range(rows))
    Path("rows.csv").write_text("n,text\n" + "".join(lines))
    nodes = {
        "say": {
            "block": "text.template",
            "set": {"template": "{{ a }}"},
            "link": {"values.a": "inputs.text"},
        }
    }
    inputs = {"n": {"type": "integer"}, "text": {"type": "string"}}
    return "run", save("say.json", nodes, {"out": "say.text"}, inputs=inputs), "--each", "rows.csv"


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    mounting = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", tmp_path]
    if subprocess.run(mounting, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a file system")
    monkeypatch.setenv("EXA_BLOCKS_HOME", str(tmp_path))
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def exported():
    """The latest run, from a journal that is sound."""
    journal = Journal()
    with closing(journal.db):
        assert journal.db.read("PRAGMA integrity_check") == [("ok",)]
        return list(journal.export(journal.runs()[0].run_id))


def test_prune_frees_a_disk_that_is_full(small_disk, start, monkeypatch):
    assert start(*batch(3000), "--out", "out.csv").wait() == 3
    assert start(*batch(2000), "--out", "kept.csv").wait() == 3
    kept = exported()
    fill(small_disk)
    monkeypatch.setenv("TMPDIR", str(small_disk))
    assert "Deleted 1 run." in start("runs", "prune", "--keep", "1").communicate()[1]
    assert exported() == kept
    assert shutil.disk_usage(small_disk).free > 2_000_000
    assert (small_disk / "reserve").stat().st_blocks * 512 == 2 << 20


def test_prune_frees_a_disk_that_a_run_has_filled(small_disk, start):
    assert start(*batch(2000), "--out", "old.csv").wait() == 3
    (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - 3_000_000))
    assert "full" in start(*batch(4000), "--out", "new.csv").communicate()[1]
    fill(small_disk)
    assert "Deleted 1 run." in start("runs", "prune", "--keep", "1").communicate()[1]
    assert exported()[0]["rows"] == 4000


def test_a_journal_of_format_1_is_pruned_in_the_little_room_that_is_asked_for(small_disk, start):
    with closing(sqlite3.connect(small_disk / "journal.db")) as db:
        db.executescript(
            (Path(__file__).parents[1] / "journal/version_1/runs.sql").read_text("utf-8")
        )
        db.executescript(
            """PRAGMA user_version = 1; PRAGMA journal_mode = WAL;
            INSERT INTO memos SELECT run, 0, x'00', '', 99, 'large', 0, randomblob(6000000)
            FROM runs WHERE status <> 'pruned' ORDER BY started LIMIT 1"""
        )
    (small_disk / "other").write_bytes(bytes(2 << 20))
    fill(small_disk)
    assert "Free 2 MiB" in start("runs", "prune", "--keep", "1").communicate()[1]
    (small_disk / "other").rename(small_disk / "cache.db")
    assert "Deleted" in start("runs", "prune", "--keep", "1").communicate()[1]
    assert exported()
    assert len(Journal().runs()) == 1
    assert Journal().db.read("PRAGMA auto_vacuum") == [(2,)]
    assert shutil.disk_usage(small_disk).free > 4_000_000


def test_a_prune_that_is_killed_harms_no_other_run(small_disk, start):
    assert start(*batch(3000), "--out", "out.csv").wait() == 3
    assert start(*batch(2000), "--out", "kept.csv").wait() == 3
    kept, path = exported(), small_disk / "journal.db"
    before, log = path.read_bytes(), small_disk / "journal.db-wal"
    fill(small_disk)
    for seed in range(5):
        path.write_bytes(before)
        process = start("runs", "prune", "--keep", "1")
        while not log.exists() and process.poll() is None:
            time.sleep(0.001)
        time.sleep(random.Random(seed).uniform(0, 0.05))
        process.kill()
        process.communicate()
        assert exported() == kept
        assert start("runs", "prune", "--keep", "1").wait() == 0
        assert path.stat().st_size < len(before) / 2
        (small_disk / "reserve").unlink(missing_ok=True)


def test_prune_works_where_no_file_may_grow(start):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    assert start(*batch(2000), "--out", "out.csv").wait() == 3
    assert start(*batch(2)).wait() == 3
    assert (home() / "journal.db").stat().st_size > 1_000_000
    told = start("runs", "prune", "--keep", "1", preexec_fn=limit).communicate()[1]
    assert "Deleted 1 run." in told
    assert (home() / "journal.db").stat().st_size < 600_000
    assert [run.rows for run in Journal().runs()] == [2]
    assert Journal().db.read("PRAGMA integrity_check") == [("ok",)]


def test_closed_pipes_lose_no_results(start):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(*batch(200), "--json", "--out", "a.csv", stdout=writer)
    assert "Traceback" not in process.stderr.read()
    assert start(*batch(200), "--out", "b.csv", stderr=writer).wait() == 3
    assert start("runs", "export", preexec_fn=lambda: os.close(1)).communicate()[1] == ""
    os.close(writer)
    assert [Path(name).read_text().count("\n") for name in ("a.csv", "b.csv")] == [201, 201]


@pytest.mark.parametrize("damage", [b"\x28\xb5\x2f\xfdjunk", b"[1]"])
@pytest.mark.parametrize(
    "column",
    [
        "descriptions.settings",
        "descriptions.inputs",
        "results.data",
        "outcomes.data",
        "firings.data",
        "texts.data",
    ],
)
def test_a_damaged_entry_is_named_and_can_be_pruned(cli, column, damage):
    run = cli.json(*batch(3), code=3)["run_id"]
    table, name = column.split(".")
    Journal().db.write((f"UPDATE {table} SET {name} = ?", [(damage,)]))
    commands = [
        "runs",
        "runs show",
        "runs show --node say",
        "runs export",
        "runs export --out a.csv",
        "resume",
    ]
    told = [CliRunner().invoke(main, c, catch_exceptions=False).output for c in commands]
    assert any(f"runs prune {run}" in output for output in told)
    cli(*batch(3), code=3)
    assert cli.json("runs", "prune", run) == {"pruned": 1}


def test_a_resume_fires_a_damaged_firing_again(cli):
    whole = cli.json(*batch(3), code=3)
    Journal().db.write(("UPDATE firings SET data = ?", [(b"junk",)]))
    assert cli.json("resume", code=3)["rows"] == whole["rows"]


def test_a_run_whose_line_is_damaged_is_listed_and_pruned(cli):
    run = cli.json(*batch(3), code=3)["run_id"]
    Journal().db.write(("UPDATE runs SET cap = 'junk'", [()]))
    assert cli.json("runs")[0]["status"] == "damaged"
    assert cli.json("runs", "prune", run) == {"pruned": 1}
