"""The running Python's standard library as pages, read from its source without importing it."""

import ast
import re
import sys
import sysconfig
import warnings
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zlib import crc32

from exa_blocks.sandbox.page import Page

ROOT = Path(sysconfig.get_path("stdlib"))
SITE = "https://docs.python.org/3/library/"

_NO_PAGE = re.compile(
    r"_|sre_|(antigravity|genericpath|idlelib|lib2to3|ntpath|nturl2path|opcode|pydoc_data|this"
    r"|turtledemo|test|concurrent|compression|encodings)$"
)
# Submodules that the documentation gives a page of their own name.
_OWN_PAGE = re.compile(
    r"(collections\.abc|concurrent\.futures|curses\.(ascii|panel)|html\.(entities|parser)"
    r"|email\.(charset|contentmanager|encoders|errors|generator|header|headerregistry|iterators"
    r"|message|parser|policy|utils)|http\.(client|cookiejar|cookies|server)"
    r"|importlib\.(metadata|resources)|logging\.(config|handlers)|multiprocessing\.shared_memory"
    r"|tkinter\.(font|messagebox|scrolledtext|ttk)|unittest\.mock"
    r"|urllib\.(error|parse|request|robotparser)|xml\.dom(\.minidom|\.pulldom)?"
    r"|xml\.etree\.ElementTree|xml\.sax(\.handler)?|xmlrpc\.(client|server))"
)
# Modules that are documented under another name: the page, and the name that people import.
_ELSEWHERE = {
    "asyncio-task": (
        "asyncio",
        "asyncio.tasks asyncio.taskgroups asyncio.timeouts asyncio.threads",
    ),
    "asyncio-eventloop": ("asyncio", "asyncio.base_events asyncio.events"),
    "asyncio-exceptions": ("asyncio", "asyncio.exceptions"),
    "asyncio-future": ("asyncio", "asyncio.futures"),
    "asyncio-protocol": ("asyncio", "asyncio.protocols asyncio.transports"),
    "asyncio-queue": ("asyncio", "asyncio.queues"),
    "asyncio-runner": ("asyncio", "asyncio.runners"),
    "asyncio-stream": ("asyncio", "asyncio.streams"),
    "asyncio-subprocess": ("asyncio", "asyncio.subprocess"),
    "asyncio-sync": ("asyncio", "asyncio.locks"),
    "collections.abc": ("collections.abc", "_collections_abc"),
    "concurrent.futures": (
        "concurrent.futures",
        "concurrent.futures._base concurrent.futures.thread concurrent.futures.process",
    ),
    "datetime": ("datetime", "_pydatetime"),
    "decimal": ("decimal", "_pydecimal"),
    "io": ("io", "_pyio"),
    "json": ("json", "json.decoder json.encoder"),
    "multiprocessing": ("multiprocessing", "multiprocessing.process multiprocessing.pool"),
    "os.path": ("os.path", "posixpath genericpath"),
    "pathlib": ("pathlib", "pathlib._local"),
    "profile": ("profile", "cProfile pstats"),
    "tomllib": ("tomllib", "tomllib._parser"),
    "unittest": ("unittest", "unittest.case unittest.loader unittest.suite"),
}
_SUBJECTS = {
    "asyncio-task": "Coroutines and tasks",
    "asyncio-eventloop": "Event loop",
    "asyncio-future": "Futures",
    "asyncio-protocol": "Transports and protocols",
    "asyncio-queue": "Queues",
    "asyncio-runner": "Runners",
    "asyncio-stream": "Streams",
    "asyncio-subprocess": "Subprocesses",
    "asyncio-exceptions": "Exceptions",
}
# Emphasis and roles, which the documentation does not show as typed.
_MARKUP = re.compile(r"(?<!\S)(?:\*([A-Za-z]\w+)\*(?![\w*])|:[a-z]+:(?=`))")


def read_stdlib() -> Iterator[Page]:
    for name, modules in sorted(_modules_by_page().items()):
        if page := _page(name, modules):
            yield page


def _modules_by_page() -> dict[str, list[str]]:
    """For each page of the documentation, the modules whose docstrings make it up."""
    modules: dict[str, list[str]] = defaultdict(list)
    moved = {module for _, names in _ELSEWHERE.values() for module in names.split()}
    for module in _documented_modules():
        if module not in moved:
            modules[module].append(module)
    for name, (_, others) in _ELSEWHERE.items():
        modules[name] += others.split()
    return modules


def _page(name: str, modules: list[str]) -> Page | None:
    """None if the modules have no docstrings, as when they are written in C."""
    public = _ELSEWHERE[name][0] if name in _ELSEWHERE else name
    trees = [tree for module in modules if (tree := _parse(module))]
    if not trees:
        return None
    introduction = _reflow(ast.get_docstring(trees[0]) or "")
    definitions = [part for tree in trees for part in _definitions(tree.body, public)]
    if not (text := "\n\n".join(filter(None, [introduction, *definitions]))):
        return None
    subject = _SUBJECTS.get(name) or _subject(introduction, public)
    title = f"{public} — {subject}" if subject else public
    return Page(f"{SITE}{name.lower()}.html", title, text)


def stand_in_date(url: str) -> str | None:
    """An invented date for date filters to work on: by the URL, none, a fixed or a recent one."""
    days, kind = divmod(crc32(url.encode()), 4)
    if kind == 0:
        return None
    if kind == 1:
        return str(datetime.now(UTC).date() - timedelta(days % 7))
    return str(date(2025, 1, 1) + timedelta(days % 730))


def _documented_modules() -> Iterator[str]:
    for top in sorted(sys.stdlib_module_names):
        if top == "__future__" or not _NO_PAGE.match(top):
            yield top
        if top != "test":
            for path in sorted((ROOT / top).rglob("*.py")):
                parts = path.relative_to(ROOT).with_suffix("").parts
                if _OWN_PAGE.fullmatch(module := ".".join(parts).removesuffix(".__init__")):
                    yield module


def _parse(module: str) -> ast.Module | None:
    base = ROOT.joinpath(*module.split("."))
    for path in (base / "__init__.py", base.with_suffix(".py")):
        if path.is_file():
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(path.read_bytes())
    return None


def _definitions(body: list[ast.stmt], owner: str) -> Iterator[str]:
    for node in body:
        if not isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        if node.name.startswith("_"):
            continue
        name = f"{owner}.{node.name}"
        if doc := ast.get_docstring(node):
            yield f"## {name}{'' if isinstance(node, ast.ClassDef) else '()'}\n\n{_reflow(doc)}"
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node.body, name)


def _reflow(docstring: str) -> str:
    """Join the lines of each paragraph of prose. Code, lists and tables keep theirs."""
    text = _MARKUP.sub(r"\1", docstring.encode(errors="replace").decode())
    paragraphs = re.split(r"\n\s*\n", text.strip())
    laid_out = re.compile(r"^(\s|>>>|[-*=+|] ?)| --? ", re.MULTILINE)
    return "\n\n".join(p if laid_out.search(p) else " ".join(p.split()) for p in paragraphs)


def _subject(docstring: str, module: str) -> str:
    first = re.split(r"\.\s|\n|\.$", docstring, maxsplit=1)[0]
    first = re.sub(rf"^{re.escape(module)}(\.py)?\s*[-:]+\s*", "", first).strip(" :")
    return first if len(first) <= 80 and not first.startswith("Copyright") else ""
