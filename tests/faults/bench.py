"""A stand-in provider that has bad days, and keeps its own account of what it billed.

    with Bench() as bench:
        bench.trouble("503", seconds=2, after=10)
        Run(graph, credentials=Credentials(variables=bench.variables))  # or a process's `env`
        assert bench.billed <= cap

It serves Exa's `/search`, Brave's search, `/chat/completions` and `/hook`, from its own thread.
"""

import asyncio
import json
import math
import random
import socket
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass
from decimal import Decimal
from hashlib import sha256

from aiohttp import web

BEFORE_WORK = ("reset", "refused", "html", "empty", "429", "429_retry_after", "500", "503")
AFTER_WORK = ("reset_after_work", "504")
TROUBLES = BEFORE_WORK + AFTER_WORK
PRICES = {
    "/search": Decimal("0.007"),
    "/res/v1/web/search": Decimal("0.005"),
    "/chat/completions": Decimal("0.002"),
    "/hook": Decimal(0),
}


@dataclass(frozen=True)
class Work:
    """A request that was carried out, and so billed, whether or not its reply arrived."""

    path: str
    body: str
    usd: Decimal


@dataclass
class _Trouble:
    kind: str
    seconds: float
    share: float
    after: int
    containing: str
    chance: random.Random
    ends: float | None = None


class Bench:
    """Every attribute may be set at any time, from any thread."""

    def __init__(self):
        self.delay = 0.0
        """Seconds between the work and its reply."""
        self.price_factor = 1
        self.gate = threading.Event()
        """`clear()` holds the replies of finished work until `set()`."""
        self.gate.set()
        self.rate_limit = None
        """Requests a second. More get a 429."""
        self.states_limit = False
        """Whether replies have Brave's X-RateLimit headers."""
        self.retry_after = None
        """What `429_retry_after` asks for. By default, the rest of the trouble's span, or 1."""
        self.requests = 0
        self.held = 0
        """How many replies wait at the gate."""
        self.work = []
        self.faults = Counter()
        """How many requests met each trouble, or the `rate_limit`."""
        self._troubles = []
        self._admitted = deque()
        self._busy = set()
        self._listener = None
        self._socket = _bound(0)
        self._port = self._socket.getsockname()[1]
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self.url = f"http://127.0.0.1:{self._port}"
        self.hook = f"{self.url}/hook"
        self.variables = {"EXA_BLOCKS_ALLOW_PRIVATE": "1"}
        for name in ("EXA", "BRAVE", "OPENAI"):
            self.variables |= {f"{name}_BASE_URL": self.url, f"{name}_API_KEY": "bench-key"}

    def __enter__(self):
        self._thread.start()
        self._in_loop(self._start())
        return self

    def __exit__(self, *_):
        self._in_loop(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def billed(self):
        return sum((work.usd for work in list(self.work)), Decimal(0))

    def times_done(self, path=None):
        """How often each request body was carried out."""
        return Counter(work.body for work in list(self.work) if path in (None, work.path))

    def trouble(self, kind, seconds=math.inf, *, share=1.0, seed=0, after=0, containing=""):
        """Have trouble for `seconds`, from when `after` requests in all have been carried out.

        It meets a seeded `share` of the requests whose body or query holds `containing`. A closed
        listener cannot choose, so with those two, `refused` closes it for 50 ms at each such one.
        """
        assert kind in TROUBLES, kind
        self._troubles.append(
            _Trouble(kind, seconds, share, after, containing, random.Random(seed))
        )
        self._in_loop(self._follow_troubles())

    def recover(self):
        self._troubles = []
        self._in_loop(self._follow_troubles())

    def wait_until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"still false after {self.requests} requests"
            time.sleep(0.005)

    def _in_loop(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        self._server = web.Server(self._handle, access_log=None)
        self._changing = asyncio.Lock()
        await self._follow_troubles()
        self._watcher = asyncio.create_task(self._watch())

    async def _stop(self):
        self._watcher.cancel()
        if self._listener:
            self._listener.close()
        self._socket.close()
        self._drop_connections(sparing=())
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _watch(self):
        while True:
            await asyncio.sleep(0.01)
            await self._follow_troubles()

    async def _follow_troubles(self):
        async with self._changing:
            refusing = any(map(_closes_listener, self._present_troubles()))
            if refusing and self._listener:
                self._listener.close()
                self._listener, self._socket = None, _bound(self._port)  # to keep the port
            if refusing:
                self._drop_connections(sparing=self._busy)
            elif not self._listener:
                self._listener = await self._loop.create_server(
                    self._server, sock=self._socket, backlog=1024
                )

    def _drop_connections(self, sparing):
        for connection in self._server.connections:
            if connection.transport and connection.transport not in sparing:
                connection.transport.abort()

    def _present_troubles(self):
        now, troubles = time.monotonic(), list(self._troubles)
        for trouble in troubles:
            if trouble.ends is None and len(self.work) >= trouble.after:
                trouble.ends = now + trouble.seconds
        return [trouble for trouble in troubles if trouble.ends and now < trouble.ends]

    async def _handle(self, request):
        self._busy.add(transport := request.transport)
        try:
            response = await self._answer(request, await request.text() or request.query_string)
        except ConnectionError:
            return web.Response()
        finally:
            self._busy.discard(transport)
        if self.rate_limit and self.states_limit:
            response.headers.update(self._limit_headers())
        return response

    async def _answer(self, request, body):
        self.requests += 1
        if request.path not in PRICES:
            return _error(404)
        trouble = self._trouble_for(body)
        if trouble and trouble.kind in BEFORE_WORK:
            return self._fail(request, trouble)
        if not self._admit():
            self.faults["rate_limit"] += 1
            return _error(429)
        usd = PRICES[request.path] * Decimal(str(self.price_factor))
        self.work.append(Work(request.path, body, usd))
        await asyncio.sleep(self.delay)
        self.held += 1
        while not self.gate.is_set():
            await asyncio.sleep(0.005)
        self.held -= 1
        if trouble:
            return self._fail(request, trouble)
        return web.json_response(_reply(request.path, body, float(usd)))

    def _trouble_for(self, body):
        for trouble in self._present_troubles():
            if trouble.containing in body and trouble.chance.random() < trouble.share:
                return trouble
        return None

    def _fail(self, request, trouble):
        self.faults[kind := trouble.kind] += 1
        if kind == "refused" and not _closes_listener(trouble):
            self._troubles.append(_Trouble(kind, 0.05, 1, 0, "", random.Random(0)))
        if kind in ("reset", "reset_after_work", "refused"):
            if request.transport:
                request.transport.abort()
            return web.Response()
        if kind == "html":
            return web.Response(text="<h1>Back soon</h1>", content_type="text/html")
        if kind == "empty":
            return web.json_response({})
        if kind == "429_retry_after":
            left = 1 if trouble.ends == math.inf else math.ceil(trouble.ends - time.monotonic())
            return _error(429, {"Retry-After": str(self.retry_after or left)})
        return _error(int(kind))

    def _admit(self):
        now = time.monotonic()
        while self._admitted and self._admitted[0] <= now - 1:
            self._admitted.popleft()
        if self.rate_limit and len(self._admitted) >= self.rate_limit:
            return False
        self._admitted.append(now)
        return True

    def _limit_headers(self):
        return {
            "X-RateLimit-Limit": f"{self.rate_limit}, 15000",
            "X-RateLimit-Remaining": f"{max(0, self.rate_limit - len(self._admitted))}, 812",
            "X-RateLimit-Reset": "1, 1419704",
            "X-RateLimit-Policy": f"{self.rate_limit};w=1, 15000;w=2592000",
        }


def _closes_listener(trouble):
    return trouble.kind == "refused" and trouble.share == 1 and not trouble.containing


def _bound(port):
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.bind(("127.0.0.1", port))
    return bound


def _error(status, headers=None):
    error = {"code": "RATE_LIMITED" if status == 429 else "ERROR", "message": "Not now"}
    return web.json_response({"error": error}, status=status, headers=headers)


def _reply(path, body, usd):
    mark = sha256(body.encode()).hexdigest()[:12]
    page = {"url": f"https://example.com/{mark}", "title": f"Page {mark}"}
    if path == "/search":
        text = f"About {json.loads(body).get('query')}."
        hit = {**page, "id": page["url"], "text": text, "highlights": [text]}
        return {"requestId": mark, "results": [hit], "costDollars": {"total": usd}}
    if path == "/res/v1/web/search":
        hits = [{**page, "description": "A page."}]
        return {"type": "search", "query": {}, "web": {"type": "search", "results": hits}}
    if path == "/chat/completions":
        message = {"role": "assistant", "content": f"Answer {mark}."}
        return {
            "id": mark,
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12, "cost": usd},
        }
    return {"ok": True}
