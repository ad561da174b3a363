import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from block_runtime.credentials import stored_keys
from block_runtime.server import guards
from tests.server.serving import PIPELINE, serving

KEY = "sk-a-key-that-must-stay-here"


def test_every_route_needs_the_token(served):
    paths = served.call("GET", "/openapi.json")["paths"]
    assert {"/api/blocks", "/api/check", "/api/runs/{run_id}/events"} <= paths.keys()
    for path, methods in {**paths, "/api/openapi.json": ["get"]}.items():
        for method in methods:
            url = served.server.address + re.sub(r"\{.*?\}", "x", path)
            for token in ("", "Bearer wrong"):
                reply = served.http.request(method, url, headers={"authorization": token})
                assert (reply.status_code, reply.json()["code"]) == (401, "wrong_token"), path


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"host": "example.com"}, "wrong_host"),
        ({"host": "127.0.0.1.example.com"}, "wrong_host"),
        ({"origin": "https://example.com"}, "wrong_origin"),
        ({"origin": "http://127.0.0.1:1"}, "wrong_origin"),
        ({"origin": "null"}, "wrong_origin"),
    ],
)
def test_other_sites_are_refused_even_with_the_token(served, headers, code):
    reply = served.http.put("/graphs/a.yaml", json={"graph": PIPELINE}, headers=headers)
    assert (reply.status_code, reply.json()["code"]) == (403, code)
    assert not list(served.folder.iterdir())


def test_a_large_request_is_refused_whether_or_not_it_tells_its_size(served, monkeypatch):
    monkeypatch.setattr(guards, "MAX_REQUEST_BYTES", 1000)
    body = json.dumps({"graph": {"version": 1, "description": "x" * 2000}}).encode()
    for content in (body, iter([body])):
        reply = served.http.put("/graphs/a.yaml", content=content)
        assert (reply.status_code, reply.json()["code"]) == (413, "too_large")


def test_nothing_outside_the_folder_is_read_or_written(served):
    outside = served.folder.parent / "outside.yaml"
    outside.write_text("version: 1\nnodes: {}\n")
    (served.folder / ".hidden.yaml").write_text(outside.read_text())
    names = ["../outside.yaml", str(outside), ".hidden.yaml"]
    if os.name != "nt":
        (served.folder / "link.yaml").symlink_to(outside)
        names.append("link.yaml")
    for name in names:
        url = "/graphs/" + name.replace("/", "%2F")
        assert served.http.get(url).status_code == 403
        assert served.http.put(url, json={"graph": PIPELINE}).status_code == 403
        assert served.http.post("/runs", json={"path": name}).status_code == 403
    nesting = {"version": 1, "nodes": {"a": {"block": "flow.graph", "set": {"graph": names[0]}}}}
    [problem] = served.call("POST", "/check", {"graph": nesting})["problems"]
    assert problem["code"] == "outside_folder"
    assert served.call("GET", "/graphs") == []
    assert outside.read_text() == "version: 1\nnodes: {}\n"


def test_only_graphs_are_read_or_written(served):
    (served.folder / "secrets.json").write_text(json.dumps({"key": KEY}))
    reply = served.http.get("/graphs/secrets.json")
    assert reply.status_code == 422 and KEY not in reply.text
    assert served.http.put("/graphs/run.py", json={"graph": PIPELINE}).status_code == 422
    assert served.http.put("/graphs/a.yaml", json={"graph": {"a": 1}}).status_code == 422
    assert [path.name for path in served.folder.iterdir()] == ["secrets.json"]


def test_a_key_is_stored_and_used_but_never_sent_back(served):
    refused = served.http.post("/runs", json={"graph": PIPELINE})
    assert refused.json()["code"] == "missing_exa_api_key"
    said = [
        served.http.put("/keys/exa", json=body).text
        for body in ({"key": [KEY]}, {"key": f"{KEY}\nx"}, {"key": KEY, "name": KEY}, {"key": KEY})
    ]
    served.call("PUT", "/keys/exa", {"key": KEY, "name": "work"})
    assert stored_keys() == {"exa": KEY, "exa:work": KEY}
    run_id = served.run(sandbox=False)["run_id"]
    assert served.box.log[0].used_key(KEY)
    [exa] = [p for p in served.call("GET", "/session")["providers"] if p["name"] == "exa"]
    assert (exa["has_key"], exa["credentials"]) == (True, ["work"])
    paths = ["/session", "/blocks", "/runs", f"/runs/{run_id}", f"/runs/{run_id}/result"]
    assert KEY not in "".join(said + [served.http.get(path).text for path in paths])


def test_a_sandbox_only_server_makes_no_real_run():
    with serving(Path(), sandbox_only=True) as served:
        run_id = served.run(sandbox=False)["run_id"]
        assert served.call("GET", f"/runs/{run_id}")["sandbox"]


@pytest.mark.skipif(os.name == "nt", reason="Ctrl-C cannot be sent to one process")
def test_the_command_prints_its_address_serves_the_page_and_stops_on_ctrl_c():
    command = [Path(sys.executable).with_name("exa-blocks"), "ui", "--no-open", "--port"]
    with subprocess.Popen([*command, "0"], stdout=-1, stderr=-1, text=True) as process:
        try:
            url = httpx.URL(process.stdout.readline().strip())
            page = httpx.get(url, trust_env=False)
            blocks = httpx.get(url.copy_with(path="/api/blocks"), trust_env=False)
            second = subprocess.run([*command, str(url.port)], capture_output=True, text=True)
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (url.host, process.returncode) == ("127.0.0.1", 0)
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert "exa.search" in [block["name"] for block in blocks.json()]
    assert second.returncode == 2 and "--port 0" in second.stderr
