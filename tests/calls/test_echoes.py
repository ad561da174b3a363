from pathlib import Path
from urllib.parse import quote

import pytest
from aiohttp import web

from block_runtime import Cache
from block_runtime.journal import Journal
from block_runtime.plugin import Tape


async def stored_after(shop, key, **options):
    """All that a run leaves in its cache, its recording and its journal."""
    shop.script.append(400)  # a run that fails keeps its replies
    with Tape("tape.json", "record") as tape:
        stores = {"cache": Cache("cache.db"), "journal": Journal("journal.db"), "tape": tape}
        await shop.run(key=key, steps=2, **stores, **options)
    return b"".join(path.read_bytes() for path in Path().iterdir() if path.is_file())


@pytest.mark.parametrize("key", ["sk-zebras", "sk-a-long/zebras+key=="])
@pytest.mark.parametrize("spell", [str, quote, lambda key: quote(key, safe="").lower()])
async def test_a_key_in_a_header_is_not_stored(shop, key, spell):
    link = f'<https://shop.example/?key={spell(key)}&page=2>; rel="next"'
    shop.script = [web.json_response({}, headers={"Link": link})]
    stored = await stored_after(shop, key)
    assert b"page=2" in stored
    assert b"zebras" not in stored


async def test_a_key_that_json_escapes_is_not_stored(shop):
    shop.script = [web.Response(text='{"note": "for sk-a-long\\/zebras-key"}')]
    stored = await stored_after(shop, "sk-a-long/zebras-key")
    assert b"for ***" in stored
    assert b"zebras" not in stored


async def test_a_key_in_the_url_of_a_redirect_is_not_stored(shop):
    moved = web.Response(status=307, headers={"Location": "/moved?k=sk-zebras"})
    shop.script = [moved, web.json_response({"note": "arrived"})]
    call = {"path": f"{shop.url}/buy?k={{key}}", "keyed": True}
    stored = await stored_after(shop, "sk-zebras", call=call, allow_private=True)
    assert b"arrived" in stored
    assert b"zebras" not in stored


async def test_a_key_in_a_reply_that_was_not_asked_for_is_not_told(shop):
    shop.script = [web.json_response({"error": "Who is sk-zebras?"})]
    options = {"call": {"expect": lambda data: data["cost"]}, "key": "sk-zebras"}
    result = await shop.run(variables={"EXA_BLOCKS_RETRIES": "0"}, **options)
    assert "Who is ***?" in result.errors[0].message
