import pytest

from block_runtime.testing import run_block
from exa_blocks.sandbox import Sandbox
from tests.sandbox.web import PAGES


@pytest.fixture
def box(tmp_path):
    """Its jobs end at once. Set `box.pace` for slower ones."""
    with Sandbox(PAGES, state=tmp_path / "state.db", pace=0) as box:
        yield box


@pytest.fixture
def call(box):
    def call(name, budget=100, allow_recurring=False, **inputs):
        options = {"budget": budget, "allow_recurring": allow_recurring}
        return run_block(f"exa.{name}", inputs, credentials=box.credentials, **options)

    return call
