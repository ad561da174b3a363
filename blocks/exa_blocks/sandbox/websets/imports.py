"""The routes of imports: a CSV file is announced, and then uploaded without a key."""

import csv
import io
import time

from exa_blocks.sandbox.refusal import HttpRefusal
from exa_blocks.sandbox.service import Json, SandboxRequest, SandboxResponse, stateful
from exa_blocks.sandbox.store import iso_time
from exa_blocks.sandbox.websets import prices, rules
from exa_blocks.sandbox.websets.rules import sent_fields, websets


@websets.route("POST", "/imports")
@stateful
def create(request: SandboxRequest) -> SandboxResponse:
    asked = request.parse(rules.ImportBody)
    fields: Json = {
        **dict.fromkeys(["failedReason", "failedAt", "failedMessage"]),
        "status": "pending",
        "format": asked.format,
        "entity": sent_fields(asked.entity),
        "title": asked.title or "Import",
        "count": asked.count,
        "metadata": asked.metadata or {},
        "_column": asked.csv.identifier if asked.csv else 0,
        "_urls": [],
    }
    made = request.store.add("import", fields)
    made["uploadUrl"] = f"{request.url}/uploads/{made['id']}"
    return SandboxResponse(made | {"uploadValidUntil": iso_time(made["_at"] + 3600)}, status=201)


@websets.route("PUT", "/uploads/{id}", needs_key=False)
@stateful
def upload(request: SandboxRequest) -> SandboxResponse:
    if request.key:
        raise HttpRefusal(400, "An upload URL takes no API key")
    found = _in_path(request)
    billed_rows = len(found["_urls"])
    try:
        rows = list(filter(None, csv.reader(io.StringIO(request.body.decode(), newline=""))))
        names = [row[found["_column"]].strip() for row in rows[1:]]
    except (UnicodeError, csv.Error):
        outcome = _failed("invalid_file_content", "The file is not CSV text in UTF-8.")
    except IndexError:
        outcome = _failed("missing_identifier", "A row lacks the identifier's column.")
    else:
        urls = [name if "://" in name else f"https://{'-'.join(name.split())}" for name in names]
        outcome = {"status": "completed", "_urls": urls}
    request.store.change(found, outcome)
    return SandboxResponse({}, (len(found["_urls"]) - billed_rows) * prices.IMPORTED_ROW)


@websets.route("GET", "/imports")
@stateful
def list_imports(request: SandboxRequest) -> SandboxResponse:
    return SandboxResponse(request.store.page(request.query, "import", sizes=(25, 200)))


@websets.route("GET", "/imports/{id}")
@stateful
def get(request: SandboxRequest) -> SandboxResponse:
    return SandboxResponse(_in_path(request))


@websets.route("PATCH", "/imports/{id}")
@stateful
def update(request: SandboxRequest) -> SandboxResponse:
    return SandboxResponse(
        request.store.change(_in_path(request), sent_fields(request.parse(rules.LabelsBody)))
    )


@websets.route("DELETE", "/imports/{id}")
@stateful
def delete(request: SandboxRequest) -> SandboxResponse:
    found = _in_path(request)
    request.store.delete(found["id"])
    return SandboxResponse(found)


def _in_path(request: SandboxRequest) -> Json:
    return request.store.get("import", request.parts["id"])


def _failed(reason: str, message: str) -> Json:
    failure = {"failedReason": reason, "failedMessage": message, "failedAt": iso_time(time.time())}
    return {"status": "failed", **failure}
