"""Web search for AI agents. Importing it loads no HTTP client."""

from block_runtime.plugin import as_tool
from exa_blocks.tools.findings import exa_search
from exa_blocks.tools.web import make_web_search, web_search
from exa_blocks.tools.web_query import WEB_SEARCH_SCHEMA

__all__ = ["WEB_SEARCH_SCHEMA", "as_tool", "exa_search", "make_web_search", "web_search"]
