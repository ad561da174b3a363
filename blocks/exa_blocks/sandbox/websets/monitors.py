"""The routes of monitors. The sandbox keeps them, and never runs one."""

from exa_blocks.sandbox.service import Json, SandboxRequest, SandboxResponse, stateful
from exa_blocks.sandbox.websets import rules
from exa_blocks.sandbox.websets.rules import sent_fields, websets
from exa_blocks.sandbox.websets.work import SandboxWebset


@websets.route("POST", "/monitors")
@stateful
def create(request: SandboxRequest) -> SandboxResponse:
    asked = request.parse(rules.MonitorBody)
    unset: Json = {"status": "enabled", "lastRun": None, "nextRunAt": None, "metadata": {}}
    fields = (
        unset | sent_fields(asked) | {"websetId": SandboxWebset.named(request, asked.webset_id).id}
    )
    return SandboxResponse(request.store.add("monitor", fields), status=201)


@websets.route("GET", "/monitors")
@stateful
def list_monitors(request: SandboxRequest) -> SandboxResponse:
    webset = request.query.get("websetId")
    return SandboxResponse(
        request.store.page(request.query, "monitor", sizes=(25, 200), websetId=webset)
    )


@websets.route("GET", "/monitors/{id}")
@stateful
def get(request: SandboxRequest) -> SandboxResponse:
    return SandboxResponse(_in_path(request))


@websets.route("PATCH", "/monitors/{id}")
@stateful
def update(request: SandboxRequest) -> SandboxResponse:
    return SandboxResponse(
        request.store.change(_in_path(request), sent_fields(request.parse(rules.MonitorChangeBody)))
    )


@websets.route("DELETE", "/monitors/{id}")
@stateful
def delete(request: SandboxRequest) -> SandboxResponse:
    found = _in_path(request)
    request.store.delete(found["id"])
    return SandboxResponse(found)


@websets.route("GET", "/monitors/{id}/runs")
@stateful
def list_runs(request: SandboxRequest) -> SandboxResponse:
    monitor = _in_path(request)["id"]
    return SandboxResponse(
        request.store.page(request.query, "monitor_run", monitor, sizes=(25, 200))
    )


def _in_path(request: SandboxRequest) -> Json:
    return request.store.get("monitor", request.parts["id"])
