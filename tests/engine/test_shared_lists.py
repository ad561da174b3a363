"""A long list that is linked into every row."""

from typing import Annotated

import pytest
from pydantic import AfterValidator, model_validator

from block_runtime import Block, Schema, run
from tests.engine.blocks import graph, node


@pytest.mark.parametrize("changed_by", ["block", "validator"])
async def test_it_is_not_validated_for_each_row_and_no_row_sees_another_change_it(changed_by):
    validated = []

    def counted(items):
        validated.append(len(items))
        return items

    class Append(Block):
        name = "append"

        class Input(Schema):
            items: Annotated[list[int], AfterValidator(counted)]
            item: int

            @model_validator(mode="after")
            def _append(self):
                if changed_by == "validator":
                    self.items.append(self.item)
                return self

        class Output(Schema):
            added: list[int]

        async def run(self, inputs, ctx):
            if changed_by == "block":
                inputs.items.append(inputs.item)
            yield "added", inputs.items[1000:]

    nodes = {"add": node("append", items="inputs.items", item="inputs.item")}
    built = graph(nodes, {"added": "add.added"}, Append, inputs={"items": {}, "item": {}})
    result = await run(built, {"items": list(range(1000))}, each=[{"item": n} for n in range(9)])
    assert [row.outputs["added"] for row in result.rows] == [[n] for n in range(9)]
    assert len(validated) <= 2  # once before the run, and once in it
