"""What each utility block gives, in order. With a real backend, its own blocks must agree.

A case is (block, inputs, outputs), and None for the outputs means that the node fails.
"""

from block_runtime.templating import render_template
from exa_blocks.autogpt.text_templates import rewrite_template
from tests.autogpt.exportable import PAGES, REPORT

ROWS = [{"a": 1}, {"b": 2}, {"a": 3}]


def fill_template(template, text, escape_html=False, **values):
    inputs = {"format": template, "values": values, "escape_html": escape_html}
    return "fill_text_template", inputs, None if text is None else [("output", text)]


def converted(value, kind, result):
    return "convert", {"value": value, "type": kind}, [("value", result)]


def compared(left, operator, right, holds, value, **more):
    outputs = [("result", holds), ("yes_output" if holds else "no_output", value)]
    return "condition", {"value1": left, "operator": operator, "value2": right, **more}, outputs


def matched(given, value, holds):
    inputs = {"input": given, "value": value, "yes_value": "y"}
    branch = ("yes_output", "y") if holds else ("no_output", None)
    return "if_input_matches", inputs, [("result", holds), branch]


def extracted(text, pattern, parts, **more):
    first = [("positive", part) for part in parts] or [("negative", text)]
    rest = [("matched_results", parts), ("matched_count", len(parts))]
    return "extract_text", {"text": text, "pattern": pattern, **more}, first + rest


def tags(text, parsed):
    return "parse_tags", {"input_xml": text}, parsed and [("parsed_xml", parsed)]


def summed(operation, a, b, result, **more):
    outputs = None if result is None else [("result", result)]
    return "calculator", {"operation": operation, "a": a, "b": b, **more}, outputs


def found(given, key, value, pin="output"):
    return "find_in_dictionary", {"input": given, "key": key}, [(pin, value)]


CASES = [
    # What exports rest on.
    fill_template(
        rewrite_template(REPORT, {"pages": {}}).text,
        render_template(REPORT, {"pages": PAGES}),
        pages=PAGES,
    ),
    fill_template(
        "{{ 'yes' if v is not none and v.casefold() in ['ss'] else 'no' }}", "yes", v="ß"
    ),
    (
        "add_to_dictionary",
        {"dictionary": {"a": None}, "entries": None},
        [("updated_dictionary", {"a": None})],
    ),
    ("add_to_list", {"list": [1], "entries": [None]}, [("updated_list", [1, None])]),
    ("get_list_item", {"list": [1, None], "index": 1}, [("item", None)]),
    ("find_in_dictionary", {"input": {"a": None}, "key": "a"}, [("output", None)]),
    ("input", {"name": "a", "value": [1]}, [("result", [1])]),
    ("input_text", {"name": "a", "value": 5}, [("result", "5")]),
    ("input_number", {"name": "a", "value": "2.9"}, [("result", 2)]),
    ("input_toggle", {"name": "a"}, [("result", False)]),
    ("input_table", {"name": "a"}, [("result", [])]),
    ("input_date", {"name": "a", "value": "2026-02-03"}, [("result", "2026-02-03")]),
    ("input_time", {"name": "a", "value": "10:30:00"}, [("result", "10:30:00")]),
    ("output", {"name": "a", "value": 1}, [("output", 1), ("name", "a")]),
    ("output", {"name": "a", "value": 1, "format": "<{{ a }}>"}, [("output", "<1>")]),
    ("store_value", {"input": "i", "data": "d"}, [("output", "d")]),
    ("store_value", {"input": "i", "data": 0}, [("output", "i")]),
    converted({"a": "é", "b": [True, 3.0]}, "string", '{"a": "\\u00e9", "b": [true, 3.0]}'),
    converted("abc", "number", 0.0),
    converted([1, 2], "number", 2.0),
    converted(" 1e2 ", "number", 100.0),
    converted("TRUE", "boolean", True),
    converted("yes", "boolean", False),
    converted("[1, 2]", "list", [1, 2]),
    converted("[oops]", "list", ["[oops]"]),
    converted({"a": 1}, "list", [["a", 1]]),
    converted('{"a": 1}', "dictionary", {"a": 1}),
    converted("[1]", "dictionary", {"value": [1]}),
    converted("text", "dictionary", {"value": "text"}),
    converted(["x"], "dictionary", {"0": "x"}),
    fill_template(
        "{{ a }}|{{ b }}|{{ c }}|{{ nope }}\n", "None|[1, 'x']|True|", a=None, b=[1, "x"], c=True
    ),
    fill_template("{{ a ~ b }} {{ b | join('-') }}", "None[None, 2] None-2", a=None, b=[None, 2]),
    fill_template("{{ a }} {{ a | safe }}", "&lt;b&gt; <b>", True, a="<b>"),
    fill_template("{{ a | format('%.2f') }}", "3.14", a="3.14159"),
    fill_template("{% for i in range(3) %}{{ i }}{% endfor %}", "012"),
    fill_template("{{ nope.deeper }}", None),
    fill_template("{{ a", None),
    fill_template("{% set _ = a.append(1) %}{{ a }}", "[0, 1]", a=[0]),
    ("combine_texts", {"input": ["a", 1, None], "delimiter": "+"}, [("output", "a+1+null")]),
    ("split_text", {"text": "a, ,b", "delimiter": ","}, [("texts", ["a", "", "b"])]),
    ("split_text", {"text": "", "delimiter": ","}, [("texts", [])]),
    ("replace_text", {"text": "a.a", "old": ".", "new": "!"}, [("output", "a!a")]),
    ("match_text_pattern", {"text": "a\nb", "match": "a.b", "data": 7}, [("positive", 7)]),
    ("match_text_pattern", {"text": "A", "match": "a", "data": ""}, [("negative", "A")]),
    ("match_text_pattern", {"text": {"k": 1}, "match": '"k":1', "data": 1}, [("positive", 1)]),
    extracted("a1 b2", r"[a-z](\d)", ["1"], group=1),
    extracted("a1 B2", r"[a-z]\d", ["a1", "B2"], find_all=True, case_sensitive=False),
    extracted("a1", r"\d", [], group=2),
    extracted("a1", "(", []),
    extracted("b", "(a)?b", [], group=1),
    tags("<A B> <c> x </c><d></d></A B>", {"a_b": {"c": "x", "d": ""}}),
    tags("<r><i>1</i><i>2</i><j>&amp;</j></r>", {"r": [{"i": "1"}, {"i": "2"}, {"j": "&amp;"}]}),
    tags("<r>lost<!-- no --><i>1</i></r>", {"r": {"i": "1"}}),
    tags("before <r>1</r>", None),
    tags("<r>1</r><s>2</s>", None),
    tags("<r><i></r>", None),
    ("create_dictionary", {"values": {"a": 1}}, [("dictionary", {"a": 1})]),
    (
        "add_to_dictionary",
        {"dictionary": {"a": 1}, "key": "b", "value": 2, "entries": {"a": 3}},
        [("updated_dictionary", {"a": 3, "b": 2})],
    ),
    found('{"a": null}', "a", None),
    found(ROWS, "a", [1, 3]),
    found(ROWS, "b", []),
    found(ROWS, 1, {"b": 2}),
    found(ROWS, -1, ROWS, "missing"),
    found({"a": 1}, "b", {"a": 1}, "missing"),
    ("find_in_dictionary", {"input": "plain", "key": "a"}, None),
    (
        "remove_from_dictionary",
        {"dictionary": {"a": 1}, "key": "a", "return_value": True},
        [("updated_dictionary", {}), ("removed_value", 1)],
    ),
    ("remove_from_dictionary", {"dictionary": {}, "key": "a"}, None),
    (
        "replace_dictionary_value",
        {"dictionary": {"a": 1}, "key": "a", "value": 2},
        [("updated_dictionary", {"a": 2}), ("old_value", 1)],
    ),
    ("dictionary_is_empty", {"dictionary": {}}, [("is_empty", True)]),
    ("create_list", {"values": [1, 2, 3], "max_size": 2}, [("list", [1, 2]), ("list", [3])]),
    ("create_list", {"values": []}, [("list", [])]),
    (
        "add_to_list",
        {"list": [1, 2], "entry": 4, "entries": [3], "position": -1},
        [("updated_list", [1, 3, 4, 2])],
    ),
    (
        "remove_from_list",
        {"list": [1, 2, 1], "value": 1, "return_item": True},
        [("updated_list", [2, 1]), ("removed_item", 1)],
    ),
    ("remove_from_list", {"list": [1], "value": 2}, None),
    ("get_list_item", {"list": [1, 2], "index": -1}, [("item", 2)]),
    ("get_list_item", {"list": [], "index": 0}, None),
    ("find_in_list", {"list": [1, 2], "value": 2}, [("index", 1), ("found", True)]),
    ("find_in_list", {"list": [], "value": 2}, [("found", False), ("not_found_value", 2)]),
    ("list_is_empty", {"list": "x"}, [("is_empty", False)]),
    ("count_items", {"collection": "abc"}, [("count", 3)]),
    ("count_items", {"collection": 5}, [("count", -1)]),
    (
        "step_through_items",
        {"items": ["a"], "items_str": '{"k": "b"}'},
        [("item", "a"), ("key", 0), ("item", "b"), ("key", "k")],
    ),
    ("step_through_items", {"items": list(range(10_001))}, None),
    compared(" 10 ", ">", "9", True, 10.0),
    compared("a", "==", " b", False, "b"),
    compared(1, "<", 2, True, "y", yes_value="y"),
    ("condition", {"value1": "a", "operator": "<", "value2": 1}, None),
    matched(5, "5", True),
    matched(True, "true", True),
    matched("a", "b", False),
    summed("Divide", 5, 2, 2, round_result=True),
    summed("Power", "2", 10, 1024.0),
    summed("Power", -1, 0.5, None),
    ("countdown", {"repeat": 2}, [("output_message", "timer finished")] * 2),
]
