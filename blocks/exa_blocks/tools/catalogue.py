"""The tools that `exa-blocks mcp` offers by default. Each shows a few pins of a block."""

from collections.abc import Callable, Iterable
from typing import Any

from block_runtime import Credentials, UsageError
from block_runtime.plugin import (
    Data,
    JsonSchema,
    SpareText,
    Tool,
    ToolRequest,
    WebText,
    block_request,
    find_block,
    json_schema,
    without_empty_fields,
)
from exa_blocks.tools.hits import read_hit
from exa_blocks.tools.web_query import WEB_SEARCH_SCHEMA, Searches, chosen_provider, read_query

_DOMAINS = ("include_domains", "exclude_domains")


def default_tools(credentials: Credentials) -> list[Tool]:
    return [
        _web_search(credentials),
        _tool(
            "get_contents",
            "Read web pages whose URLs you have. A long page is cut: go on with read_more, or "
            "ask for highlights to get only the passages that bear on a question.",
            "exa.contents",
            ["urls", "highlights", "max_age_hours"],
            {"results": _pages},
            required="urls",
        ),
        _tool(
            "answer",
            "Get a short written answer to one factual question, with its sources. To read and "
            "compare the sources yourself, use web_search.",
            "exa.answer",
            ["query"],
            {"answer": WebText, "citations": _pages},
            fixed={"text": False},
        ),
        _tool(
            "find_similar",
            "Find pages like a given one, such as a company's competitors or related papers.",
            "exa.similar",
            ["url", "number_of_results", "exclude_source_domain", *_DOMAINS],
            {"results": _pages},
            fixed={"contents": {"highlights": True}},
        ),
        _tool(
            "code_context",
            "Find code examples and documentation for a library, an API or an error message. "
            "Name the language and the library.",
            "exa.code_context",
            ["query", "tokens_num"],
            {"response": WebText},
        ),
        _tool(
            "research",
            "Research a broad question or a comparison with several queries and search engines, "
            "and get a brief of cited quotations. It costs several times what web_search does.",
            "research.search",
            ["query", "intent", "mode", "freshness", "num"],
            {"markdown": WebText},
            required="query",
        ),
        _tool(
            "thread",
            "Read a GitHub issue or pull request whole: its comments, reviews and what it refers "
            "to. For any other page it gives the main text and links. It is free.",
            "research.thread",
            ["url", "max_comments"],
            {"markdown": WebText},
        ),
    ]


def _tool(
    name: str,
    description: str,
    block: str,
    pins: list[str],
    shown: dict[str, Callable[[Any], Any]],
    fixed: Data | None = None,
    required: str | None = None,
) -> Tool:
    needed = [required] if required else json_schema(find_block(block).Input)["required"]
    return Tool(
        name,
        description,
        {"type": "object", "properties": _pins(block, pins), "required": needed},
        lambda arguments: block_request(block, (fixed or {}) | arguments, shown),
        lambda outputs: {pin: show(outputs[pin] or "") for pin, show in shown.items()},
        read_only=True,
    )


def _pins(block: str, pins: Iterable[str]) -> dict[str, JsonSchema]:
    return {pin: json_schema(find_block(block).Input)["properties"][pin] for pin in pins}


def _web_search(credentials: Credentials) -> Tool:
    searches = Searches()

    def prepare(arguments: Data) -> ToolRequest:
        provider = chosen_provider(credentials)
        domains = {pin: arguments.pop(pin) for pin in _DOMAINS if pin in arguments}
        inputs = searches.inputs(read_query(arguments), provider)
        if provider == "exa":
            inputs["contents"].setdefault("highlights", True)  # they are in a search's price
        elif any(domains.values()):
            raise UsageError("Domain filters need Exa. Leave them out.", "unsupported_option")
        return block_request(
            f"{provider}.search", inputs | without_empty_fields(domains), ["results"]
        )

    properties = WEB_SEARCH_SCHEMA["properties"] | _pins("exa.search", _DOMAINS)
    return Tool(
        "web_search",
        "Search the web, and get each page's title, URL and most relevant passages. Start here "
        "for recent events and for facts that need a source, and cite the URLs.",
        WEB_SEARCH_SCHEMA | {"properties": properties},
        prepare,
        lambda outputs: {"results": _pages(outputs["results"])},
        read_only=True,
    )


def _pages(rows: list[Data]) -> list[Data]:
    """Each page's best passage comes first. Its other views get the room that is left."""
    return [
        {"title": hit.title or "", "url": hit.url}
        | ({"published": hit.published_date[:10]} if hit.published_date else {})
        | ({"description": WebText(hit.passage)} if hit.passage else {})
        | ({"summary": SpareText(hit.summary)} if hit.summary not in (None, hit.passage) else {})
        | ({"text": SpareText(hit.text)} if hit.text not in (None, hit.passage) else {})
        for hit in map(read_hit, rows)
    ]
