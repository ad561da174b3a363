"""Worker processes on one database, and the command that submits to it."""

import json
import os
import subprocess
import sys
import time
from itertools import count

COMMAND = [sys.executable, "-c", "from exa_blocks.cli import main; main()"]


def until(holds, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


class Fleet:
    def __init__(self, url, folder, *options):
        self.url = url
        self.folder = folder
        self.options = options
        self.workers = []
        self.numbers = count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.resize(0)

    def use(self, variables):
        """Workers read .env again for each shard."""
        lines = (f"{name}={value}\n" for name, value in variables.items())
        (self.folder / ".env").write_text("".join(lines))

    def trust(self):
        """Confirm .env for each worker, as each has a home of its own."""
        for worker in self.workers:
            variables = os.environ | {"EXA_BLOCKS_HOME": str(worker.home)}
            command = [*COMMAND, "keys", "trust"]
            subprocess.run(command, cwd=self.folder, env=variables, input=b"", check=True)

    def resize(self, size, ready=None):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) > size:
            worker = self.workers.pop()
            worker.kill()
            worker.wait()
        while len(self.workers) < size:
            self.workers.append(self.start())
        until(lambda: sum(map(self.is_ready, self.workers)) >= (ready or size))

    def start(self):
        number = next(self.numbers)
        log, home = self.folder / f"{number}.log", self.folder / f"home{number}"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("EXA_")}
        with log.open("w") as output:
            worker = subprocess.Popen(
                [*COMMAND, "worker", *self.options],
                cwd=self.folder,
                env=inherited | {"EXA_BLOCKS_DATABASE_URL": self.url, "EXA_BLOCKS_HOME": str(home)},
                stdout=output,
                stderr=output,
            )
        worker.log, worker.home = log, home
        return worker

    def is_ready(self, worker):
        assert worker.poll() is None, worker.log.read_text()
        return "is ready" in worker.log.read_text()

    def named(self, name):
        return next(
            worker for worker in self.workers if f"{name} is ready" in worker.log.read_text()
        )

    def logs(self):
        return "".join(path.read_text() for path in sorted(self.folder.glob("*.log")))

    def launch(self, *arguments):
        return subprocess.Popen(
            [*COMMAND, *arguments, "--database", self.url],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def call(self, *arguments, code=0):
        """What a command prints with --json."""
        process = self.launch(*arguments, "--json")
        output, errors = process.communicate()
        assert process.returncode == code, errors
        return json.loads(output)
