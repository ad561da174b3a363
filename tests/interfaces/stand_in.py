"""A live provider on loopback: a little of Exa's API, and a hook. It logs every request."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "not-a-real-key"


def until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)
    return found


class StandIn(ThreadingHTTPServer):
    """A request is known by one line, such as `POST /search fig`."""

    request_queue_size = 256

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.headers = {}
        """Those of every reply."""
        self.reset()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.reset()
        self.shutdown()
        self.server_close()

    @property
    def variables(self):
        return {
            "EXA_BASE_URL": self.url,
            "EXA_API_KEY": KEY,
            "EXA_QPS": "10000",
            "HTTP_QPS": "10000",
            "EXA_BLOCKS_RETRIES": "0",
        }

    def reset(self):
        self.log = []
        self.holding = []
        """A request whose line has one of these texts gets no reply until the text is removed."""
        self.refusing = {}
        """The status for requests whose line has a text."""

    def count(self, text):
        return sum(text in line for line in self.log)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body, server = json.loads(sent or "{}"), self.server
        subject = body.get("query") or " ".join(body.get("urls", ())) or body.get("say", "")
        line = f"{self.command} {self.path} {subject[:60]}".strip()
        server.log.append(line)
        until(lambda: not any(text in line for text in server.holding))
        status = next((code for text, code in server.refusing.items() if text in line), 200)
        data = json.dumps(_reply(self.path, body) if status == 200 else {"error": "no"}).encode()
        with suppress(OSError):  # the client was killed
            self.send_response(status)
            headers = {"Content-Type": "application/json", "Content-Length": len(data)}
            for name, value in (headers | server.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


def _reply(path, body):
    if path == "/search":
        name = body["query"].replace(" ", "-")
        urls = [f"https://{name}.example/{n}" for n in range(body.get("numResults", 2))]
        pages = [_page(url) for url in urls]
        if "summary" in body.get("contents", {}):
            pages[0]["summary"] = json.dumps({"name": name, "description": f"It sells {name}."})
        return {"requestId": "r", "results": pages, "costDollars": {"total": 0.007}}
    if path == "/contents":
        pages = [_page(url) | {"text": _text(url)} for url in body["urls"]]
        statuses = [{"id": url, "status": "success"} for url in body["urls"]]
        cost = {"total": len(pages) / 1000}
        return {"requestId": "r", "results": pages, "statuses": statuses, "costDollars": cost}
    if path == "/agent/runs":
        return {"id": "agent_run_1", "status": "queued"}
    if path.startswith("/agent/runs/"):
        done = {"output": {"text": "Twice a day."}, "costDollars": {"total": 0.025}}
        return {"id": "agent_run_1", "status": "completed", **done}
    return {"ok": True}


def _page(url):
    return {"id": url, "url": url, "title": url.removeprefix("https://").replace(".example/", " ")}


def _text(url):
    return f"Über {url}. " * (150 if "long" in url else 1)
