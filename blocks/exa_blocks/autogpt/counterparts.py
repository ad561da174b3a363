"""For a node of ours, the AutoGPT block that does the same, with its settings."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from block_runtime import UsageError
from block_runtime.plugin import ChatOptions, JsonSchema, RowStep, link_types
from exa_blocks.autogpt import pins, stock
from exa_blocks.autogpt.blocks import data, llm, logic, text, web
from exa_blocks.autogpt.respelling import for_stock, for_twin, linked_pins
from exa_blocks.autogpt.templates import for_autogpt
from exa_blocks.autogpt.twins import twinned

Places = Mapping[str, list[pins.Path]]
_OPPOSITES = {"is_false": "is_true", "not_equals": "equals", "not_contains": "contains"}
_SIGNS = {"equals": "==", "greater_than": ">", "at_least": ">=", "less_than": "<", "at_most": "<="}
_DAY = re.compile(r"\d{4}-\d\d")
_INSTEAD = {
    "flow.collect": "AutoGPT cannot tell when a row's stream ends. Link a list pin in its place.",
    "flow.only_new": "AutoGPT keeps no list of what was seen. Link past it, or run this from cron.",
}


@dataclass
class Counterpart:
    id: str
    settings: dict[str, Any]
    inputs: Places = field(default_factory=dict)
    """Where the value of a pin of ours goes, if not to a pin of the same name."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    may_fail: bool = True
    gates: Collection[str] = ()
    """The outputs that may give nothing while others give a value."""
    lacks: frozenset[str] = frozenset()
    """The fields of our outputs that it leaves out."""
    records: Collection[str] = ()
    """The fields of any type that its settings make records, or null."""
    before: Counterpart | None = None
    """A node whose `output` is this one's `input`. Then both name all pins that they take."""


def counterpart(step: RowStep, drop_in: bool) -> Counterpart:
    """Raises `UsageError` if there is none."""
    name = step.block.name
    if name in _GENERAL:
        return _GENERAL[name](step)
    if name in stock.CORE and drop_in:
        settings = for_twin(step)
        kind = pins.picked(("summary", "output_schema", "type"), settings.get("contents", settings))
        return Counterpart(step.block.id, settings, records=["structured"] * (kind == "object"))
    if name in stock.CORE:
        return Counterpart(step.block.id, for_stock(step), lacks=stock.OUR_FIELDS)
    if type(step.block) not in twinned():
        message = f"no block of AutoGPT does just what {name} does. Export the graph without it"
        raise UsageError(_INSTEAD.get(name, f"{message}, and add that step in AutoGPT's builder."))
    if not drop_in:
        raise UsageError(f"no stock block does just what {name} does. {stock.DROP_IN}")
    for pin in step.slots:
        if "null" in link_types.kinds(step.output_schema["properties"].get(pin, {})):
            raise UsageError(f"'{pin}' may be left out, which stops AutoGPT's nodes. Unlink it.")
    settings = dict(step.constants)
    for pin in stock.DEFAULTS.get(name, {}).keys() - settings.keys() - linked_pins(step):
        settings[pin] = step.block.Input.model_fields[pin].default
        if settings[pin] is None:
            raise UsageError(f"'{pin}' has another default in AutoGPT. Set it.")
    return Counterpart(step.block.id, settings)


def _moved(block_id: str, step: RowStep, inputs: Places, **more: Any) -> Counterpart:
    """With the constants of the pins in `inputs` at their places there."""
    settings: dict[str, Any] = {}
    for pin, places in inputs.items():
        for place in places if pin in step.constants else ():
            settings = pins.placed(settings, place, step.constants[pin])
    return Counterpart(block_id, settings, inputs, **more)


def _given(step: RowStep) -> set[str]:
    return linked_pins(step) | {pin for pin, value in step.constants.items() if value is not None}


def _type(step: RowStep, pin: str) -> JsonSchema:
    whole = (link.schema for link in step.links if link.sink == (pin,))
    return next(whole, link_types.type_of(step.constants.get(pin)))


def _value(step: RowStep) -> Counterpart:
    """StoreValue would not do: it passes on no null, and its links repeat."""
    places: Places = {"value": [("input", "value")]}
    made = _moved(
        data.find_in_dictionary.id, step, places, outputs={"value": "output"}, may_fail=False
    )
    made.settings["key"] = "value"
    return made


def _record(step: RowStep) -> Counterpart:
    places: Places = {"fields": [("values",)]}
    outputs = {"record": "dictionary"}
    return _moved(data.create_dictionary.id, step, places, outputs=outputs, may_fail=False)


def _template(step: RowStep) -> Counterpart:
    if "template" in linked_pins(step):
        raise UsageError("a linked template cannot be checked for AutoGPT. Set it.")
    given = step.constants.get("values", {})
    scope = {name: link_types.type_of(value) for name, value in given.items()}
    for link in step.links:
        if len(link.sink) == 1:
            scope |= {name: {} for name in link_types.fields_of(link.schema)}
        elif len(link.sink) == 2:  # a field within a value may be missing
            may_lack = [{"type": "null"}] * bool(link.fields)
            scope[str(link.sink[1])] = {"anyOf": [link.schema, *may_lack]}
    template, may_fail = for_autogpt(step.constants["template"], scope)
    settings = {"values": given, "format": template}
    return Counterpart(text.fill_text_template.id, settings, {}, {"text": "output"}, may_fail)


def _condition(test: str, value: JsonSchema, to: JsonSchema, fixed: Any) -> str | None:
    """A test of `flow.filter` in Jinja, for a value that is not null. `fixed` is a set `to`."""
    kinds, folded = link_types.kinds(value) - {"null"}, "value.casefold()"
    if test == "is_true":
        return "value"
    if test in _SIGNS and kinds | link_types.kinds(to) <= {"integer", "number", "boolean"}:
        return f"value {_SIGNS[test]} to"
    if kinds != {"string"}:
        return None
    if link_types.kinds(to) == {"string"} and test in ("equals", "contains"):
        return f"to.casefold() {'==' if test == 'equals' else 'in'} {folded}"
    if test in _SIGNS and isinstance(fixed, str) and _DAY.match(fixed):
        return f"value and {folded} {_SIGNS[test]} to.casefold()"
    if test in ("one_of", "contains") and type(fixed) is list and {*map(type, fixed)} == {str}:
        sign = "==" if test == "one_of" else "in"
        return f"({' or '.join(f'{choice.casefold()!r} {sign} {folded}' for choice in fixed)})"
    return None


def _filter(step: RowStep) -> Counterpart:
    """A template gives the verdict, as Condition heeds case and reads text as numbers."""
    if "test" in linked_pins(step):
        raise UsageError("a linked `test` cannot be checked for AutoGPT. Set it.")
    test = step.constants.get("test", "is_true")
    tested = "value" if "value" in {*step.constants, *linked_pins(step)} else "item"
    asked = _OPPOSITES.get(test, test)
    holds = _condition(asked, _type(step, tested), _type(step, "to"), step.constants.get("to"))
    if not holds:
        raise UsageError(
            f"AutoGPT has no exact form of `{test}` for these values. It can test for true or "
            "false, compare numbers, compare with a set date, and look for equal or contained text."
        )
    places: Places = {tested: [("values", "value")], "to": [("values", "to")]}
    before = _moved(text.fill_text_template.id, step, places)
    before.settings["format"] = f"{{{{ 'yes' if value is not none and {holds} else 'no' }}}}"
    places, outputs = {"item": [("yes_value",), ("no_value",)]}, {"item": "yes", "rejected": "no"}
    made = _moved(logic.if_input_matches.id, step, places, gates=outputs, before=before)
    made.settings["value"] = "yes" if asked == test else "no"
    made.outputs = {pin: f"{branch}_output" for pin, branch in outputs.items()}
    return made


def _generate(step: RowStep) -> Counterpart:
    if "temperature" in _given(step) or "model" not in _given(step):
        raise UsageError("AutoGPT takes no temperature, and needs `model` set to one of its own.")
    places: Places = {pin: [(pin,)] for pin in ("prompt", "model", "max_tokens")}
    places = {**places, "system": [("sys_prompt",)]}
    made = _moved(llm.generate_text.id, step, places, outputs={"text": "response"})
    made.settings.setdefault("max_tokens", ChatOptions().max_tokens)
    return made


def _request(step: RowStep) -> Counterpart:
    given, linked, constants = _given(step), linked_pins(step), step.constants
    params, url = constants.get("params", {}), constants.get("url", "")
    is_plain = "url" not in linked and {*map(type, params.values())} <= {str, int}
    faults = {
        "has no `credential`: remove it, and add the header in AutoGPT": step.credential,
        "gives only `data`: unlink the other outputs": step.wanted - {"data"},
        "needs `method` and `encoding` set, not linked": linked & {"method", "encoding"},
        "takes no `params`: put them in the `url`": "params" in linked or (params and not is_plain),
        "sends only a record, as JSON: link its fields as `body.NAME`": "body" in given
        and (
            link_types.kinds(_type(step, "body")) != {"object"}
            or constants.get("encoding") not in (None, "json")
        ),
    }
    if found := [words for words, is_so in faults.items() if is_so]:
        raise UsageError(f"AutoGPT's web request {'. It '.join(found)}.")
    places: Places = {pin: [(pin,)] for pin in ("url", "headers", "body")}
    made = _moved(web.web_request.id, step, places, outputs={"data": "response"})
    method = constants.get("method") or ("POST" if "body" in given else "GET")
    made.settings["method"] = method.upper()
    if params:
        address = url.strip().partition("#")[0]
        made.settings["url"] = f"{address}{'&' if '?' in address else '?'}{urlencode(params)}"
    return made


_GENERAL: dict[str, Callable[[RowStep], Counterpart]] = {
    "flow.value": _value,
    "flow.each": lambda step: Counterpart(data.step_through_items.id, dict(step.constants)),
    "flow.record": _record,
    "flow.filter": _filter,
    "text.template": _template,
    "llm.generate": _generate,
    "http.request": _request,
}
