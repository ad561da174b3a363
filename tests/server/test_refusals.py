"""A wrong request gets a 4xx that names its cause, and changes nothing."""

import json

import pytest

from block_runtime.credentials import stored_keys
from tests.server.serving import PIPELINE


def holding(value):
    return {"version": 1, "nodes": {"a": {"block": "flow.value", "set": {"value": value}}}}


def refused(served, method, path, body=None):
    content = body if isinstance(body, str) else json.dumps(body)
    headers = {"content-type": "application/json"}
    reply = served.http.request(method, path, content=content, headers=headers)
    assert reply.is_client_error, reply.text
    return reply.json()["message"]


def test_a_file_that_could_not_be_opened_again_is_not_written(served):
    served.call("PUT", "/graphs/a.yaml", {"graph": PIPELINE})
    for depth in (100, 400):
        deep = json.loads("[" * depth + "]" * depth)
        assert "nested" in refused(served, "PUT", "/graphs/b.yaml", {"graph": holding(deep)})
    assert "JSON" in refused(served, "PUT", "/graphs/b.json", {"graph": holding(float("inf"))})
    assert "Cannot write" in refused(served, "PUT", "/graphs/a.yaml/b.yaml", {"graph": PIPELINE})
    assert [path.name for path in served.folder.iterdir()] == ["a.yaml"]


def test_a_value_that_a_save_would_spoil_is_not_opened(served):
    for value in (".inf", "!!binary gA=="):
        (served.folder / "a.yaml").write_text(json.dumps(holding("V")).replace('"V"', value))
        assert "JSON lacks" in refused(served, "GET", "/graphs/a.yaml")


def test_a_long_number_can_be_edited_and_outlasts_a_browser(served):
    revision = None
    for sent, kept in [(10**19 + 1, 10**19 + 1), (10**19 + 2, 10**19 + 2), (10**19, 10**19 + 2)]:
        body = {"graph": holding(sent), "revision": revision}
        revision = served.call("PUT", "/graphs/a.yaml", body)["revision"]
        assert served.call("GET", "/graphs/a.yaml")["graph"] == holding(kept)


@pytest.mark.parametrize(
    ("name", "code"), [(".hidden.yaml", "outside_folder"), ("a\0", "unreadable_graph")]
)
def test_a_nested_graph_is_a_visible_file(served, name, code):
    (served.folder / ".hidden.yaml").write_text("version: 1\nnodes: {}\n")
    graph = {"version": 1, "nodes": {"a": {"block": "flow.graph", "set": {"graph": name}}}}
    assert [p["code"] for p in served.call("POST", "/check", {"graph": graph})["problems"]] == [
        code
    ]


def test_a_slip_in_a_body_stores_and_spends_nothing(served):
    assert "nam" in refused(served, "PUT", "/keys/exa", {"key": "second", "nam": "team"})
    assert not stored_keys()
    assert "valid JSON" in refused(served, "POST", "/runs", '{"graph":')
    launch = {"graph": PIPELINE, "sandbox": True}
    assert "budget" in refused(served, "POST", "/runs", launch | {"budget": True})
    pins = {"run_id": served.run(budget=1)["run_id"], "nodes": ["fnd"]}
    assert "'find'" in refused(served, "POST", "/runs", launch | {"pins": pins})
    assert len(served.call("GET", "/runs")) == 1


def test_an_unknown_output_is_no_empty_file(served):
    url = f"/runs/{served.run()['run_id']}/download?format=csv"
    assert "pages" in refused(served, "GET", f"{url}&pin=page")
    assert "'result'" in refused(served, "GET", f"{url}&node=find&pin=reslt")


def test_the_token_s_scheme_has_any_letter_case(served):
    headers = {"authorization": f"bearer {served.server.token}"}
    assert served.http.get("/runs", headers=headers).status_code == 200


def test_a_wrong_secret_input_is_not_quoted(served):
    graph = holding(1) | {"inputs": {"token": {"type": "string", "minLength": 9, "secret": True}}}
    message = refused(served, "POST", "/runs", {"graph": graph, "inputs": {"token": "hunter2"}})
    assert "'token'" in message and "hunter2" not in message
