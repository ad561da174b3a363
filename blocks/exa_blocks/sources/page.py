"""The main text and the links of any web page."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from block_runtime import BlockError, Call, Context, Provider, Reply
from block_runtime.plugin import WEB, canonical_url, shortened
from exa_blocks.sources.github import read_issue
from exa_blocks.sources.threads import Link, Thread, distinct, github_place, link_ref, refs_in

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

LONGEST_BODY = 200_000
MOST_LINKS = 2000
_FURNITURE = (
    "body > header, body :is(script, style, noscript, template, svg, iframe, nav, aside, footer, "
    "button, select, [hidden], [role=navigation], [role=banner], [role=contentinfo])"
)
_BLOCKS = "p, div, section, article, h1, h2, h3, h4, h5, h6, li, dt, dd, tr, pre, blockquote, br"
_BREAK = "\u2029"
_SANDBOX = Provider("sandbox_pages", "The sandbox", needs_key=False)


async def read_thread(url: str, ctx: Context, max_comments: int | None = None) -> Thread:
    """An issue or pull request through GitHub's API, and anything else as a page."""
    place = github_place(url)
    if place and place.is_thread:
        return await read_issue(place, ctx, max_comments)
    reply = await _fetch(url, ctx)
    media = reply.headers.get("content-type", "text/html").partition(";")[0].lower()
    if "html" in media:
        thread = from_html(reply.data, reply.url or url)
    elif re.search("^text/|json|xml", media):
        refs = distinct(refs_in(reply.data), but=url)
        thread = Thread(url=url, type="web_page", body=reply.data, refs=refs)
    else:
        message = f"{url} is {media}, and not a page of text. Try `exa-blocks contents` on it."
        raise BlockError(message, "not_a_page")
    if len(thread.body) > LONGEST_BODY or len(thread.links) > MOST_LINKS:
        limits = f"{LONGEST_BODY:,} characters and {MOST_LINKS:,} links"
        ctx.notice("truncated", f"A page was cut to {limits}.")
    thread.body, thread.links = shortened(thread.body, LONGEST_BODY), thread.links[:MOST_LINKS]
    if place and place.kind == "discussions":
        thread.type = "github_discussion"
    return thread


async def _fetch(url: str, ctx: Context) -> Reply:
    """In a sandbox, the pages that its searches give come from it, and not from the web."""
    if ctx.setting(_SANDBOX.url_variable):
        held = await ctx.call(Call(_SANDBOX, "/html", method="GET", params={"url": url}))
        if held.data["html"]:
            return Reply(200, held.data["html"])
    return await ctx.call(Call(WEB, url, method="GET", text=True, timeout=20))


def from_html(html: str, url: str) -> Thread:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(html)
    title = page.css_first("title") or page.css_first("h1")
    thread = Thread(url=url, type="web_page", title=_squeezed(title.text()) if title else "")
    base = page.css_first("base[href]")
    for node in reversed({n.mem_id: n for n in page.css(_FURNITURE)}.values()):  # children first
        node.decompose()
    articles = page.css("article")
    main = page.css_first("main, [role=main]") or (articles[0] if len(articles) == 1 else page.body)
    if main is None:
        return thread
    thread.links = _links(main, url, base.attributes["href"] or "" if base else "")
    for node in main.css(_BLOCKS):
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    for cell in main.css("td, th"):
        cell.insert_after(" ")
    for code in main.css("pre"):
        code.replace_with(code.text().replace("\n", _BREAK).replace(" ", "\x1f"))
    lines = (re.sub(r"[ \t\r\n]+", " ", line).strip(" ") for line in main.text().split(_BREAK))
    thread.body = "\n".join(filter(None, lines)).replace("\x1f", " ")
    linked = [link_ref(link.url, link.context) for link in thread.links[:MOST_LINKS]]
    thread.refs = distinct([*linked, *refs_in(thread.body[:LONGEST_BODY])], but=url)
    return thread


def _links(main: "LexborNode", url: str, base: str) -> list[Link]:
    links: dict[str, Link] = {}
    for node in main.css("a[href]"):
        with suppress(ValueError):
            target = urljoin(urljoin(url, base), (node.attributes["href"] or "").strip())
            if target.startswith(("http://", "https://")) and len(links) <= MOST_LINKS:
                anchor = _squeezed(node.text())
                before, after = (_squeezed(n.text()) if n else "" for n in (node.prev, node.next))
                context = f"{before[-40:]} {anchor} {after[:40]}".strip()
                link = Link(url=target, anchor=anchor, context=context)
                links.setdefault(canonical_url(target), link)
    links.pop(canonical_url(url), None)
    return list(links.values())


def _squeezed(text: str) -> str:
    return " ".join(text.split())
