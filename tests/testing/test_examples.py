import runpy
from pathlib import Path

import pytest

from block_runtime import Example
from block_runtime.calls.tape import Tape
from block_runtime.library.lists import LimitBlock
from block_runtime.registry import all_blocks, broken_plugins
from block_runtime.testing import check_example


@pytest.mark.parametrize("name", all_blocks())
def test_every_block_meets_its_example_also_from_a_recording(name, sandbox, tmp_path):
    with Tape(tmp_path / "tape.json", "record") as tape:
        check_example(name, credentials=sandbox.credentials, tape=tape)
    sent = sandbox.count()
    check_example(name, credentials=sandbox.credentials, tape=Tape(tape.path))
    assert sandbox.count() == sent


def test_no_block_is_left_out():
    assert broken_plugins() == {}


@pytest.mark.parametrize("expected", [[2], str, lambda items: not items])
def test_an_example_that_is_not_met_fails(expected):
    class Wrong(LimitBlock):
        example = Example({"items": [1, 2], "count": 1}, {"items": expected})

    with pytest.raises(AssertionError, match=r"items is \[1\]"):
        check_example(Wrong)


def test_the_block_reference_is_current():
    maker = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "make_blocks.py"))
    current = maker["PAGE"].read_text(encoding="utf-8") == maker["page"]()
    assert current, "docs/blocks.md is stale. Run `python docs/make_blocks.py`."
