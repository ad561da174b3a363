"""A stand-in for Exa in a process of its own, with canned replies, so that it is never the limit.

`/MS/search` answers after MS milliseconds. Under `/limited`, delays are uneven and Exa's rate
limits are enforced over a sliding second. Under `/large`, each page holds 1 MB of text.
Under `/real`, each holds 10 KB from real web pages, so that it compresses as theirs do.
"""

import asyncio
import gzip
import json
import random
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, cycle
from pathlib import Path

from aiohttp import web

LIMITS = {"search": 10, "contents": 100}
SENTENCE = "The tide turns the turbine twice a day, and the grid takes it. "
LARGE = 1_000_000
_LABEL_CHARACTERS = len("https://site0.example/00000000 ")
WEB_PAGES = Path(__file__).resolve().parents[2] / "shared/data/evidence/claims.json.gz"


def uneven_delay(subject: str) -> float:
    """Mostly 0.1 to 0.4 s, and now and then over a second. The same for the same subject."""
    return min(2, random.Random(subject).lognormvariate(-1.5, 0.7))


def result_urls(query: str) -> list[str]:
    return [f"https://site{rank}.example/{query}" for rank in range(10)]


def reply(urls: list[str], characters: int = 4000) -> bytes:
    """By default, 42 KB for ten results."""
    results = [
        {
            "id": url,
            "url": url,
            "title": "A page about tidal power",
            "author": "A. Writer",
            "publishedDate": "2026-03-01T00:00:00.000Z",
            "text": (f"{url} " + SENTENCE * (characters // 60))[:characters],
        }
        for url in urls
    ]
    return json.dumps(
        {"requestId": "r", "results": results, "costDollars": {"total": 0.007}}
    ).encode()


def real_replies() -> Iterator[bytes]:
    """Replies of ten pages. No two pages are the same, and text repeats only after 27 replies."""
    claims = json.loads(gzip.decompress(WEB_PAGES.read_bytes()))
    text = " ".join(dict.fromkeys(sentence for claim in claims for sentence in claim["page"]))
    size = 10_000 - _LABEL_CHARACTERS
    parts = [text[start : start + size] for start in range(0, len(text) - size, size)]
    encoded = cycle([json.dumps(part, ensure_ascii=False)[1:].encode() for part in parts])
    for number in count():
        # Each text begins with its page's own address, and the real text is spliced in behind that.
        *starts, end = reply(result_urls(f"{number:08}"), _LABEL_CHARACTERS).split(b'"}')
        yield b"}".join([*(start + next(encoded) for start in starts), end])


def serve() -> None:
    canned, real, refused = reply(result_urls("page")), real_replies(), []
    arrivals = {endpoint: deque([0.0] * limit, limit) for endpoint, limit in LIMITS.items()}

    async def handle(request: web.BaseRequest) -> web.Response:
        _, mode, endpoint = request.path.split("/")
        asked, body = await request.read(), canned
        if endpoint == "refused":
            return web.json_response(len(refused))
        if mode == "limited":
            if time.monotonic() - arrivals[endpoint][0] < 1:
                refused.append(endpoint)
                return web.json_response({"error": "rate limit"}, status=429)
            arrivals[endpoint].append(time.monotonic())
            data = json.loads(asked)
            urls = data.get("urls") or result_urls(data["query"])
            body = reply(urls)
            await asyncio.sleep(uneven_delay(data.get("query") or urls[0]))
        elif mode == "real":
            body = next(real)
        elif mode == "large":
            data = json.loads(asked)
            body = reply(data.get("urls") or result_urls(data["query"]), LARGE)
        elif int(mode):
            await asyncio.sleep(int(mode) / 1000)
        return web.Response(body=body, content_type="application/json")

    async def main() -> None:
        listener = socket.create_server(("127.0.0.1", 0))
        server = await asyncio.get_running_loop().create_server(
            web.Server(handle), sock=listener, backlog=1024
        )
        print(listener.getsockname()[1], flush=True)
        await server.serve_forever()

    asyncio.run(main())


@contextmanager
def provider() -> Iterator[str]:
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


if __name__ == "__main__":
    serve()
