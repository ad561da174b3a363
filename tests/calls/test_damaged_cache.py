import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from block_runtime import Cache

FILE = Path("cache.db")
ROWS = range(5)


def execute(sql, *params):
    with closing(sqlite3.connect(FILE, isolation_level=None)) as db:
        db.execute(sql, params)


@pytest.fixture
async def filled(shop):
    """A whole cache file that no connection holds open."""
    await shop.run(ROWS, cache=Cache("first.db"))
    with closing(sqlite3.connect("first.db")) as first, closing(sqlite3.connect(FILE)) as copy:
        first.backup(copy)
    shop.requests.clear()
    return FILE.read_bytes()


async def assert_it_heals(shop):
    first = await shop.run(ROWS, cache=Cache(FILE))
    second = await shop.run(ROWS, cache=Cache(FILE))
    assert first.outputs == second.outputs == {"out": [{"cost": 0.01}] * 5}
    assert (len(shop.requests), second.cost.usd, second.notices) == (5, 0, [])
    return first


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"this is no database " * 99,
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[:50],
        lambda whole: whole[: 32 << 10] + random.Random(1).randbytes(len(whole) - (32 << 10)),
        lambda whole: whole.replace(b"CREATE TABLE", b"CREATE \xff\xfeBLE"),
        lambda whole: whole.replace(b"expires", b"expirez"),
    ],
    ids=["garbage", "half", "stump", "pages", "schema", "column"],
)
async def test_a_damaged_file_is_set_aside(shop, filled, damage):
    FILE.write_bytes(damage(filled))
    first = await assert_it_heals(shop)
    assert [notice.code for notice in first.notices] == ["cache_damaged"]
    assert Path("cache.db.damaged").exists()


@pytest.mark.parametrize(
    "entry",
    [
        b"\xff{",
        "text",
        7,
        b"[]",
        b'{"status": 200}',
        b'{"status": 200, "headers": null, "url": "", "usd": "0", "data": 1}',
        b'{"status": 200, "headers": {}, "url": "", "usd": "much", "data": 1}',
        b'{"status": 500, "headers": {}, "url": "", "usd": "0", "data": 1}',
    ],
)
async def test_a_damaged_entry_is_fetched_again(shop, filled, entry):
    execute("UPDATE replies SET reply = ?", entry)
    await assert_it_heals(shop)


async def test_one_that_finds_the_damage_late_leaves_the_new_file_alone(shop, filled):
    late = Cache(FILE)
    late.get("")
    execute("DROP TABLE replies")
    await shop.run(ROWS, cache=Cache(FILE))
    await shop.run(ROWS, cache=late)
    assert len(shop.requests) == 5


@pytest.mark.parametrize("spoil", [FILE.mkdir, lambda: execute("PRAGMA user_version = 99")])
async def test_a_cache_that_cannot_be_opened_is_left_as_it_is(shop, spoil):
    spoil()
    result = await shop.run(cache=Cache(FILE))
    assert (result.status, [notice.code for notice in result.notices]) == ("ok", ["no_cache"])
    assert not Path("cache.db.damaged").exists()
