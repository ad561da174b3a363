"""Whatever fails, is capped or is cancelled on the way, resumes end as one clean run does."""

import asyncio
import random
from decimal import Decimal

import pytest

from block_runtime.events import Fired
from tests.engine.blocks import graph, node
from tests.journal.conftest import BLOCKS

INNER = graph(
    {
        "word": node("flow.each", items="inputs.words"),
        "buy": node("buy", a="word.item"),
        "post": node("post", a="buy.out"),
    },
    {"out": "post.out"},
    *BLOCKS,
    inputs={"words": {}},
).to_dict()
WORDS = {"word": node("flow.each", items="buy.out.words"), "price": node("buy", a="word.item")}
AGAIN = {"again": node("flow.each", items="all.items")}
SHAPES = {
    "nested": {"last": node("flow.graph", {"graph": INNER}, words="buy.out.words")},
    "nested behind a collect": {
        "all": node("flow.collect", item="buy.out"),
        **AGAIN,
        "last": node("flow.graph", {"graph": INNER}, words="again.item.words"),
    },
    "two levels": {**WORDS, "last": node("post", a__word="price.out", a__id="rows.item.id")},
    "a collect for each row": {
        **WORDS,
        "all": node("flow.collect", item="price.out", per="rows.item"),
        **AGAIN,
        "last": node("post", a="again.item"),
    },
    "only new": {
        **WORDS,
        "new": node("flow.only_new", item="price.out"),
        "last": node("post", a="new.item"),
    },
    "only new behind a collect": {
        **WORDS,
        "all": node("flow.collect", item="price.out"),
        **AGAIN,
        "new": node("flow.only_new", item="again.item"),
        "last": node("post", a="new.item"),
    },
}


def cancel_after(job, firings):
    left = iter(range(firings, 0, -1))
    job.listeners.append(lambda e: type(e) is Fired and not next(left, 0) and job.cancel())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", SHAPES)
async def test_nothing_is_sent_twice_or_lost(shop, shape, seed):
    dice, words = random.Random(f"{shape} {seed}"), ["fig", "pear", "plum"]
    items = [{"id": dice.randrange(3), "words": dice.choices(words, k=3)} for _ in range(4)]
    nodes = {"rows": node("flow.each", items="inputs.items"), "buy": node("buy", a="rows.item")}
    clean, rough = (
        shop.graph(nodes | SHAPES[shape], {"out": "last.out"}, inputs={"items": {}}, name=name)
        for name in ("clean", "rough")
    )
    each = [{"items": items[:3]}, {"items": items[1:]}] if seed % 2 else None
    expected = (await shop.run(clean, {"items": items}, each=each)).outputs["out"]
    posted = shop.posted
    shop.got["post"].clear()

    for attempt in range(4):
        faults = [f"/buy {word}" for word in words] + [f"/buy {{'id': {n}" for n in range(3)]
        shop.refusing = dict.fromkeys(dice.sample(faults, 2), 400)
        options = {
            "credentials": shop.credentials(),
            "budget": Decimal(dice.randint(1, 25)) / 100,
            "capacity": dice.choice([1, 2, 128]),
        }
        if attempt:
            job = shop.journal.resume(blocks=BLOCKS, **options)
        else:
            job = shop.journal.new_run(rough, {"items": items}, each=each, **options)
        cancel_after(job, dice.randint(1, 40))
        await job.execute()
        await asyncio.sleep(0.003)
    shop.refusing = {}
    result = await shop.resume(budget=5)

    assert not shop.posted - posted
    assert all("may have taken effect" in error.message for error in result.errors)
    replies = sum(len(out) if isinstance(out, list) else 1 for out in result.outputs["out"])
    assert replies + len(result.errors) == posted.total()
    if not result.errors:
        in_order = sorted if "new" in SHAPES[shape] else list  # any twin may come first
        assert (shop.posted, in_order(result.outputs["out"])) == (posted, in_order(expected))
