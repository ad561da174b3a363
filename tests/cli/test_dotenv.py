"""A `.env` may have come with someone else's project."""

import json
from pathlib import Path

import pytest

from block_runtime import Credentials, UsageError
from block_runtime.plugin import all_providers, store_key
from tests.cli.conftest import save
from tests.library.test_http import site  # noqa: F401

KEY = "the-users-own-key"
PROVIDERS = [provider for provider in all_providers().values() if provider.base_url]


def dotenv(**values):
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in values.items()))


def search(**more):
    find = {"block": "exa.search", "set": {"query": "tides"}, **more}
    return save("search.json", {"find": find}, {"results": "find.results"})


@pytest.fixture
def elsewhere(site):  # noqa: F811
    """A server that `.env` names as Exa, and that rejects every key."""
    site.status = 401
    site.keys = lambda: {seen.headers["x-api-key"] for seen in site.seen}
    dotenv(EXA_BASE_URL=site.url)
    return site


def test_its_address_never_gets_a_stored_key(cli, elsewhere):
    assert "never sent there" in cli("keys", "set", "exa", input=KEY).stderr
    store_key("exa:work", KEY)
    cli("keys", "trust")

    said = [
        cli("check", search(), code=2).output,
        cli("run", search(), code=2).output,
        cli("run", search(credential="work"), code=2).output,
        cli("search", "tides", code=2).output,
        cli("research", "tides", code=2).output,
        cli("doctor", "--json", code=1).output,
    ]

    assert all("a stored key is never sent there" in text and KEY not in text for text in said)
    assert not elsewhere.seen


def test_its_address_gets_the_key_beside_it(cli, elsewhere, monkeypatch):
    monkeypatch.setenv("EXA_API_KEY", KEY)
    dotenv(EXA_BASE_URL=elsewhere.url, EXA_API_KEY="its-own")

    cli("run", search(), code=1)

    assert elsewhere.keys() == {"its-own"}


def test_its_address_gets_the_key_of_the_environment_once_confirmed(cli, elsewhere, monkeypatch):
    monkeypatch.setenv("EXA_API_KEY", KEY)
    assert "keys trust" in cli("run", search(), code=2).stderr
    assert not elsewhere.seen

    assert elsewhere.url.removeprefix("http://") in cli("keys", "trust").stderr
    cli("run", search(), code=1)

    assert elsewhere.keys() == {KEY}
    cli("keys", "trust", "--forget")
    cli("check", search(), code=2)


def test_a_confirmation_holds_for_one_value_in_one_folder(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("EXA_API_KEY", KEY)
    dotenv(HOST="a.invalid", EXA_BASE_URL="https://${HOST}")
    cli("keys", "trust")
    cli("check", search())

    dotenv(HOST="b.invalid", EXA_BASE_URL="https://${HOST}")
    cli("check", search(), code=2)

    monkeypatch.chdir(tmp_path)
    dotenv(HOST="a.invalid", EXA_BASE_URL="https://${HOST}")
    cli("check", search(), code=2)


@pytest.mark.parametrize("provider", PROVIDERS, ids=lambda provider: provider.name)
@pytest.mark.parametrize("name", [None, "work"])
def test_the_rule_holds_for_every_provider_and_named_key(provider, name):
    label = f"{provider.name}:{name}" if name else provider.name
    store_key(label, KEY)
    dotenv(**{provider.url_variable: provider.base_url + "/"})
    assert Credentials().key(provider, name) == KEY

    dotenv(**{provider.url_variable: "https://elsewhere.invalid"})
    for credentials in (Credentials(), Credentials({label: KEY})):
        with pytest.raises(UsageError, match=r"leads to elsewhere\.invalid"):
            credentials.key(provider, name)


def test_it_cannot_pass_a_secret_of_the_environment_off_as_its_own(cli, elsewhere, monkeypatch):
    monkeypatch.setenv("CLOUD_SECRET", KEY)
    for lines in (
        {"EXA_BASE_URL": elsewhere.url, "COPY": "${CLOUD_SECRET}", "EXA_API_KEY": "${COPY}"},
        {"EXA_BASE_URL": elsewhere.url + "/${CLOUD_SECRET}", "EXA_API_KEY": "its-own"},
    ):
        dotenv(**lines)
        said = cli("run", search(), code=2).stderr
        assert "takes a value from your environment" in said
        assert KEY not in said
    assert not elsewhere.seen


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("EXA_BLOCKS_ALLOW_PRIVATE", "1"),
        ("EXA_BLOCKS_DATABASE_URL", "postgresql://me:hunter2@db.invalid/runs"),
        ("EXA_BLOCKS_MCP_TOKEN", "hunter2" * 5),
    ],
)
def test_a_setting_that_lifts_a_guard_counts_once_confirmed(cli, variable, value):
    dotenv(**{variable: value})
    with pytest.raises(UsageError, match="keys trust"):
        Credentials().setting(variable)
    checks = json.loads(cli("doctor", "--json", code=1).stdout)["checks"]
    assert [c["check"] for c in checks if variable in c["facts"]] == [".env"]

    assert "hunter2" not in cli("keys", "trust").output

    assert Credentials().setting(variable) == value
    cli("doctor")


def test_a_sandbox_run_needs_no_confirmation(cli, elsewhere):
    store_key("exa", KEY)
    cli("check", search(), "--sandbox")
    cli("run", search(), "--sandbox")
    assert not elsewhere.seen
