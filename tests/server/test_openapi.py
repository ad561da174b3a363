"""The builder's types come from the OpenAPI document, so real replies must agree with it."""

import jsonschema
import pytest

from block_runtime.server.app import create_api
from tests.server.serving import PIPELINE

DOCUMENT = create_api().openapi()


def check(reply, method, route):
    (content,) = DOCUMENT["paths"][f"/api{route}"][method]["responses"]["200"]["content"].values()
    schema = {**content["schema"], "components": DOCUMENT["components"]}
    jsonschema.Draft202012Validator(schema).validate(reply)


def test_the_document_needs_no_host(served):
    assert served.call("GET", "/openapi.json") == DOCUMENT


@pytest.mark.parametrize("route", ["/session", "/blocks", "/templates"])
def test_what_is_installed_has_the_documented_shape(served, route):
    check(served.call("GET", route), "get", route)


@pytest.mark.parametrize("route", ["/check", "/estimate"])
def test_a_check_and_an_estimate_have_the_documented_shape(served, route):
    check(served.call("POST", route, {"graph": PIPELINE}), "post", route)


def test_a_run_and_its_events_have_the_documented_shape(served):
    state = served.run()
    check(state, "get", "/runs/{run_id}/events")
    check(served.call("GET", f"/runs/{state['run_id']}"), "get", "/runs/{run_id}")


def test_a_block_without_its_schemas_does_not_pass_for_one():
    with pytest.raises(jsonschema.ValidationError):
        check([{"id": "1", "name": "flow.value"}], "get", "/blocks")
