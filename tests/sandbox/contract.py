"""Checks bodies against Exa's OpenAPI document."""

import json
import re
from functools import cache

from jsonschema import Draft202012Validator, FormatChecker

from tests.shared_data import read_shared


@cache
def _spec():
    spec = _nullable(json.loads(read_shared("data/exa-openapi.json")))
    # What the API has gained since the document was published.
    schemas = spec["components"]["schemas"]
    schemas["CostDollarsOutput"]["properties"]["contents"] = {"type": "object"}
    for reply in (*schemas["SearchResponse"]["oneOf"], schemas["FindSimilarResponse"]):
        reply["properties"]["warnings"] = {"type": "array"}
    schemas["AgentEffort"]["enum"].append("ultra")
    schemas["AgentStopReason"]["enum"].append("stopped")
    return spec


def _nullable(part):
    """The Websets schemas say `nullable: true`, which a 3.1 validator would pass over."""
    if isinstance(part, list):
        return list(map(_nullable, part))
    if not isinstance(part, dict):
        return part
    inner = {name: _nullable(value) for name, value in part.items()}
    return {"anyOf": [inner, {"type": "null"}]} if part.get("nullable") is True else inner


def operation(method, path):
    path = path.partition("?")[0].replace("/websets/v0", "/v0")
    for pattern, methods in _spec()["paths"].items():
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path) and method.lower() in methods:
            return methods[method.lower()]
    raise AssertionError(f"Exa has no {method} {path}")


def check(value, described, kind="application/json"):
    schema = {**described["content"][kind]["schema"], "components": _spec()["components"]}
    Draft202012Validator(schema, format_checker=FormatChecker()).validate(value)
