"""Python, the shell and the builder, each as a way to begin and to resume runs in one journal."""

import asyncio
import json
import os
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

from block_runtime import Cache, Graph, UsageError
from block_runtime.journal import open_journal
from exa_blocks.cli import main
from tests.cluster.fleet import Fleet
from tests.cluster.postgres import Postgres, programs
from tests.interfaces.builder_process import Builder
from tests.interfaces.stand_in import StandIn

COMMAND = [sys.executable, "-c", "from exa_blocks.cli import main; main()"]
LONG_CACHE_MINUTES = 90
PAIRS_ON_WORKERS = [("shell", "builder"), ("builder", "python")]


def pytest_collection_modifyitems(items):
    """Workers take a while to begin a run, so they get only some pairs, unless ALL_PAIRS is set."""

    def is_left_out(item):
        params = item.callspec.params if hasattr(item, "callspec") else {}
        on_workers = params.get("shared_site") == "on workers"
        return on_workers and "ways" in params and params["ways"] not in PAIRS_ON_WORKERS

    if not os.getenv("ALL_PAIRS"):
        items[:] = [item for item in items if not is_left_out(item)]


class Refused(Exception):
    pass


@dataclass
class Asked:
    graph: dict
    words: list[str]
    budget: str | None = None
    no_cache: bool = False
    long_cache: bool = False
    allow_private: bool = False
    docs: bool = False

    @property
    def sheet(self):
        return "\n".join(["word", *self.words, ""])


class Python:
    def __init__(self, site):
        self.site = site

    def begin(self, asked):
        options = {"each": [{"word": word} for word in asked.words], "budget": asked.budget}
        if not asked.no_cache:
            options["cache"] = Cache(ttl=60 * (LONG_CACHE_MINUTES if asked.long_cache else 15))
        if asked.allow_private:
            options["allow_private"] = True
        if asked.docs:
            options |= {"sandbox": True, "sandbox_docs": self.site.docs}
        run = self.site.journal.new_run(Graph.from_dict(asked.graph), **options)
        return asyncio.run(run.execute()).to_dict()

    def resume(self, run_id, **budget):
        try:
            return asyncio.run(self.site.journal.resume(run_id, **budget).execute()).to_dict()
        except UsageError as error:
            raise Refused(error.code, error.message) from None


class Shell:
    def __init__(self, site):
        self.site = site

    def begin(self, asked):
        Path("graph.json").write_text(json.dumps(asked.graph))
        Path("rows.csv").write_text(asked.sheet)
        flags = self.site.flags(asked) + (["--no-cache"] if asked.no_cache else [])
        flags += ["--budget", asked.budget] if asked.budget else []
        flags += ["--sandbox"] if asked.docs else []
        return self.call("run", "graph.json", "--each", "rows.csv", *flags)

    def resume(self, run_id, budget=None):
        return self.call("resume", run_id, *(["--budget", budget] if budget else []))

    def call(self, *arguments):
        done = CliRunner().invoke(main, [*arguments, "--json"], catch_exceptions=False)
        if done.exit_code == 2:
            raise Refused(done.output)
        return json.loads(done.stdout)


class HttpApi:
    """A run with settings begins in a builder that has them all, and resumes in a plain one."""

    def __init__(self, site):
        self.site = site

    def begin(self, asked):
        everything = Asked({}, [], long_cache=True, allow_private=True, docs=True)
        builder = self.site.builder(
            *(self.site.flags(everything) if self.site.flags(asked) else ())
        )
        more = {"budget": asked.budget, "cache": not asked.no_cache, "sandbox": asked.docs}
        return builder.result(builder.start(asked.graph, asked.sheet, **more))

    def resume(self, run_id, **budget):
        builder = self.site.builder()
        reply = builder.http.post(f"/runs/{run_id}/resume", json=budget)
        if not reply.is_success:
            raise Refused(reply.text)
        return builder.result(run_id)


class Site:
    """One person's home and journal, a provider, and the processes that have been started."""

    def __init__(self, folder, stack, database):
        self.folder, self.stack = folder, stack
        self.provider = stack.enter_context(StandIn())
        self.docs = folder / "notes"
        self.docs.mkdir()
        (self.docs / "quince.md").write_text("# Quince\nA quince is no medlar.")
        self.variables = self.provider.variables | {"EXA_BLOCKS_HOME": str(folder)}
        self.cache_file = folder / "cache.db"
        self.fleet = None
        if database:
            self.variables["EXA_BLOCKS_DATABASE_URL"] = database
            self.fleet = stack.enter_context(Fleet(database, folder / "workers"))
            self.fleet.folder.mkdir()
            self.fleet.use(self.provider.variables)
            self.fleet.resize(1)
            self.cache_file = self.fleet.folder / "home0" / "cache.db"
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EXA_BLOCKS_HOME", str(folder))
            self.journal = open_journal(database)
        stack.callback(self.journal.server.close if database else self.journal.db.close)
        self.ways = {"python": Python(self), "shell": Shell(self), "builder": HttpApi(self)}
        self._builders = {}

    def flags(self, asked):
        flags = ["--cache-minutes", str(LONG_CACHE_MINUTES)] if asked.long_cache else []
        flags += ["--allow-private"] if asked.allow_private else []
        return flags + (["--docs", str(self.docs)] if asked.docs else [])

    @contextmanager
    def pointed_at(self, provider):
        """Within the `with`, every interface and worker has another base URL for Exa."""
        with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
            patch.setenv("EXA_BASE_URL", provider.url)
            if self.fleet:
                self.fleet.use(provider.variables)
                stack.callback(self.fleet.use, self.provider.variables)
            yield

    def builder(self, *flags):
        key = os.environ["EXA_BASE_URL"], flags
        if key not in self._builders:
            self._builders[key] = self.stack.enter_context(
                Builder(COMMAND, *flags, cwd=self.folder)
            )
        return self._builders[key]


@pytest.fixture(scope="module", params=["here", "on workers"])
def shared_site(request, tmp_path_factory):
    with ExitStack() as stack:
        database = None
        if request.param == "on workers":
            if not programs():
                (pytest.fail if os.getenv("CI") else pytest.skip)("PostgreSQL is not installed.")
            database = stack.enter_context(Postgres()).create()
        yield Site(tmp_path_factory.mktemp("site"), stack, database)


@pytest.fixture
def site(shared_site, empty_home_and_folder, monkeypatch):
    for name, value in shared_site.variables.items():
        monkeypatch.setenv(name, value)
    shared_site.provider.reset()
    return shared_site
