"""`mcp`: the tools for AI agents, over the Model Context Protocol."""

import click

from block_runtime.errors import UsageError
from exa_blocks.cli import show
from exa_blocks.cli.options import Setup, call_options, sandbox_options, with_setup

TOKEN = "EXA_BLOCKS_MCP_TOKEN"
_SHORTEST_TOKEN = 16


@click.command()
@click.option("--graph", "graphs", multiple=True, metavar="FILE", help="Offer this graph too.")
@click.option("--block", "blocks", multiple=True, metavar="NAME", help="Offer this block too.")
@click.option("--no-defaults", is_flag=True, help="Offer only the graphs and blocks named.")
@click.option("--max-characters", type=int, metavar="N", help="A reply's size. 8,000 by default.")
@click.option(
    "--http",
    "port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help=f"Serve on this loopback port, to holders of the token in {TOKEN} or of a new one.",
)
@sandbox_options
@call_options
@with_setup
def mcp(
    setup: Setup,
    graphs: tuple[str, ...],
    blocks: tuple[str, ...],
    no_defaults: bool,
    max_characters: int | None,
    port: int | None,
) -> None:
    """Offer search, reading and research to an AI agent, as an MCP server.

    It speaks on standard input and output. --budget is the cap for the server's whole lifetime.
    """
    import asyncio
    import secrets
    from importlib.metadata import version

    if version("mcp").startswith("1."):  # as beside AutoGPT's backend, which locks that one
        raise UsageError("This command needs a newer mcp. Run: pip install 'mcp>=2'")

    from block_runtime.calls.credentials import Credentials
    from block_runtime.server.mcp import loopback_socket, mcp_server, serve_http, serve_stdio
    from block_runtime.tools.budget import ToolBudget, memory_cache
    from block_runtime.tools.replies import DEFAULT_SIZE
    from block_runtime.tools.tool import Toolbox, tool_for
    from exa_blocks.templates import load_graph
    from exa_blocks.tools.catalogue import default_tools

    named = [*map(tool_for, map(load_graph, graphs)), *map(tool_for, blocks)]
    if no_defaults and not named:
        raise UsageError("--no-defaults leaves no tool. Add --graph or --block.")
    with setup.options() as options:
        credentials = options["credentials"] or Credentials()
        toolbox = Toolbox(
            ToolBudget(setup.budget, options.get("cache") or memory_cache(ttl=0), "--budget"),
            max_characters=DEFAULT_SIZE if max_characters is None else max_characters,
            credentials=credentials,
        )
        server = mcp_server(([] if no_defaults else default_tools(credentials)) + named, toolbox)
        if port is None:
            return asyncio.run(serve_stdio(server))
        chosen = Credentials().setting(TOKEN)
        if chosen and len(chosen) < _SHORTEST_TOKEN:
            raise UsageError(f"{TOKEN} needs {_SHORTEST_TOKEN} characters or more. Or unset it.")
        token = chosen or secrets.token_urlsafe(24)
        with loopback_socket(port) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            shown = f"${TOKEN}" if chosen else token
            show.note(f"Serving {url} to clients that send Authorization: Bearer {shown}")
            asyncio.run(serve_http(server, listener, token))
