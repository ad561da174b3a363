"""Rewrites one of our text templates for AutoGPT, where plain Jinja fills it.

There null prints as `None`, a list in Python's spelling, a field of a missing value fails, and our
filters are missing. So the template is written anew from its tree, with macros for what it needs.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from jinja2 import Environment, nodes
from jinja2.compiler import operators

from block_runtime import UsageError
from block_runtime.plugin import NULLS, JsonSchema, link_types

_JINJA = Environment(keep_trailing_newline=True)
_FILTER_MACROS = {"join": "_join", "markdown": "_markdown", "autolink": "_autolink"}
_SHARED_FILTERS = _JINJA.filters.keys() - {
    "format",
    "pprint",
    "tojson",
    "urlize",
    "xmlattr",
    *_FILTER_MACROS,
}
_LAZY_FILTERS = ("map", "reject", "rejectattr", "select", "selectattr", "unique")
_NEVER_FAILING = (
    nodes.Output,
    nodes.TemplateData,
    nodes.Name,
    nodes.Const,
    nodes.Getattr,
    nodes.If,
    nodes.And,
    nodes.Or,
    nodes.Not,
)
_READ_OTHERWISE = "an expression that plain Jinja reads otherwise"
_UNESCAPE_URL_MARKS = "".join(
    f'.replace("%{ord(mark):X}", "{mark}")' for mark in ":?#[]@!$&'()*+,;=%"
)
# Each comes before those that it calls. Line breaks and the indents after them are left out.
_MACROS = {
    "_autolink": """{% macro _autolink(v) %}
        {% if v is string and v.startswith(("http://", "https://")) %}
        <{{ (v | urlencode)"""
    + _UNESCAPE_URL_MARKS
    + """ }}>{% else %}{{ _markdown(v) }}{% endif %}{% endmacro %}""",
    "_markdown": r"""{% macro _markdown(v) %}
        {% set t %}{% for c in _text(v).split() | join(" ") if not (c < " " or "\x7f" <= c <= "\x9f"
        ) and not ("\u202a" <= c <= "\u202e" or "\u2066" <= c <= "\u2069") %}{{ c }}{% endfor %}
        {% endset %}{% for c in t %}{% set rest = t[loop.index:] if c in "_&" else "" %}
        {% set entity = rest.partition(";")[0].removeprefix("#").replace("_", "a") %}
        {% if c in "\\`*[]<>|~$" or (c == "&" and ";" in rest and entity.isalnum()) or (
        c == "_" and not (rest[:1].isalnum() and t[:loop.index0][-1:].isalnum())) %}\{% endif %}
        {{ c }}{% endfor %}{% endmacro %}""",
    "_join": """{% macro _join(items, d="") %}
        {% for v in items or [] %}{{ d if not loop.first }}{{ _text(v) }}{% endfor %}
        {% endmacro %}""",
    "_text": """{% macro _text(v) %}{% if v is undefined or v is none or v is callable %}
        {% elif v is boolean or (v is iterable and v is not string) %}{{ _json(v) }}
        {% else %}{{ v }}{% endif %}{% endmacro %}""",
    "_json": r"""{% macro _json(v) %}{% if v is string %}"{% for c in v %}
        {% set at = '"\\\b\f\n\r\t'.find(c) %}{% if at >= 0 %}\{{ '"\\bfnrt'[at] }}
        {% elif c < " " %}\u00{{ c.encode().hex() }}{% else %}{{ c }}{% endif %}{% endfor %}"
        {% elif v is mapping %}{{ "{" }}{% for k in v %}{{ ", " if not loop.first }}
        {{ _json(k | string) }}: {{ _json(v[k]) }}{% endfor %}}
        {% elif v is iterable %}[{% for x in v %}{{ ", " if not loop.first }}{{ _json(x) }}
        {% endfor %}]{% else %}{{ "null" if v is none else v | lower }}{% endif %}{% endmacro %}""",
}


class RewrittenTemplate(NamedTuple):
    text: str
    may_fail: bool


def rewrite_template(template: str, values: Mapping[str, JsonSchema]) -> RewrittenTemplate:
    """The template in plain Jinja, given the types of its values.

    Raises `UsageError` for a template that could give other text in AutoGPT.
    """
    tree = _JINJA.parse(template)
    text = _JinjaWriter(tree, values).body(tree.body)
    for name, macro in _MACROS.items():
        if f"{name}(" in text:
            text = re.sub(r"\n *", "", macro) + text
    if text.endswith("\n"):
        text += "\n"  # Jinja drops the last line break
    return RewrittenTemplate(
        text, not all(isinstance(n, _NEVER_FAILING) for n in tree.find_all(nodes.Node))
    )


class _JinjaWriter:
    """Writes the nodes of a parsed template as plain Jinja."""

    def __init__(self, tree: nodes.Template, values: Mapping[str, JsonSchema]) -> None:
        self.local_names = {"loop", "range", *(macro.name for macro in tree.find_all(nodes.Macro))}
        self.local_names |= {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
        self.types = {
            name: schema for name, schema in values.items() if name not in self.local_names
        }
        self.read_as_list = {id(loop.iter) for loop in tree.find_all(nodes.For)}
        """The ids of the nodes whose value is read as a list. Only these may be lazy filters."""
        self.read_as_list |= {id(node.node) for node in tree.find_all(nodes.Filter)}
        self.read_as_list |= {id(node.node) for node in tree.find_all(nodes.Assign)}
        self.read_as_list |= {id(node) for out in tree.find_all(nodes.Output) for node in out.nodes}
        if clash := (self.local_names | values.keys()) & _MACROS.keys():
            raise UsageError(f"the export needs the name '{min(clash)}' for itself. Rename it.")

    def body(self, body: Iterable[nodes.Node]) -> str:
        return "".join(map(self._statement, body))

    def _statement(self, node: nodes.Node) -> str:
        match node:
            case nodes.Output():
                return self.body(node.nodes)
            case nodes.TemplateData(data=data):
                return f"{{{{ {data!r} }}}}" if re.search(r"\{([{%#]|\Z)", data) else data
            case nodes.Expr():
                return f"{{{{ {self._text(node)} }}}}"
            case nodes.If():
                branches = [(self._value(b.test), self.body(b.body)) for b in (node, *node.elif_)]
                text = "{% el".join(f"if {test} %}}{body}" for test, body in branches)
                return f"{{% {text}{self._otherwise(node.else_)}{{% endif %}}"
            case nodes.For(recursive=False):
                test = f" if {self._value(node.test)}" if node.test else ""
                head = f"for {self._value(node.target)} in ({self._value(node.iter)} or []){test}"
                body = self.body(node.body) + self._otherwise(node.else_)
                return f"{{% {head} %}}{body}{{% endfor %}}"
            case nodes.Assign():
                return f"{{% set {self._value(node.target)} = {self._value(node.node)} %}}"
            case nodes.Macro(defaults=[]):
                head = f"macro {node.name}({self._values(node.args)})"
                return f"{{% {head} %}}{self.body(node.body)}{{% endmacro %}}"
        raise _unsupported(node, "a tag other than a plain `if`, `for`, `set` or `macro`")

    def _otherwise(self, body: list[nodes.Node]) -> str:
        return "{% else %}" + self.body(body) if body else ""

    def _text(self, node: nodes.Node) -> str:
        """A value as our templates print it."""
        kinds, value = self._kinds(node), self._value(node)
        if kinds <= {"string", "integer", "number"}:
            return value
        return f"({value} or '')" if kinds == {"string", "null"} else f"_text({value})"

    def _kinds(self, node: nodes.Node) -> set[str | None]:
        match node:
            case nodes.Name(name=name):
                return link_types.kinds(self.types.get(name, {}))
            case nodes.Const(value=value):
                return link_types.kinds(link_types.type_of(value))
            case nodes.Or():
                return self._kinds(node.left) - {"null"} | self._kinds(node.right)
            case nodes.Concat() | nodes.Filter(name="join" | "markdown" | "autolink"):
                return {"string"}
        return {None}

    def _values(self, parts: Iterable[nodes.Node]) -> str:
        return ", ".join(map(self._value, parts))

    def _value(self, node: nodes.Node) -> str:
        """Any expression."""
        value = self._value
        match node:
            case nodes.Name(name=name) if name in self.types or name in self.local_names:
                return name
            case nodes.Name(name=name):
                raise _unsupported(
                    node, f"the name '{name}', which is not linked as `values.{name}`"
                )
            case nodes.Const():
                return repr(node.value)
            case nodes.List():
                return f"[{self._values(node.items)}]"
            case nodes.Tuple():
                comma = "," if len(node.items) == 1 else ""
                return f"({self._values(node.items)}{comma})"
            case nodes.Dict():
                return f"{{{self._values(node.items)} }}"
            case nodes.Pair():
                return f"{value(node.key)}: {value(node.value)}"
            case nodes.Keyword():
                return f"{node.key}={value(node.value)}"
            case nodes.Getattr() | nodes.Getitem():
                return self._lookup(node)
        return self._operation(node)

    def _lookup(self, node: nodes.Node) -> str:
        """A field, an item or a slice."""
        value = self._value
        match node:
            case nodes.Getattr(attr=name) if name != "join":
                owner = self._owner(node.node, "none")
                # With a dot, plain Jinja would find a dictionary's method before its field.
                return f"{owner}[{name!r}]" if hasattr(dict, name) else f"{owner}.{name}"
            case nodes.Getitem(arg=nodes.Slice() as cut):
                ends = (value(end) if end else "" for end in (cut.start, cut.stop, cut.step))
                return self._owner(node.node, "''") + f"[{':'.join(ends)}]"
            case nodes.Getitem():
                return f"{self._owner(node.node, 'none')}[{value(node.arg)}]"
        raise _unsupported(node, _READ_OTHERWISE)

    def _operation(self, node: nodes.Node) -> str:
        """An operator, a call, a test or a filter."""
        value = self._value
        match node:
            case nodes.Concat():
                return f"({' ~ '.join(map(self._text, node.nodes))})"
            case nodes.BinExpr():
                return f"({value(node.left)} {node.operator} {value(node.right)})"
            case nodes.UnaryExpr():
                return f"({node.operator} {value(node.node)})"
            case nodes.Compare():
                rest = "".join(f" {operators[o.op]} {value(o.expr)}" for o in node.ops)
                return f"({value(node.expr)}{rest})"
            case nodes.CondExpr():
                otherwise = f" else {value(node.expr2)}" if node.expr2 else ""
                return f"({value(node.expr1)} if {value(node.test)}{otherwise})"
            case nodes.Call(dyn_args=None, dyn_kwargs=None):
                return f"{value(node.node)}({self._values([*node.args, *node.kwargs])})"
            case nodes.Test(dyn_args=None, dyn_kwargs=None):
                given = self._values([*node.args, *node.kwargs])
                return f"({value(node.node)} is {node.name}({given}))"
            case nodes.Filter(node=nodes.Expr() as subject, dyn_args=None, dyn_kwargs=None):
                return self._filtered(subject, node)
        raise _unsupported(node, _READ_OTHERWISE)

    def _owner(self, node: nodes.Node, if_missing: str) -> str:
        """An expression to look something up in. If it may be missing, it gets `if_missing`."""
        is_there = isinstance(node, nodes.Name) and (node.name in self.types or node.name == "loop")
        return self._value(node) if is_there else f"({self._value(node)} | d({if_missing}))"

    def _filtered(self, subject: nodes.Expr, node: nodes.Filter) -> str:
        name, arguments = node.name, [*node.args, *node.kwargs]
        max_arguments = 1 if name == "join" else 0
        if name in _FILTER_MACROS and not node.kwargs and len(arguments) <= max_arguments:
            return f"{_FILTER_MACROS[name]}({self._values([subject, *arguments])})"
        _check_filter_fields(node)
        self._check_filter_is_shared(subject, node)
        value = self._value(subject)
        if name in NULLS and self._kinds(subject) & {None, "null"}:
            value = f"[{value}] | reject('none') | first"  # null becomes undefined
            if isinstance(NULLS[name], str | tuple):
                value += f" | d({NULLS[name]!r})"
        filtered = f"{value} | {name}({self._values(arguments)})"
        # AutoGPT fills a template asynchronously, where not every filter takes a lazy one's items.
        return f"({filtered} | list)" if name in _LAZY_FILTERS else f"({filtered})"

    def _check_filter_is_shared(self, subject: nodes.Expr, node: nodes.Filter) -> None:
        """Raise `UsageError` unless the filter, as it is used here, does the same in AutoGPT."""
        name = node.name
        applied = getattr(node.args[0], "value", None) if name == "map" and node.args else name
        maps_null = name == "map" and applied in NULLS and not isinstance(subject, nodes.Call)
        stays_lazy = name in _LAZY_FILTERS and id(node) not in self.read_as_list
        if applied not in _SHARED_FILTERS or maps_null or stays_lazy:
            raise _unsupported(node, f"the filter `{applied or name}` in a way that AutoGPT lacks")


def _check_filter_fields(node: nodes.Filter) -> None:
    """Raise `UsageError` unless each field that a filter names is a constant with no dot."""
    fields = [pair.value for pair in node.kwargs if pair.key == "attribute"]
    if node.name in ("groupby", "rejectattr", "selectattr"):
        fields += node.args[:1]
    if any(not isinstance(field, nodes.Const) or "." in str(field.value) for field in fields):
        raise _unsupported(node, f"the filter `{node.name}` on a field within a field")


def _unsupported(node: nodes.Node, what: str) -> UsageError:
    return UsageError(f"line {node.lineno} of the template has {what}. Write that line without it.")
