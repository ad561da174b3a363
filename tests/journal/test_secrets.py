import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from block_runtime import Block, Schema, SchemaField, UsageError
from block_runtime.masking import SecretMarks
from block_runtime.plugin import read_batch
from tests.engine.blocks import codes, node
from tests.journal.stored import all_bytes

TOKEN = 'tok/é"n+0123456789'


class Login(Block):
    name = "login"

    class Input(Schema):
        password: str = SchemaField(secret=True)

    class Output(Schema):
        length: int

    async def run(self, inputs, ctx):
        yield "length", len(inputs.password)


def posting(shop):
    nodes = {
        "say": node("text.template", {"template": "Bearer {{ t }}"}, values__t="inputs.token"),
        "buy": node("buy", a="inputs.token"),
        "post": node("post", a="say.text"),
    }
    outputs = {"said": "say.text", "bought": "buy.out", "posted": "post.out"}
    return shop.graph(nodes, outputs, inputs={"token": {"secret": True}})


@pytest.mark.parametrize("token", [TOKEN, 90123456789, {"user": "0123456789"}])
@pytest.mark.parametrize("refusing", [{}, {"/buy": 400}])
async def test_a_secret_is_stored_nowhere_and_asked_for_again(shop, token, refusing):
    shop.refusing = refusing
    await shop.run(posting(shop), {"token": token})
    shop.refusing = {}
    with pytest.raises(UsageError, match="-i token=VALUE"):
        await shop.resume()
    result = await shop.resume(secrets={"token": token})
    assert result.outputs["bought"] == token
    assert "0123456789" in result.outputs["posted"] == result.outputs["said"]
    assert (shop.posted.total(), shop.bought.total()) == (1, 1 + len(refusing))
    assert b"0123456789" not in all_bytes(shop.journal)
    assert "0123456789" not in json.dumps(list(shop.journal.export()))


@pytest.mark.parametrize("words", [60, 2000])
@pytest.mark.parametrize("refusing", [{}, {"/buy": 400}])
async def test_a_secret_is_in_no_compressed_value(shop, words, refusing):
    nodes = {
        "say": node(
            "text.template",
            {"template": "{{ p }}{{ t }}"},
            values__t="inputs.token",
            values__p="inputs.padding",
        ),
        "post": node("post", a="say.text", b="say.text"),
    }
    inputs = {"token": {"secret": True}, "padding": {}}
    built = shop.graph(nodes, {"said": "say.text", "posted": "post.out"}, inputs=inputs)
    shop.refusing, padding = refusing, "word " * words
    await shop.run(built, {"token": TOKEN}, each=[{"padding": padding}])
    stored = all_bytes(shop.journal)
    assert f"{padding}<secret token ".encode() in stored
    assert b"0123456789" not in stored


async def test_an_input_linked_to_a_secret_pin_is_secret_at_any_depth(shop):
    inner = {
        "version": 1,
        "inputs": {"word": {}},
        "nodes": {"login": node("login", password="inputs.word")},
        "outputs": {"length": "login.length"},
    }
    nodes = {"in": node("flow.graph", {"graph": inner}, word="inputs.pin")}
    built = shop.graph(nodes, {"length": "in.length"}, Login, inputs={"pin": {}})
    assert (await shop.run(built, {"pin": TOKEN})).outputs == {"length": len(TOKEN)}
    assert shop.journal.request().secrets == ["pin"]
    assert b"0123456789" not in all_bytes(shop.journal)


@pytest.mark.parametrize(("refusing", "errors"), [({}, []), ({"/post": 500}, ["maybe_sent"])])
async def test_a_new_secret_does_not_send_a_request_again(shop, refusing, errors):
    shop.refusing = refusing
    await shop.run(posting(shop), {"token": TOKEN})
    shop.refusing = {}
    result = await shop.resume(secrets={"token": "a-newer-token"})
    assert (codes(result.errors), shop.posted.total()) == (errors, 1)
    assert result.outputs["said"] == "Bearer a-newer-token"


async def test_a_secret_column_needs_its_rows_again(shop):
    rows = [{"token": f"{n}-0123456789"} for n in range(3)]
    first = await shop.run(posting(shop), each=rows)
    with pytest.raises(UsageError, match="--each FILE"):
        await shop.resume()
    assert (await shop.resume(each=rows)).outputs == first.outputs
    assert shop.posted.total() == 3
    assert b"0123456789" not in all_bytes(shop.journal)


async def test_a_resume_takes_no_other_input(shop):
    await shop.run(shop.graph({}, {"out": "inputs.a"}, inputs={"a": {}}), {"a": 1})
    with pytest.raises(UsageError, match="start a new run"):
        await shop.resume(secrets={"a": 2})


@given(st.lists(st.text('ab."é', min_size=8, max_size=11), min_size=1, max_size=6), st.text("ab "))
def test_secrets_that_overlap_are_all_hidden_and_come_back_whole(secrets, around):
    marks = SecretMarks("run", ["token"], each=[{"token": secret} for secret in secrets])
    value = [{secret: around + secret + around} for secret in secrets]
    stored = json.dumps(marks.hidden(value))
    assert not any(json.dumps(secret)[1:-1] in stored for secret in secrets)
    assert marks.revealed(json.loads(stored)) == value


@pytest.mark.parametrize("in_batch", [False, True])
async def test_a_resume_puts_a_secret_back_into_the_other_inputs(shop, in_batch):
    inputs = {"token": {"secret": True}, "url": {}}
    built = shop.graph({"buy": node("buy", a="inputs.url")}, {"out": "buy.out"}, inputs=inputs)
    url = {"url": f"/items?key={TOKEN}"}
    shop.refusing = {"/buy": 400}
    if in_batch:
        await shop.run(built, {"token": TOKEN}, each=[url])
    else:
        await shop.run(built, {"token": TOKEN, **url})
    shop.refusing = {}
    await shop.resume(secrets={"token": TOKEN})
    assert shop.bought == {url["url"]: 2}
    assert b"0123456789" not in all_bytes(shop.journal)


async def test_the_secret_of_a_row_that_cannot_be_read_is_not_stored(shop, tmp_path):
    inputs = {"word": {"type": "string"}, "age": {"type": "integer"}}
    nodes = {"login": node("login", password="inputs.word")}
    built = shop.graph(nodes, {"length": "login.length"}, Login, inputs=inputs)
    (path := tmp_path / "rows.csv").write_text("word,age\na-0123456789,1\nb-0123456789,old\n")
    result = await shop.run(built, batch=read_batch(path, built.inputs))
    assert [row.status for row in result.rows] == ["ok", "failed"]
    assert b"0123456789" not in all_bytes(shop.journal)


async def test_a_secret_cell_that_cannot_be_read_is_not_quoted(shop, tmp_path):
    inputs = {"pin": {"type": "integer", "secret": True}}
    built = shop.graph({"buy": node("buy", a="inputs.pin")}, {"out": "buy.out"}, inputs=inputs)
    (path := tmp_path / "rows.csv").write_text("pin\n4711\n0123456789x\n")
    result = await shop.run(built, batch=read_batch(path, built.inputs))
    assert "line 3, column 'pin'" in result.errors[0].message
    assert b"0123456789" not in all_bytes(shop.journal)
