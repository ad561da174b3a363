import os
from pathlib import Path

import pytest

from block_runtime import Credentials, UsageError
from block_runtime.credentials import store_key
from block_runtime.home import home
from tests.calls.conftest import SHOP


def test_code_wins_over_the_environment_then_dotenv_then_the_store(monkeypatch):
    store_key("shop", "stored")
    found = [Credentials().key(SHOP)]
    Path(".env").write_bytes('export shop_api_key = "dotenv"\r\n'.encode("utf-8-sig"))
    found.append(Credentials().key(SHOP))
    monkeypatch.setenv("SHOP_API_KEY", "environment\n")
    found += [Credentials().key(SHOP), Credentials({"shop": "code"}).key(SHOP)]

    assert found == ["stored", "dotenv", "environment", "code"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_stored_keys_are_for_the_owner_alone():
    store_key("shop", "stored")

    assert (home() / "keys.json").stat().st_mode & 0o777 == 0o600


def test_a_named_key_never_falls_back_on_another():
    credentials = Credentials({"shop": "main", "shop:work": "work"})

    assert credentials.key(SHOP, "work") == "work"
    assert "SHOP_API_KEY_HOME" in credentials.missing(SHOP, "home").message


def test_a_sandbox_run_reads_no_real_key_or_address(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "real")
    credentials = Credentials(sandbox="box")

    assert credentials.key(SHOP) is None
    with pytest.raises(UsageError, match="does not serve Shop"):
        credentials.base_url(SHOP)


@pytest.mark.parametrize("url", ["ftp://a.example", "https://me:pw@a.example", "http://"])
def test_a_base_url_is_http_without_a_login(url):
    with pytest.raises(UsageError, match="SHOP_BASE_URL must be"):
        Credentials(variables={"SHOP_BASE_URL": url}).base_url(SHOP)


def test_a_line_of_dotenv_that_cannot_be_read_is_named_and_not_quoted():
    Path(".env").write_text("OTHER=1\nSHOP_API_KEY: secret\n")

    assert Credentials().setting("OTHER") == "1"

    with pytest.raises(
        UsageError, match=r"^Cannot read .env from line 2. Write each as NAME=value"
    ):
        Credentials().key(SHOP)
