from decimal import Decimal

import pytest

from block_runtime import Cache, Credentials, Graph, UsageError, estimate
from exa_blocks.sandbox import Fault, Page

NAME = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
ASK = {"prompt": "Acme makes anvils."}
READ = {"text": "Acme makes anvils.", "schema": NAME}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}


@pytest.fixture
def sandbox_docs():
    return [Page("https://a.example/", "A", "Text.")]


def reply(content, finish="stop", usage=USAGE, times=1, **message):
    choice = {"finish_reason": finish, "message": {"content": content, **message}}
    return Fault(200, body={"choices": [choice], "usage": usage}, times=times)


def refusal(status, message, code=None):
    return Fault(status, body={"error": {"message": message, "code": code}}, times=1)


def priced(sandbox, read="2", written="10"):
    prices = {"OPENAI_INPUT_PRICE": read, "OPENAI_OUTPUT_PRICE": written}
    return Credentials(variables=sandbox.variables | prices, sandbox=sandbox.id)


@pytest.mark.parametrize(
    ("model", "limit"), [("gpt-5.2", "max_completion_tokens"), ("llama3", "max_tokens")]
)
def test_a_token_limit_is_sent_and_otherwise_only_what_was_set(sandbox, run_block, model, limit):
    run_block("llm.generate", {**ASK, "model": model, "system": "Be brief."}).assert_ok()
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": ASK["prompt"]},
    ]
    assert sandbox.log[0].json == {"model": model, "messages": messages, limit: 2048}


def test_a_server_that_wants_the_other_limit_gets_it(sandbox, run_block):
    sandbox.inject(refusal(400, "'max_tokens' is unsupported. Use 'max_completion_tokens'."))
    run_block("llm.generate", {**ASK, "model": "my-deployment", "temperature": 0}).assert_ok()
    assert sandbox.log[1].json.keys() == {
        "model",
        "messages",
        "temperature",
        "max_completion_tokens",
    }


@pytest.mark.parametrize(
    ("usage", "usd"),
    [
        (USAGE, "0.003"),
        ({**USAGE, "total_tokens": 1200}, "0.004"),
        ({"cost": 0.02, "cost_details": {"upstream_inference_cost": 0.02}}, "0.02"),
        ({"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.01}}, "0.01"),
        ({**USAGE, "cost": 0, "is_byok": True}, "0.003"),
    ],
)
def test_tokens_are_billed(sandbox, run_block, usage, usd):
    sandbox.inject(reply("Hi", usage=usage))
    trial = run_block("llm.generate", ASK, credentials=priced(sandbox))
    assert (trial.cost.usd, trial.cost.estimated) == (Decimal(usd), True)
    assert "price_ceiling" not in [notice.code for notice in trial.notices]


@pytest.mark.parametrize(("block", "inputs"), [("llm.generate", ASK), ("llm.extract", READ)])
def test_the_estimate_covers_the_dearest_run(sandbox, run_graph, block, inputs):
    sandbox.inject(reply('{"name": ["%s"]}' % ("中" * 500), usage=None, times=None))
    graph = Graph.from_dict({"version": 1, "nodes": {"ask": {"block": block, "set": inputs}}})
    most, trial = estimate(graph), run_graph(graph)
    assert (most.calls, most.bounded) == (len(trial.calls), True)
    assert most.usd * Decimal("0.8") < trial.cost.usd <= most.usd


def test_a_call_that_may_pass_the_cap_is_not_made(sandbox, run_block):
    assert run_block("llm.generate", ASK, budget="0.01").status == "over_budget"
    assert sandbox.count() == 0


def test_a_wrong_price_is_found_before_the_run(sandbox, run_block, monkeypatch):
    monkeypatch.setenv("OPENAI_INPUT_PRICE", "cheap")
    with pytest.raises(UsageError, match="OPENAI_INPUT_PRICE is 'cheap'"):
        run_block("llm.generate", ASK)


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (reply("Half a", "length"), "reply_cut_off"),
        (reply(None, refusal="No."), "refused"),
        (reply("", "content_filter"), "refused"),
        (reply(" "), "bad_reply"),
        (refusal(429, "No quota.", "insufficient_quota"), "out_of_credit"),
    ],
)
def test_a_useless_reply_fails_and_is_not_cached(sandbox, run_block, tmp_path, fault, code):
    sandbox.inject(fault)
    cache = Cache(tmp_path / "cache.db")
    assert [error.code for error in run_block("llm.generate", ASK, cache=cache).errors] == [code]
    run_block("llm.generate", ASK, cache=cache).assert_ok()


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (NAME, False),
        ({**NAME, "additionalProperties": False}, True),
        ({"type": "array", "items": {"type": "string"}}, True),
        ({"type": "array", "items": {"$ref": "#/$defs/one"}, "$defs": {"one": NAME}}, False),
    ],
)
def test_extract_is_strict_where_the_schema_allows(sandbox, run_block, schema, strict):
    data = run_block("llm.extract", {**READ, "schema": schema}).assert_ok().outputs["data"]
    assert isinstance(data, dict if schema["type"] == "object" else list)
    assert [e.json["response_format"]["json_schema"]["strict"] for e in sandbox.log] == [strict]


def test_extract_asks_once_more_with_the_reason(sandbox, run_block):
    sandbox.inject(reply('{"nom": "Acme"}'), reply('```json\n{"name": "Acme"}\n```'))
    trial = run_block("llm.extract", READ, credentials=priced(sandbox))
    assert (trial.outputs, trial.cost.usd) == ({"data": {"name": "Acme"}}, Decimal("0.006"))
    assert "'name' is a required property" in sandbox.log[1].json["messages"][0]["content"]


@pytest.mark.parametrize(
    ("schema", "content", "data"),
    [
        (NAME, 'Sure:\n```json\n{"name": "Acme"}\n```\nAnything else?', {"name": "Acme"}),
        (NAME, '<think>{"name": "No"}</think> {"name": "```a```"}', {"name": "```a```"}),
        ({"properties": NAME["properties"]}, '{"name": "Acme"}', {"name": "Acme"}),
        ({"type": "array"}, '["Acme"]', ["Acme"]),
        ({"type": "array"}, '{"value": ["Acme"]}', ["Acme"]),
    ],
)
def test_right_data_in_another_form_is_paid_once(sandbox, run_block, schema, content, data):
    sandbox.inject(reply(content))
    assert run_block("llm.extract", {**READ, "schema": schema}).outputs == {"data": data}
    assert sandbox.count() == 1


def test_data_that_never_fits_fails(sandbox, run_block):
    sandbox.inject(reply("Sure! It is Acme.", times=None))
    assert run_block("llm.extract", READ).errors[0].code == "schema_mismatch"
    assert sandbox.count() == 2


def test_extract_works_on_a_server_without_structured_output(sandbox, run_block):
    sandbox.inject(refusal(400, "response_format is not supported"), reply('{"name": "Acme"}'))
    trial = run_block("llm.extract", READ)
    assert trial.outputs == {"data": {"name": "Acme"}}
    assert "response_format" not in sandbox.log[1].json
    assert "applied_locally" in [notice.code for notice in trial.notices]


@pytest.mark.parametrize(
    "wrong",
    [{"text": ""}, {"schema": {}}, {"schema": {"type": "text"}}, {"schema": {"name": "string"}}],
)
def test_extract_spends_nothing_on_a_wrong_input(sandbox, run_block, wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        run_block("llm.extract", READ | wrong)
    assert sandbox.count() == 0
