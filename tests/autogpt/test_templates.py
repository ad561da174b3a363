import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from block_runtime import UsageError
from block_runtime.templating import NULLS, render_template
from exa_blocks.autogpt.blocks.text import fill_template
from exa_blocks.autogpt.text_templates import rewrite_template
from tests.autogpt.exportable import PAGES, REPORT

SCOPE = {"a": {"type": ["string", "null"]}, "n": {"type": "number"}, "pages": {}, "any": {}}
PIECES = [
    *("x", " ", "\n", "\r\n", "{{ a }}", "{{- a -}}", "{{ n }}", "{{ a or 'none' }}", "{# c #}"),
    *(
        "{{ any }}",
        "{{ pages }}",
        "{{ a | upper }}",
        "{{ a ~ n ~ any }}",
        "{{ any.values }}",
        "{{ pages | length }}",
    ),
    *("{% raw %}{{ a }}{{% endraw %}", "{{ a and n }}", "{{ -n + 1 > 0 }}", "{{ '\\'\"\\n' }}"),
    *("{{ a | markdown }}", "{{ any | markdown }}", "{{ ('http://' ~ a) | autolink }}"),
    *("{{ any.b.c }}", "{{ a if any is string }}", "{{ {'k': {'j': a} } }}", "{{ (a, n) }}"),
    "{% if a %}{{ a }}{% elif any %}!{% else %}{{ n }}{% endif %}",
    "{% for p in pages %}{{ loop.index }}{{ p.title }}{{ p.items }}\n{% else %}-{% endfor %}",
    "{% for c in a if c not in 'a_' %}{{ c }}{% endfor %}",
    "{% set b = [a, any] | reject('none') %}{{ b | join('; ') }}",
]
texts = st.none() | st.text('a1é_&#;*\\" \n\x01\x85\u202e%3A/<', max_size=6) | st.text(max_size=3)
data = st.recursive(
    texts | st.booleans() | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("bc"), inner),
    max_leaves=4,
)


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(PIECES), max_size=3).map("".join),
    st.fixed_dictionaries(
        {
            "a": texts,
            "n": st.integers(-9, 9) | st.floats(allow_nan=False),
            "pages": st.lists(st.fixed_dictionaries({"title": texts, "items": data}), max_size=2),
            "any": data,
        }
    ),
)
def test_a_template_gives_the_same_text(template, values):
    assert fill_template(rewrite_template(template, SCOPE).text, values) == render_template(
        template, values
    )


@pytest.mark.parametrize("name", sorted(NULLS.keys() - {"replace"}))
def test_a_filter_reads_null_as_ours_does(name):
    for template in (f"{{{{ a | {name} }}}}", f"{{{{ any.b | {name} }}}}"):
        for a in (None, "b a"):
            values = {"a": a, "any": {"b": a}}
            assert fill_template(rewrite_template(template, SCOPE).text, values) == render_template(
                template, values
            )


def test_a_report_gives_the_same_text():
    values = {"pages": PAGES}
    assert fill_template(rewrite_template(REPORT, SCOPE).text, values) == render_template(
        REPORT, values
    )


def test_a_plain_template_stays_plain():
    assert rewrite_template("{{ n }}: {{ a }}", SCOPE) == ("{{ n }}: {{ (a or '') }}", False)


@pytest.mark.parametrize(
    "text",
    [
        *("{{ b }}", "{{ '%s' | format(a) }}", "{{ pages | map('markdown') | list }}"),
        *("{{ pages | map(attribute='a.b') | list }}", "{% if pages | select %}{% endif %}"),
        *("{% filter upper %}a{% endfilter %}", "{{ ','.join(pages) }}", "{{ namespace() }}"),
    ],
)
def test_what_would_differ_is_refused_by_its_line(text):
    with pytest.raises(UsageError, match="line 2 of the template"):
        rewrite_template(f"\n{text}", SCOPE)
