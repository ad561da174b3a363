"""The routes of Websets, with their searches, enrichments and items."""

import time

from exa_blocks.sandbox.refusal import HttpRefusal
from exa_blocks.sandbox.service import SandboxRequest, SandboxResponse, stateful
from exa_blocks.sandbox.store import iso_time
from exa_blocks.sandbox.websets import rules
from exa_blocks.sandbox.websets.rules import sent_fields, websets
from exa_blocks.sandbox.websets.work import ENRICHMENT, ITEM, SEARCH, SandboxWebset, properties

_WEBSET_PATH = "/websets/{webset}"


@websets.route("POST", "/websets")
@stateful
def create(request: SandboxRequest) -> SandboxResponse:
    asked = request.parse(rules.WebsetBody)
    if asked.external_id and request.store.find("webset", externalId=asked.external_id):
        raise HttpRefusal(409, f"A Webset with the externalId {asked.external_id} already exists")
    default_title = asked.search.query[:80] if asked.search else None
    fields = {
        "externalId": asked.external_id,
        "title": asked.title or default_title,
        "metadata": asked.metadata or {},
        "excludes": list(map(sent_fields, asked.exclude)),
        "_imports": [source.id for source in asked.imports],
        "_last_item": 0,
    }
    webset = SandboxWebset(request, request.store.add("webset", fields))
    for source in asked.imports:
        webset.add_import(source)
    if asked.search:
        webset.add_search(asked.search)
    for enrichment in asked.enrichments:
        webset.add_enrichment(enrichment)
    return SandboxResponse(webset.as_reply(), webset.usd, status=201)


@websets.route("POST", "/websets/preview")
def preview(request: SandboxRequest) -> SandboxResponse:
    asked = request.parse(rules.PreviewBody).search
    entity = sent_fields(asked.entity) if asked.entity else {"type": "article"}
    wanted = asked.count if request.query.get("search", "").lower() == "true" else 0
    items = [
        {
            "id": page.url,
            "createdAt": iso_time(time.time()),
            "properties": properties(page, entity["type"]),
        }
        for page in request.index.search(asked.query, wanted)
    ]
    search = {"entity": entity, "criteria": [{"description": f"Is about {asked.query}"}]}
    columns = [{"description": "What it offers", "format": "text"}]
    return SandboxResponse({"search": search, "enrichments": columns, "items": items})


@websets.route("GET", "/websets")
@stateful
def list_websets(request: SandboxRequest) -> SandboxResponse:
    page = request.store.page(request.query, "webset", sizes=(25, 100))
    return SandboxResponse(
        page | {"data": [SandboxWebset(request, found).as_reply() for found in page["data"]]}
    )


@websets.route("GET", _WEBSET_PATH)
@stateful
def get(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    reply = webset.as_reply()
    if request.query.get("expand") == "items":
        reply["items"] = list(map(webset.item, request.store.find(ITEM, webset.id)))
    return SandboxResponse(reply)


@websets.route("POST", _WEBSET_PATH)
@stateful
def update(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    request.store.change(webset.fields, sent_fields(request.parse(rules.LabelsBody)))
    return SandboxResponse(webset.as_reply())


@websets.route("DELETE", _WEBSET_PATH)
@stateful
def delete(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    reply = webset.as_reply()
    webset.cancel_all()
    for gone in (reply, *reply["monitors"]):
        request.store.delete(gone["id"])
    return SandboxResponse(reply, webset.usd)


@websets.route("POST", f"{_WEBSET_PATH}/cancel")
@stateful
def cancel(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    webset.cancel_all()
    return SandboxResponse(webset.as_reply(), webset.usd)


@websets.route("POST", f"{_WEBSET_PATH}/searches")
@stateful
def create_search(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    search = webset.add_search(request.parse(rules.WebsetSearchBody))
    return SandboxResponse(search, webset.usd)


@websets.route("GET", f"{_WEBSET_PATH}/searches/{{id}}")
@stateful
def get_search(request: SandboxRequest) -> SandboxResponse:
    return SandboxResponse(SandboxWebset.named(request).part(SEARCH))


@websets.route("POST", f"{_WEBSET_PATH}/searches/{{id}}/cancel")
@stateful
def cancel_search(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    search = webset.cancel(webset.part(SEARCH))
    return SandboxResponse(search, webset.usd)


@websets.route("POST", f"{_WEBSET_PATH}/enrichments")
@stateful
def create_enrichment(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    enrichment = webset.add_enrichment(request.parse(rules.EnrichmentBody))
    return SandboxResponse(enrichment, webset.usd)


@websets.route("GET", f"{_WEBSET_PATH}/enrichments/{{id}}")
@stateful
def get_enrichment(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    return SandboxResponse(webset.enrichment(webset.part(ENRICHMENT)))


@websets.route("PATCH", f"{_WEBSET_PATH}/enrichments/{{id}}")
@stateful
def update_enrichment(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    changes = sent_fields(request.parse(rules.EnrichmentChangeBody))
    enrichment = webset.change_enrichment(webset.part(ENRICHMENT), changes)
    return SandboxResponse(enrichment, webset.usd)


@websets.route("DELETE", f"{_WEBSET_PATH}/enrichments/{{id}}")
@stateful
def delete_enrichment(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    reply = webset.enrichment(webset.part(ENRICHMENT))
    webset.cancel(webset.part(ENRICHMENT))
    request.store.delete(reply["id"])
    return SandboxResponse(reply, webset.usd)


@websets.route("POST", f"{_WEBSET_PATH}/enrichments/{{id}}/cancel")
@stateful
def cancel_enrichment(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    enrichment = webset.cancel(webset.part(ENRICHMENT))
    return SandboxResponse(enrichment, webset.usd)


@websets.route("GET", f"{_WEBSET_PATH}/items")
@stateful
def list_items(request: SandboxRequest) -> SandboxResponse:
    webset, source = SandboxWebset.named(request), request.query.get("sourceId")
    page = request.store.page(
        request.query, ITEM, webset.id, sizes=(20, 100), newest_first=False, sourceId=source
    )
    return SandboxResponse(page | {"data": list(map(webset.item, page["data"]))})


@websets.route("GET", f"{_WEBSET_PATH}/items/{{id}}")
@stateful
def get_item(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    return SandboxResponse(webset.item(webset.part(ITEM)))


@websets.route("DELETE", f"{_WEBSET_PATH}/items/{{id}}")
@stateful
def delete_item(request: SandboxRequest) -> SandboxResponse:
    webset = SandboxWebset.named(request)
    reply = webset.item(webset.part(ITEM))
    request.store.delete(reply["id"])
    return SandboxResponse(reply)
