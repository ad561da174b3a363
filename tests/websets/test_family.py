"""The family against AutoGPT's reference sheet, and each block against its example."""

import re

import pytest

from block_runtime.registry import all_blocks, find_block
from block_runtime.testing import check_example
from exa_blocks.sandbox import Sandbox
from tests.sandbox.contract import check, operation
from tests.shared_data import read_shared

FAMILY = [name for name in all_blocks() if name.startswith(("exa.agent.", "exa.websets."))]
RUN = "run_id, status, stop_reason, text, structured, grounding, usage, cost_total, created_at"


def pins(cell):
    bare = re.sub(r"\([^()]*\)|{[^{}]*}", "", cell.replace("RUN", f"{RUN}, completed_at"))
    return {re.match(r"\s*(\w+)", pin)[1] for pin in re.sub(r"\[[^]]*]+", "", bare).split(",")}


def test_every_block_of_the_sheet_has_its_class_id_and_pins():
    text = read_shared("reference/autogpt.md").partition("### 5.2")[2].partition("## 6.")[0]
    rows = re.findall(r"^\| (\w+) `([\w-]{36})` \|[^|]*\|([^|]*)\|([^|]*)\|", text, re.MULTILINE)
    rows = [row for row in rows if row[0] != "WebsetWebhook"]
    assert len(rows) == len(FAMILY) == 51
    for name, id, inputs, outputs in rows:
        block = find_block(id)
        assert block.__name__ == f"Exa{name}Block"
        assert pins(inputs) <= set(block.Input.model_fields), name
        assert pins(outputs) <= set(block.Output.model_fields), name
        required = {pin for pin, field in block.Input.model_fields.items() if field.is_required()}
        assert required == set(re.findall(r"(\w+)!", inputs)), name


@pytest.fixture(scope="module")
def stdlib(tmp_path_factory):
    with Sandbox(state=tmp_path_factory.mktemp("jobs") / "state.db", pace=0) as box:
        yield box


@pytest.mark.parametrize("name", FAMILY)
def test_an_example_passes_and_sends_what_the_contract_allows(stdlib, name):
    stdlib.reset()
    check_example(name, credentials=stdlib.credentials)
    for entry in stdlib.log:
        if entry.json is not None:
            check(entry.json, operation(entry.method, entry.path)["requestBody"])
