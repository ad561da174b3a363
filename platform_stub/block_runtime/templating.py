"""Jinja's sandbox, with limits on what a template can make and on how long it takes."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Set, ValuesView
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, wraps
from types import BuiltinMethodType
from typing import Any, NamedTuple
from urllib.parse import quote

from jinja2 import ChainableUndefined, Template, TemplateError, meta, nodes
from jinja2.exceptions import TemplateSyntaxError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedEnvironment
from jinja2.utils import missing, pass_context

from block_runtime.errors import BlockError
from block_runtime.text import escape_markdown

MAX_TEXT = 32 << 20
MAX_WORK = 16 * MAX_TEXT
"""The characters of all that a template makes on its way, any of which it might keep."""
MAX_TEMPLATE = 1 << 20
MAX_SECONDS = 5
_TEXT_FILTERS = (
    *("capitalize", "center", "e", "escape", "indent", "lower", "replace", "string", "striptags"),
    *("title", "trim", "truncate", "upper", "urlencode", "wordcount", "wordwrap"),
)
_URL_MARKS = "%/:?#[]@!$&'()*+,;="
_WIDE_FORMAT = re.compile(r"[%:][^%{}\sa-zA-Z]*(\d{5}|\*|\{)")


@dataclass
class _Allowance:
    until: float
    work: int = 0


_allowance: ContextVar[_Allowance] = ContextVar("allowance")


class PlainJinja(NamedTuple):
    """Jinja's own ways, for templates written elsewhere: values print as Python spells them.

    Such a template may change the lists and records that it is given.
    """

    escape_html: bool = False
    filters: tuple[tuple[str, Callable[..., Any]], ...] = ()


def render_template(
    template: str, values: Mapping[str, Any], plain: PlainJinja | None = None
) -> str:
    _allowance.set(_Allowance(time.monotonic() + MAX_SECONDS))
    try:
        return _joined(compile_template(template, plain).generate(values))
    except (TemplateError, ArithmeticError, RecursionError, TypeError, ValueError) as error:
        message = f"The template failed: {str(error).rstrip('.')}."
        raise BlockError(message, "template_error") from None


def needed_names(template: str) -> set[str]:
    """The values that a valid template reads, less those that it tests for or has a default for."""
    tree = _sandbox(None).parse(template)
    optional = {
        guard.node.name
        for guard in tree.find_all((nodes.Filter, nodes.Test))
        if isinstance(guard, nodes.Filter | nodes.Test)
        and guard.name in ("default", "d", "defined", "undefined")
        and isinstance(guard.node, nodes.Name)
    }
    assigned = {name.name for name in tree.find_all(nodes.Name) if name.ctx == "store"}
    return meta.find_undeclared_variables(tree) - optional - assigned


@lru_cache(256)
def compile_template(template: str, plain: PlainJinja | None = None) -> Template:
    """Raises `ValueError` for a template that is not valid."""
    if len(template) > MAX_TEMPLATE:
        raise ValueError(f"a template has at most {MAX_TEMPLATE:,} characters")
    sandbox = _sandbox(plain)
    try:
        tree = sandbox.parse(template)
        for loop in list(tree.find_all(nodes.For)):
            loop.iter = nodes.Filter(loop.iter, "_timed", [], [], None, None)
        for joined in list(tree.find_all(nodes.Concat)):
            joined.nodes = [nodes.Filter(n, "_sized", [], [], None, None) for n in joined.nodes]
        tree.set_environment(sandbox)
        return sandbox.from_string(tree)
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno} of the template: {error.message}") from None
    except (RecursionError, SyntaxError):
        raise ValueError("the template is nested too deeply") from None


def _limit(size: float) -> None:
    if size > MAX_TEXT:
        message = f"The template makes over {MAX_TEXT >> 20} million characters. Make it shorter."
        raise BlockError(message, "template_too_large")
    if time.monotonic() > _allowance.get().until:
        raise BlockError(f"The template took over {MAX_SECONDS} s. Simplify it.", "timeout")


def _sized(value: Any) -> Any:
    size = len(value) if isinstance(value, str | list | tuple) else 0
    _limit(size)
    allowance = _allowance.get()
    allowance.work += size if isinstance(value, str) else size * 8
    if allowance.work > MAX_WORK:
        remedy = "Print within a loop, or use `join`, and do not add to a text again and again."
        raise BlockError(f"The template needs too much memory. {remedy}", "template_too_large")
    return value


def _timed(items: Iterable[Any] | None) -> Iterator[Any]:
    for item in () if items is None else items:
        _limit(0)
        yield item


def _growth(name: str, subject: Any, args: list[Any]) -> int:
    """How long a text method or filter could make its result, before it runs."""
    longest = max((len(arg) for arg in args if isinstance(arg, str)), default=1)
    width = max((arg for arg in args if isinstance(arg, int)), default=0)
    if name in ("center", "ljust", "rjust", "zfill", "batch", "slice"):
        return width * 8
    if name in ("indent", "expandtabs", "tojson", "wordwrap"):
        return (longest if name == "wordwrap" else max(width, longest)) * len(str(subject)) // 8
    if name == "replace" and args:
        return str(subject).count(str(args[0])) * longest
    if name == "format" and _WIDE_FORMAT.search(str(subject)):
        return MAX_TEXT + 1
    return 0


def _guarded(name: str, function: Callable[..., Any], native: bool) -> Callable[..., Any]:
    """A filter within the limits. If `native`, it reads null as no text, and as missing."""
    skip = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        if native and args[skip] is None and name in NULLS:
            args = (*args[:skip], NULLS[name], *args[skip + 1 :])
        _limit(_growth(name, args[skip], [*args[skip + 1 :], *kwargs.values()]))
        result = function(*args, **kwargs)
        return result if result is args[skip] else _sized(result)

    return guarded


def _joined(parts: Iterable[Any], separator: str = "") -> str:
    kept, size = [], 0
    for part in map(_as_text, parts):
        kept.append(part)
        _limit(size := size + len(part) + len(separator))
    return separator.join(kept)


def _as_text(value: Any) -> str:
    """Null is no text, and lists and records are JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, Iterator | Set | ValuesView | tuple):  # as from `map` or `items()`
        value = list(value)
    if isinstance(value, list | dict | bool):
        return _joined(json.JSONEncoder(ensure_ascii=False, default=str).iterencode(value))
    # A missing field named `values` or `title` finds a method of that name.
    return "" if value is None or isinstance(value, BuiltinMethodType) else str(value)


def _markdown(value: Any) -> str:
    """One line in which nothing is markup."""
    return escape_markdown(" ".join(_as_text(value).split()))


def _autolink(value: Any) -> str:
    if isinstance(value, str) and value.startswith(("http://", "https://")):
        return f"<{quote(value, safe=_URL_MARKS)}>"
    return _markdown(value)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["*", "**", "+", "%"])
    concat = staticmethod(_joined)

    def getattr(self, obj: Any, attribute: str) -> Any:
        if type(obj) is dict and attribute in obj:  # a field named `items` is not the method
            return obj[attribute]
        return super().getattr(obj, attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        name, subject = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        if name == "join" and isinstance(subject, str) and len(args) == 1:
            return _joined(args[0], subject)
        subject = getattr(getattr(function, "__wrapped__", None), "__self__", subject)
        _limit(_growth(name, subject, [*args, *kwargs.values()]))
        return _sized(super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%":
            _limit(_growth("format", left, []))
        elif isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length() * (right if operator == "**" else 1) + right.bit_length()
            _limit(bits * 1024)
        elif operator == "*":
            for items, times in ((left, right), (right, left)):
                if isinstance(items, str | list | tuple) and isinstance(times, int):
                    _limit(len(_as_text(items)) * times)
        return _sized(super().call_binop(context, operator, left, right))


class _PlainSandbox(_Sandbox):
    """It lets a template change a list or a record, as is the custom for building one."""

    is_safe_attribute = SandboxedEnvironment.is_safe_attribute

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(subject := getattr(function, "__self__", None), list):
            _limit(len(subject) * 16)
        return super().call(context, function, *args, **kwargs)


class _Missing(ChainableUndefined):
    """A missing field is null, as on a link. A missing name is a mistake."""

    __slots__ = ()

    def __str__(self) -> str:
        is_name = self._undefined_obj is missing and self._undefined_name
        return self._fail_with_undefined_error() if is_name else ""


NULLS = {
    **dict.fromkeys(_TEXT_FILTERS, ""),
    **dict.fromkeys(("count", "first", "last", "length", "list", "reverse", "sort", "unique"), ()),
    **dict.fromkeys(("d", "default"), _Missing()),
}
"""What null stands for in each filter that would else fail, or spell it `None`."""


@lru_cache
def _sandbox(plain: PlainJinja | None) -> _Sandbox:
    text: Callable[[Any], str] = str if plain else _as_text
    if plain:
        sandbox: _Sandbox = _PlainSandbox(autoescape=plain.escape_html, optimized=False)
    else:
        sandbox = _Sandbox(undefined=_Missing, finalize=_as_text, optimized=False)
        sandbox.keep_trailing_newline = True
    del sandbox.globals["lipsum"]
    filters = sandbox.filters
    filters |= {name: _guarded(name, function, not plain) for name, function in filters.items()}
    pick = filters["map"]
    filters |= {
        "markdown": _markdown,
        "autolink": _autolink,
        "_timed": _timed,
        "_sized": lambda value: _sized(text(value)),
        "join": pass_context(
            lambda context, items, d="", attribute=None: _joined(
                map(text, pick(context, items, attribute=attribute) if attribute else items or ()),
                str(d),
            )
        ),
        **dict(plain.filters if plain else ()),
    }
    return sandbox
