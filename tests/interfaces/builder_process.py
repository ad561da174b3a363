"""`exa-blocks ui` as a process of its own, and its HTTP API."""

import base64
import subprocess

import httpx

from tests.interfaces.stand_in import until


class Builder:
    def __init__(self, command, *flags, **options):
        self.process = subprocess.Popen(
            [*command, "ui", "--no-open", "--port", "0", *flags],
            stdout=subprocess.PIPE,
            text=True,
            **options,
        )
        address, token = self.process.stdout.readline().strip().split("/?token=")
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(
            base_url=f"{address}/api", headers=headers, timeout=60, trust_env=False
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.kill()
        self.process.communicate()

    def post(self, path, **body):
        reply = self.http.post(path, json=body)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def start(self, graph, sheet=None, **more):
        if sheet:
            more["sheet"] = {
                "name": "rows.csv",
                "content": base64.b64encode(sheet.encode()).decode(),
            }
        return self.post("/runs", graph=graph, **more)["run_id"]

    def result(self, run_id):
        until(lambda: self.http.get(f"/runs/{run_id}").json()["status"] != "running")
        return self.http.get(f"/runs/{run_id}/result").json()
