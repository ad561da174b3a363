"""Finds tokens that are written into a graph, which the journal and exports would then hold.

A token is known by where it stands in a web request. It is followed there from an input's default,
through nested graphs, and through the blocks that pass a constant on.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from block_runtime.block import Block
from block_runtime.errors import Problem
from block_runtime.graph.definition import Node
from block_runtime.graph.plan import Plan

MIN_TOKEN_CHARACTERS = 4
MAX_FOLLOWED_CHARACTERS = 2000
_UNKNOWN = "{key}"
"""Stands for a value that comes only in the run."""
_PLACEHOLDER = re.compile(r"\{key\}|\{\{|\$\{")
_EXPRESSION = re.compile(r"\{\{([^{}]*)\}\}")
_SECRET_NAME = re.compile(
    r"(?!.*(page|next|continuation|sync|idempotency|cursor))"
    r".*(token|secret|passw(or)?d|auth|authorization|authentication|credentials?"
    r"|(api|app|access|auth|secret|private|subscription|functions?|license)key)"
)
_MAYBE_SECRET_NAME = re.compile(r"x?key|sig|signature|code|appid|cookie")
_RANDOM_TEXT = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{16,}")
_KNOWN_TOKEN = re.compile(r"(?i:bearer) +\S+$|(sk[-_]|gh[pos]_|github_pat_|xox[abp]-)[\w-]{16,}$")
_SECRET_URL = re.compile(
    r"https://(hooks\.slack\.com/\w+/|discord(app)?\.com/api/webhooks/|api\.telegram\.org/bot)"
    r"(?P<token>[\w/:-]{20,})"
)
_STORED_KEY_WAY = (
    "Store it with `exa-blocks keys set http:NAME`, give the node `credential: NAME`, and write "
    "{key} in its place."
)
_SECRET_INPUT_WAY = "Link it to an input that has `secret: true` and no default."


class WrittenToken(NamedTuple):
    problem: Problem
    """It does not quote the token."""
    value: Any


def written_tokens(plan: Plan) -> list[WrittenToken]:
    return list(_tokens(plan, {}))


def _sends_requests(block: Block) -> bool:
    return "headers" in block.Input.model_fields


def _tokens(plan: Plan, given: Mapping[str, Any]) -> Iterator[WrittenToken]:
    """`given` is what an outer graph writes into this one's inputs."""
    graph = plan.graph
    yield from _secret_defaults(plan)
    if not any(step.child or _sends_requests(step.block) for step in plan.steps.values()):
        return
    defaults = {name: schema.get("default", _UNKNOWN) for name, schema in graph.inputs.items()}
    written: dict[str, Any] = {"inputs": defaults | dict(given)}
    for name, step in plan.steps.items():
        if not (node := graph.nodes.get(name)):
            continue
        pins = _written_pins(node, written)
        written[name] = _passed_on(node.block, pins)
        if step.child:
            place = ("nodes", name, "set", "graph")
            for inner, value in _tokens(step.child, pins):
                [located] = step.child.graph.locate([inner])
                yield WrittenToken(replace(located, path=place + inner.path), value)
        elif _sends_requests(step.block):
            for pin, field, value in _request_tokens(pins):
                yield WrittenToken(_refusal(step.name, name, node, pin, field), value)


def _secret_defaults(plan: Plan) -> Iterator[WrittenToken]:
    for name in plan.secret_inputs:
        if default := plan.graph.inputs[name].get("default"):
            message = (
                f"Input '{name}': it is secret, so a graph cannot hold it. Remove its default."
            )
            place = ("inputs", name, "default")
            yield WrittenToken(Problem("secret_in_graph", message, place), default)


def _refusal(full_name: str, name: str, node: Node, pin: str, field: str) -> Problem:
    dotted = f"{pin}.{field}" if field else pin
    way = _STORED_KEY_WAY if node.block == "http.request" and pin != "body" else _SECRET_INPUT_WAY
    section = "link" if dotted in node.link or pin in node.link else "set"
    place = (dotted,) if dotted in node.set or dotted in node.link else (pin, field)
    return Problem(
        "secret_in_graph",
        f"Node '{full_name}': '{dotted}' gets a token that is written in the graph, so the journal "
        f"and exports would hold it. {way}",
        ("nodes", name, section, *filter(None, place)),
    )


def _written_pins(node: Node, written: Mapping[str, Any]) -> dict[str, Any]:
    """A node's inputs, as far as the graph's own text settles them."""
    linked = {pin: _at(written, source) for pin, source in node.link.items()}
    pins: dict[str, Any] = {}
    for pin, value in sorted((node.set | linked).items(), key=lambda item: item[0].count(".")):
        *outer, last = pin.split(".")
        holder = pins
        for key in outer:
            inner = dict(_record(holder.get(key)))
            holder[key] = inner
            holder = inner
        holder[last] = value
    return pins


def _at(value: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        value = _record(value).get(key, _UNKNOWN)
    return value


def _record(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _passed_on(block: str, pins: dict[str, Any]) -> dict[str, Any]:
    """The outputs that a block makes of constants alone."""
    if block == "flow.value":
        return pins
    if block == "flow.record":
        return {"record": pins.get("fields")}
    if block == "text.template" and isinstance(template := pins.get("template"), str):

        def filled(expression: re.Match[str]) -> str:
            value = _at(pins.get("values"), expression[1].partition("|")[0].strip())
            return value[:MAX_FOLLOWED_CHARACTERS] if isinstance(value, str) else _UNKNOWN

        text = _EXPRESSION.sub(filled, template[:MAX_FOLLOWED_CHARACTERS])
        return {"text": text[:MAX_FOLLOWED_CHARACTERS]}
    return {}


def _request_tokens(pins: Mapping[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """The pin, the field within it and the text of each token in a request."""
    for pin in ("headers", "params", "body"):
        for field, value in _record(pins.get(pin)).items():
            if _is_token(field, value, in_header=pin == "headers"):
                yield pin, field, [value, value.split()[-1]]  # also without `Bearer`
    if isinstance(url := pins.get("url"), str) and (found := _url_tokens(url.strip())):
        yield "url", "", found


def _url_tokens(url: str) -> list[str]:
    query = parse_qsl(url.partition("#")[0].partition("?")[2])
    found = [value for field, value in query if _is_token(field, value, in_header=False)]
    return [*found, hook["token"]] if (hook := _SECRET_URL.match(url)) else found


def _is_token(name: str, value: Any, *, in_header: bool) -> bool:
    if not isinstance(value, str) or not value.strip() or _PLACEHOLDER.search(value):
        return False
    name, value = re.sub(r"[\W_]", "", name[:100]).lower(), value.strip()
    if _KNOWN_TOKEN.match(value):
        return True
    if name == "token" and not in_header:  # as likely a word or a currency, if it is plain
        return " " not in value and (len(value) >= 16 or not value.isalpha())
    if _SECRET_NAME.fullmatch(name):
        return len(value) >= MIN_TOKEN_CHARACTERS and value.lower() not in ("true", "false", "none")
    return bool(_MAYBE_SECRET_NAME.fullmatch(name) and _RANDOM_TEXT.search(value))
