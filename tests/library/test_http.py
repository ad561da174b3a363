import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from block_runtime import Credentials, UsageError
from block_runtime.calls.tape import Tape
from block_runtime.plugin import block_graph
from block_runtime.testing import run_graph

SECRET = "s3cret-token"
ALLOWED = {"EXA_BLOCKS_ALLOW_PRIVATE": "1", "EXA_BLOCKS_RETRIES": "1", "HTTP_QPS": "1000"}


@pytest.fixture
def site():
    """Answers with `site.status`, and quotes the request's path and authorization."""
    state = SimpleNamespace(seen=[], status=200, media="application/json", moves={})

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            state.seen.append(self)
            body = json.dumps({"path": self.path, "by": self.headers["Authorization"]}).encode()
            target = state.moves.get(self.path)
            self.send_response(state.status if target or not state.moves else 200)
            if target:
                self.send_header("Location", target)
            self.send_header("Content-Type", state.media)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        yield state
        server.shutdown()


def send(url, credential=None, credentials=None, options=(), **pins):
    node = {"block": "http.request", "set": {"url": url, **pins}, "credential": credential}
    outputs = {pin: f"send.{pin}" for pin in ("status", "data", "sent")}
    credentials = credentials or Credentials({"http:crm": SECRET, "http": "unasked"}, ALLOWED)
    graph = {"version": 1, "nodes": {"send": node}, "outputs": outputs}
    return run_graph(graph, credentials=credentials, **dict(options))


def test_a_get_gives_the_reply_as_data_and_sends_no_key(site):
    data = {"path": "/find?a=1&q=x%26y", "by": None}
    trial = send(f"{site.url}/find?a=1", params={"q": "x&y"})
    assert trial.outputs == {"status": 200, "data": data, "sent": True}
    site.media = "text/plain"
    assert send(f"{site.url}/find?a=1&q=x%26y").outputs["data"] == json.dumps(data)


@pytest.mark.parametrize(
    ("pins", "method", "media", "body"),
    [
        ({"body": {"a": '"é"'}}, "POST", "application/json", '{"a":"\\"é\\""}'),
        ({"body": "hi", "method": "put"}, "PUT", "text/plain; charset=utf-8", "hi"),
        ({"body": "<a/>", "headers": {"content-type": "text/xml"}}, "POST", "text/xml", "<a/>"),
        (
            {"body": {"a": ["x&y", 2]}, "encoding": "form"},
            "POST",
            "application/x-www-form-urlencoded",
            "a=x%26y&a=2",
        ),
    ],
)
def test_a_body_arrives_unchanged(site, pins, method, media, body):
    send(site.url, **pins).assert_ok()
    (seen,) = site.seen
    assert (seen.command, seen.headers.get_all("Content-Type")) == (method, [media])
    assert seen.body.decode() == body


@pytest.mark.parametrize(
    ("pins", "times"), [({}, 2), ({"body": {}}, 1), ({"side_effects": True}, 1)]
)
def test_only_a_request_without_side_effects_is_retried(site, pins, times):
    site.status = 503
    assert "503" in send(site.url, **pins).errors[0].message
    assert len(site.seen) == times


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_private_address_is_refused_by_default(site, host, monkeypatch):
    monkeypatch.delenv("EXA_BLOCKS_ALLOW_PRIVATE", raising=False)
    trial = send(site.url.replace("127.0.0.1", host), credentials=Credentials(), body={})
    assert ([error.code for error in trial.errors], site.seen) == (["private_address"], [])


def test_a_sandbox_run_holds_back_side_effects_and_says_so(site):
    trial = send(site.url, credentials=Credentials(variables=ALLOWED, sandbox="box"), body={})
    assert (trial.status, trial.outputs["sent"], site.seen) == ("ok", False, [])
    assert "POST request to 127.0.0.1 was not sent" in trial.notices[-1].message


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize(
    ("path", "headers", "arrives"),
    [
        ("/", {}, ("/", f"Bearer {SECRET}")),
        ("/", {"authorization": "Token {key}"}, ("/", f"Token {SECRET}")),
        ("/hook/{key}", {}, (f"/hook/{SECRET}", None)),
    ],
)
def test_a_key_is_sent_and_shown_nowhere(site, tmp_path, status, path, headers, arrives):
    site.status = status
    with Tape(tmp_path / "tape.json", "record") as tape:
        trial = send(site.url + path, "crm", options={"tape": tape}, headers=headers, body={})
    assert [(seen.path, seen.headers["Authorization"]) for seen in site.seen] == [arrives]
    assert SECRET not in repr((trial, trial.firings, trial.calls)) + tape.path.read_text()


def test_a_recording_hides_a_hook_and_tokens_and_still_replays(site, tmp_path):
    site.media = "text/plain"
    url = f"{site.url}/?token={SECRET}"
    pins = {"body": {"password": SECRET}, "headers": {"X-Token": SECRET}}

    def request(tape, **pins):
        built = block_graph("http.request", ["url", *pins])
        credentials = Credentials(variables=ALLOWED)
        run_graph(built, {"url": url, **pins}, credentials=credentials, tape=tape).assert_ok()

    with Tape(tmp_path / "tape.json", "record") as tape:
        request(tape, **pins)
        request(tape, params={"api_key": SECRET})
    assert SECRET not in tape.path.read_text()
    request(Tape(tape.path), **pins)
    assert len(site.seen) == 2


@pytest.mark.parametrize(
    ("pins", "told"),
    [
        ({"url": "crm.invalid/leads"}, "https://"),
        ({"url": "https://me:pw@crm.invalid"}, "no login"),
        ({"url": "https://crm.invalid", "headers": {"A": "b\r\nC: d"}}, "one line"),
        ({"url": "https://crm.invalid", "credential": "other"}, "keys set http:other"),
    ],
)
def test_a_wrong_request_is_found_before_the_run(pins, told):
    with pytest.raises(UsageError, match=told):
        send(**pins)


@pytest.mark.parametrize(
    ("status", "target", "methods", "outcome"),
    [
        (301, "/new", ["POST"], "failed"),
        (302, "/leads/", ["POST"], "failed"),
        (302, "/thanks", ["POST", "GET"], "ok"),
        (303, "/leads/", ["POST", "GET"], "ok"),
        (308, "/leads/", ["POST", "POST"], "ok"),
    ],
)
def test_a_post_that_a_redirect_drops_is_no_success(site, status, target, methods, outcome):
    site.status, site.moves = status, {"/leads": target}
    assert send(f"{site.url}/leads", body={"name": "Acme"}).status == outcome
    assert [request.command for request in site.seen] == methods


def test_a_parameter_can_be_the_key_or_a_record(site):
    send(f"{site.url}/a?b=1", "crm", params={"token": "{key}", "where": {"n": 1}}).assert_ok()
    query = dict(parse_qsl(urlsplit(site.seen[0].path).query))
    assert query == {"b": "1", "token": SECRET, "where": '{"n": 1}'}
    assert site.seen[0].headers["Authorization"] is None


def test_a_secret_input_is_not_recorded_and_any_value_replays(site, tmp_path):
    node = {"block": "http.request", "link": {"url": "inputs.url", "body.pass": "inputs.token"}}
    inputs = {name: {"type": "string", "secret": True} for name in ("url", "token")}
    graph = {"version": 1, "inputs": inputs, "nodes": {"n": node}, "outputs": {"sent": "n.sent"}}
    with Tape(path := tmp_path / "tape.json", "record") as tape:
        given = {"url": f"{site.url}/hook?pass={SECRET}", "token": SECRET}
        run_graph(graph, given, tape=tape, credentials=Credentials({}, ALLOWED)).assert_ok()
    assert SECRET not in path.read_text(encoding="utf-8")
    given = {"url": f"{site.url}/other", "token": "stand-in"}
    run_graph(graph, given, tape=Tape(path)).assert_ok()
    assert len(site.seen) == 1
