import os

import pytest

from block_runtime.journal import open_journal
from exa_blocks.sandbox import Sandbox
from tests.cluster.batches import PAGES
from tests.cluster.fleet import Fleet
from tests.cluster.postgres import Postgres, programs


@pytest.fixture(scope="package")
def installed():
    if not programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed.")


@pytest.fixture(scope="package")
def postgres(installed):
    with Postgres() as server:
        yield server


@pytest.fixture(scope="package")
def workers(postgres, tmp_path_factory):
    """A slow machine loses none of them. A test that loses one shortens its time."""
    folder = tmp_path_factory.mktemp("workers")
    with Fleet(postgres.create(), folder, "--capacity", "8", "--takeover-after", "60") as fleet:
        yield fleet
        assert "Traceback" not in fleet.logs()
        assert "s3cret" not in fleet.logs()


@pytest.fixture
def box():
    with Sandbox(PAGES, as_live=True) as sandbox:
        yield sandbox


@pytest.fixture
def fleet(workers, box):
    """Workers with the sandbox's keys, which the test's own process does not have."""
    workers.use(box.variables)
    workers.resize(3, ready=2)
    return workers


@pytest.fixture
def journal(workers):
    opened = open_journal(workers.url)
    yield opened
    opened.server.close()
