"""Past each stated limit, the command refuses clearly, within a cap on memory and CPU time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from openpyxl import Workbook

from block_runtime import Graph, run_sync
from block_runtime.tables import read_batch
from tests.autogpt.agents import agent
from tests.engine.blocks import each, node
from tests.graph.test_check import BOMB

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's resource limits")
COMMAND = Path(sys.executable).with_name("exa-blocks")


def nodes(**named):
    return json.dumps({"version": 1, "nodes": named})


def template(text):
    return nodes(t=node("text.template", {"template": text}))


def nested(depth):
    inner = {"version": 1}
    for _ in range(depth):
        inner = {"version": 1, "nodes": {"sub": node("flow.graph", {"graph": inner})}}
    return json.dumps(inner)


def doubling_files():
    """Each file nests the next ten times over."""
    for level in range(1, 12):
        nesting = {f"n{i}": node("flow.graph", {"graph": f"{level + 1}.json"}) for i in range(10)}
        Path(f"{level}.json").write_text(nodes(**nesting))
    Path("12.json").write_text(nodes())
    return Path("1.json").read_text()


def streams(depth):
    inner = {f"n{i + 1}": node("flow.each", items=f"n{i}.item") for i in range(depth)}
    return nodes(n0=each([]), **inner)


def doubling(block, pin, output, seed="x", **constants):
    """Each of 30 nodes is given the value of the one before it twice."""
    chain, source = {"n0": node("flow.value", {"value": seed})}, "n0.value"
    for number in range(1, 31):
        chain[f"n{number}"] = node(block, constants, **{f"{pin}__{i}": source for i in "01"})
        source = f"n{number}.{output}"
    return nodes(**chain)


def agent_chain(seed, *blocks):
    """Forty nodes. Each block is its name, its constants, its linked inputs and its output."""
    chain, links, source = {"n0": ("input", {"name": "seed", "value": seed})}, [], "n0.result"
    for number in range(1, 41):
        name, constants, pins, output = blocks[(number - 1) % len(blocks)]
        chain[f"n{number}"] = name, constants
        links += [f"{source} > n{number}.{pin}" for pin in pins]
        source = f"n{number}.{output}"
    chain["out"] = "output", {"name": "out"}
    return json.dumps(agent(chain, *links, f"{source} > out.value"))


def parts(pin, count):
    return [f"{pin}_$_{index}" for index in range(count)]


ADDING = "add_to_list", {}, ["list", "entries"], "updated_list"
TO_TEXT = "convert", {"type": "string"}, ["value"], "value"
AGENTS = {
    "flat": (["x"], ADDING),
    "texts": (["x" * 10**6], ADDING),
    "lists": (1, ("create_list", {}, parts("values", 2), "list")),
    "records": (
        {},
        ("add_to_dictionary", {"key": "a"}, ["value", "entries_#_b"], "updated_dictionary"),
    ),
    "join": ("x", ("combine_texts", {}, parts("input", 2), "output")),
    "delimiter": ("x", ("combine_texts", {"input": [""] * 9999}, ["delimiter"], "output")),
    "replace": ("xx", ("replace_text", {"old": "x"}, ["text", "new"], "output")),
    "escapes": ('"' * 99, ("create_list", {}, parts("values", 1), "list"), TO_TEXT),
    "merged": (
        "x" * 10**6,
        ("replace_text", {"old": "a", "new": "b"}, parts("text", 400), "output"),
    ),
    "split": ("," * 30_000_000, ("split_text", {"delimiter": ","}, ["text"], "texts")),
    "tags": ("<>" * 15_000_000, ("parse_tags", {}, ["input_xml"], "parsed_xml")),
    "groups": (
        "x" * 10**6,
        (
            "extract_text",
            {"pattern": "(?=(.*))", "group": 1, "find_all": True},
            ["text"],
            "matched_results",
        ),
    ),
}
PASSING_ON = {"version": 1, "inputs": {"x": {}}, "outputs": {"y": "inputs.x"}}
COPIES = "holds copies of copies"
CASES = {
    "record.json": (lambda: doubling("flow.record", "fields", "record"), COPIES),
    "long_text.json": (lambda: doubling("flow.record", "fields", "record", "x" * 10**6), COPIES),
    "filter.json": (lambda: doubling("flow.filter", "item", "item"), COPIES),
    "list.json": (lambda: doubling("list.limit", "items", "items", count=2), COPIES),
    "zip.json": (lambda: doubling("flow.zip", "lists", "items", [1, 2]), COPIES),
    "nested.json": (lambda: doubling("flow.graph", "x", "y", graph=PASSING_ON), COPIES),
    "tojson.json": (
        lambda: template("{% set a = 1 %}" + "{% set a = [a, a] %}" * 30 + "{{ a | tojson }}"),
        "over 32 MiB",
    ),
    "size.yaml": (lambda: "#" * (3 << 20), "over 2 MiB"),
    "size.json": (lambda: " " * (33 << 20), "over 32 MiB"),
    "aliases.yaml": (lambda: BOMB, "aliases expand"),
    "nesting.yaml": (lambda: "a: " + "[" * 100_000, "nested over 64"),
    "nesting.json": (lambda: "[" * 100_000, "nested too deeply"),
    "nodes.json": (lambda: nodes(**{f"n{i}": each([]) for i in range(10_001)}), "10,000 nodes"),
    "graphs.json": (lambda: nested(18), "nested over 16"),
    "files.json": (doubling_files, "10,000 nodes"),
    "streams.json": (lambda: streams(40), "32 levels"),
    "rows.json": (
        lambda: nodes(c=node("flow.cross", {"lists": {name: [0] * 999 for name in "abc"}})),
        "limit is 1,000,000",
    ),
    "output.json": (
        lambda: template("{% for i in range(99999) %}{{ 'x' * 99999 }}{% endfor %}"),
        "32 million characters",
    ),
    "regex.json": (
        lambda: nodes(
            f=node("flow.filter", {"item": "a" * 99 + "!", "test": "matches", "to": "(a|aa)+$"})
        ),
        "took over 1 s",
    ),
}


def capped_run(arguments):
    capped = f"ulimit -d 400000 -t 10; exec '{COMMAND}' run {arguments}"
    return subprocess.run(["bash", "-c", capped], capture_output=True, text=True)


@pytest.mark.parametrize("name", CASES)
def test_a_limit_gives_a_clear_refusal(name):
    content, said = CASES[name]
    Path(name).write_text(content())
    done = capped_run(name)

    assert said in " ".join(done.stderr.split())
    assert done.returncode in (1, 2)
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("name", AGENTS)
def test_an_imported_agent_cannot_multiply_a_value(name):
    Path("agent.json").write_text(agent_chain(*AGENTS[name]))
    done = capped_run("agent.json")

    assert "to over" in " ".join(done.stderr.split())
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)


def test_an_imported_agent_can_split_and_join_a_million_lines():
    nodes = {
        "in": ("input", {"name": "text"}),
        "split": ("split_text", {"delimiter": "\n"}),
        "join": ("combine_texts", {"delimiter": "\n"}),
        "out": ("output", {"name": "out"}),
    }
    links = "in.result > split.text", "split.texts > join.input", "join.output > out.value"
    text = "\n".join(f"company number {number}" for number in range(1_000_000))

    result = run_sync(Graph.from_dict(agent(nodes, *links)), {"text": text})

    assert result.outputs == {"out": [text]}


def test_a_stray_cell_is_refused_before_its_sheet_is_loaded():
    book = Workbook()
    book.active["A1"], book.active["AU1048576"] = "company", "x"
    book.save("stray.xlsx")

    done = capped_run("lead-generation --each stray.xlsx")

    assert "column AU and row 1048576" in " ".join(done.stderr.split())


def test_a_huge_cell_as_a_query_fails_its_row_alone():
    find = node("exa.search", query="inputs.query")
    outputs = {"results": "find.results"}
    data = {"version": 1, "inputs": {"query": {}}, "nodes": {"find": find}, "outputs": outputs}
    Path("rows.csv").write_text(f"query;n\n{'tide ' * 4_000_000};1\nzip files;2\n")
    built = Graph.from_dict(data)

    result = run_sync(built, batch=read_batch("rows.csv", built.inputs), sandbox=True)

    assert [row.status for row in result.rows] == ["failed", "ok"]
    assert "at most 100000 characters" in result.errors[0].message
