"""The main text and the links of any web page."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from block_runtime import BlockError, Call, Context, Provider, Reply
from block_runtime.plugin import WEB, canonical_url, shortened
from exa_blocks.sources.github import read_issue
from exa_blocks.sources.threads import (
    PageLink,
    Thread,
    distinct_refs,
    github_location,
    link_ref,
    refs_in,
)

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MAX_BODY_CHARACTERS = 200_000
MAX_LINKS = 2000
_NOT_CONTENT = (
    "body > header, body :is(script, style, noscript, template, svg, iframe, nav, aside, footer, "
    "button, select, [hidden], [role=navigation], [role=banner], [role=contentinfo])"
)
_BLOCK_ELEMENTS = (
    "p, div, section, article, h1, h2, h3, h4, h5, h6, li, dt, dd, tr, pre, blockquote, br"
)
# Marks for the line breaks and the spaces of code, which must outlast the folding of white space.
_LINE_BREAK = "\u2029"
_CODE_SPACE = "\x1f"
_SANDBOX = Provider("sandbox_pages", "The sandbox", needs_key=False)


async def read_thread(url: str, ctx: Context, max_comments: int | None = None) -> Thread:
    """An issue or pull request through GitHub's API, and anything else as a page."""
    location = github_location(url)
    if location and location.is_thread:
        return await read_issue(location, ctx, max_comments)
    reply = await _fetch(url, ctx)
    media = reply.headers.get("content-type", "text/html").partition(";")[0].lower()
    if "html" in media:
        thread = from_html(reply.data, reply.url or url)
    elif re.search("^text/|json|xml", media):
        refs = distinct_refs(refs_in(reply.data), own_url=url)
        thread = Thread(url=url, type="web_page", body=reply.data, refs=refs)
    else:
        message = f"{url} is {media}, and not a page of text. Try `exa-blocks contents` on it."
        raise BlockError(message, "not_a_page")
    if len(thread.body) > MAX_BODY_CHARACTERS or len(thread.links) > MAX_LINKS:
        limits = f"{MAX_BODY_CHARACTERS:,} characters and {MAX_LINKS:,} links"
        ctx.notice("truncated", f"A page was cut to {limits}.")
    thread.body, thread.links = (
        shortened(thread.body, MAX_BODY_CHARACTERS),
        thread.links[:MAX_LINKS],
    )
    if location and location.kind == "discussions":
        thread.type = "github_discussion"
    return thread


async def _fetch(url: str, ctx: Context) -> Reply:
    """In a sandbox, the pages that its searches give come from it, and not from the web."""
    if ctx.setting(_SANDBOX.url_variable):
        call = Call(_SANDBOX, "/html", method="GET", params={"url": url})
        call.expect = lambda data: "html" in data
        reply = await ctx.call(call)
        if reply.data["html"]:
            return Reply(200, reply.data["html"])
    return await ctx.call(Call(WEB, url, method="GET", text=True, timeout=20))


def from_html(html: str, url: str) -> Thread:
    """A page's title, and the text, links and references of its main part."""
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(html)
    title = page.css_first("title") or page.css_first("h1")
    thread = Thread(url=url, type="web_page", title=_on_one_line(title.text()) if title else "")
    base = page.css_first("base[href]")
    base_url = base.attributes["href"] if base else None
    for node in reversed({n.mem_id: n for n in page.css(_NOT_CONTENT)}.values()):  # children first
        node.decompose()
    articles = page.css("article")
    main = page.css_first("main, [role=main]") or (articles[0] if len(articles) == 1 else page.body)
    if main is None:
        return thread
    thread.links = _links(main, url, base_url or "")
    thread.body = _plain_text(main)
    linked = [link_ref(link.url, link.context) for link in thread.links[:MAX_LINKS]]
    mentioned = refs_in(thread.body[:MAX_BODY_CHARACTERS])
    thread.refs = distinct_refs([*linked, *mentioned], own_url=url)
    return thread


def _plain_text(main: "LexborNode") -> str:
    """A line for each block element, with code laid out as it was. This changes `main`."""
    for node in main.css(_BLOCK_ELEMENTS):
        node.insert_before(_LINE_BREAK)
        node.insert_after(_LINE_BREAK)
    for cell in main.css("td, th"):
        cell.insert_after(" ")
    for code in main.css("pre"):
        code.replace_with(code.text().replace("\n", _LINE_BREAK).replace(" ", _CODE_SPACE))
    lines = (re.sub(r"[ \t\r\n]+", " ", line).strip(" ") for line in main.text().split(_LINE_BREAK))
    return "\n".join(filter(None, lines)).replace(_CODE_SPACE, " ")


def _links(main: "LexborNode", url: str, base: str) -> list[PageLink]:
    links: dict[str, PageLink] = {}
    for node in main.css("a[href]"):
        with suppress(ValueError):
            target = urljoin(urljoin(url, base), (node.attributes["href"] or "").strip())
            if target.startswith(("http://", "https://")) and len(links) <= MAX_LINKS:
                anchor = _on_one_line(node.text())
                before, after = (
                    _on_one_line(n.text()) if n else "" for n in (node.prev, node.next)
                )
                context = f"{before[-40:]} {anchor} {after[:40]}".strip()
                link = PageLink(url=target, anchor=anchor, context=context)
                links.setdefault(canonical_url(target), link)
    links.pop(canonical_url(url), None)
    return list(links.values())


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
