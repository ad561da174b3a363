"""A folder of Markdown, HTML and text files as pages."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from block_runtime import UsageError
from exa_blocks.sandbox.page import Page

SITE = "https://docs.sandbox.example/"
MAX_FILE_BYTES = 16 * 2**20
_HTML = (".html", ".htm")
_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst", *_HTML)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*$", re.DOTALL | re.MULTILINE)


def read_folder(folder: Path) -> list[Page]:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give a folder of documents.", "invalid_docs")
    pages = [_read(path, path.relative_to(folder)) for path in _documents(folder)]
    if not pages:
        message = f"{folder} holds no file that ends in {', '.join(_SUFFIXES)}."
        raise UsageError(message, "invalid_docs")
    return pages


def _documents(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "node_modules":
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _documents(path)
        elif path.suffix.lower() in _SUFFIXES and path.is_file():
            yield path


def _read(path: Path, name: Path) -> Page:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is over 16 MiB. Split it or move it out.", "invalid_docs")
        source = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8. Save it as UTF-8 text.", "invalid_docs") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "invalid_docs") from None
    facts, text = (_html if path.suffix.lower() in _HTML else _markdown)(source)
    heading = re.search(r"^#+ +(.+)", text, re.MULTILINE)
    url = facts.get("url", "")
    return Page(
        url if url.startswith(("http://", "https://")) else SITE + quote(name.as_posix()),
        facts.get("title") or (heading[1].strip() if heading else path.stem),
        text.strip(),
        _date(facts.get("date") or facts.get("published"), path),
        facts.get("author"),
    )


def _markdown(source: str) -> tuple[dict[str, str], str]:
    front = _FRONT_MATTER.match(source)
    if not front:
        return {}, source
    lines = re.findall(r"^(\w+):[ \t]*(.+)", front[1], re.MULTILINE)
    return {key.lower(): value.strip().strip("\"'") for key, value in lines}, source[front.end() :]


def _html(source: str) -> tuple[dict[str, str], str]:
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(source)
    places = {
        "url": ("link[rel=canonical]", "href"),
        "date": ('meta[property="article:published_time"], meta[name=date i]', "content"),
        "author": ("meta[name=author i]", "content"),
    }
    facts = {
        fact: node.attributes.get(attribute) or ""
        for fact, (selector, attribute) in places.items()
        if (node := tree.css_first(selector))
    }
    if title := tree.css_first("title"):
        facts["title"] = " ".join(title.text().split())
    tree.strip_tags(["head", "script", "style", "nav", "template", "noscript"])
    for node in tree.css("p, div, li, tr, pre, br, dt, dd, blockquote, h1, h2, h3, h4, h5, h6"):
        node.insert_before("\u2029## " if re.fullmatch(r"h\d", node.tag or "") else "\u2029")
        node.insert_after("\u2029")
    for node in tree.css("td, th"):
        node.insert_after(" ")
    paragraphs = (" ".join(part.split()) for part in tree.text().split("\u2029"))
    return facts, "\n\n".join(filter(None, paragraphs))


def _date(written: str | None, path: Path) -> str | None:
    from dateutil.parser import parse

    if not written:
        return None
    try:
        readings = {parse(written, dayfirst=first) for first in (False, not written[:4].isdigit())}
    except (ValueError, OverflowError):
        readings = set()
    if len(readings) != 1:
        message = f"{path} has the unclear date '{written}'. Write it like 2026-03-25."
        raise UsageError(message, "invalid_docs")
    return readings.pop().isoformat()
