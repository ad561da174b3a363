"""Many rows may be given the same list or record, so no block may change one."""

from copy import deepcopy

import pytest

from block_runtime import BlockError
from block_runtime.plugin import render_template
from block_runtime.testing import run_block


@pytest.mark.parametrize(
    "template",
    [
        "{{ items.append(1) }}",
        "{{ items | indent }}",
        "{{ [items] | map('indent') | list }}",
        "{{ dict.clear(record) }}",
        "{% set record.a = 2 %}",
        "{% set record.a %}2{% endset %}",
        "{% set record.a, b | list %}23{% endset %}",
    ],
)
def test_a_template_cannot_change_its_values(template):
    values = {"items": [2, 1], "record": {"a": 1}}
    with pytest.raises(BlockError, match="The template failed"):
        render_template(template, values)
    assert values == {"items": [2, 1], "record": {"a": 1}}


def test_a_template_can_change_a_namespace_of_its_own():
    template = (
        "{% set n = namespace(dict.fromkeys('ab', '')) %}"
        "{% for i in [1] %}{% set n.a | upper %}x{% endset %}{% endfor %}"
        "{% set n.b %}y{% endset %}{{ n.a }}{{ n.b }}"
    )
    assert render_template(template, {}) == "Xy"


@pytest.mark.parametrize(
    ("block", "settings"),
    [
        ("list.sort", {"by": "n"}),
        ("list.limit", {"count": 1}),
        ("list.dedupe", {"by": "n"}),
        ("list.table", {}),
        ("flow.each", {}),
    ],
)
def test_a_list_block_leaves_its_items_as_they_were(block, settings):
    items = [{"n": 2, "more": {"tags": ["b", "a"]}}, {"n": 1}, {"n": 2}]
    before = deepcopy(items)
    run_block(block, {"items": items, **settings}).assert_ok()
    assert items == before
