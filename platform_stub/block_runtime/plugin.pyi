# isort: skip_file

# Blocks and their schemas
from . import link_types as link_types
from .block import (
    JsonSchema as JsonSchema,
    json_schema as json_schema,
    output_schema as output_schema,
    pins_marked as pins_marked,
)
from .schemas import JSON_TYPES as JSON_TYPES
from .registry import find_block as find_block, plugin_blocks as plugin_blocks

# Errors and money
from .errors import (
    OverBudget as OverBudget,
    Problem as Problem,
    ProviderError as ProviderError,
    describe_invalid as describe_invalid,
    suggest as suggest,
)
from .money import ZERO as ZERO, as_text as as_text, credits as credits, dollars as dollars
from .calls.ledger import Reservation as Reservation

# Text, addresses and files
from .text import (
    escape_markdown as escape_markdown,
    fair_share as fair_share,
    printable as printable,
    shortened as shortened,
)
from .urls import canonical_url as canonical_url, site as site
from .calls.credentials import web_address as web_address
from .home import home as home, private_file as private_file
from .files import replacing as replacing
from .sqlite import open_sqlite as open_sqlite
from .tables.cells import parse_json as parse_json
from .tables.results import render_results as render_results
from .templating import NULLS as NULLS, PlainJinja as PlainJinja, render_template as render_template

# Language models, users' schemas and plain HTTP
from .library.chat import (
    OPENAI as OPENAI,
    ChatOptions as ChatOptions,
    chat as chat,
    chat_estimate as chat_estimate,
)
from .library.llm import extract as extract
from .library.structured import (
    UserSchema as UserSchema,
    conforming as conforming,
    conforms as conforms,
)
from .library.http import WEB as WEB, HttpMethod as HttpMethod, RequestBlock as RequestBlock

# Tools for agents
from .tools.budget import (
    Budget as Budget,
    ToolBudget as ToolBudget,
    ToolRequest as ToolRequest,
    memory_cache as memory_cache,
)
from .tools.function import as_tool as as_tool, set_signature as set_signature
from .tools.replies import SpareText as SpareText, WebText as WebText, compact_json as compact_json
from .tools.schemas import portable_schema as portable_schema
from .tools.tool import (
    UNTRUSTED_WARNING as UNTRUSTED_WARNING,
    Data as Data,
    Tool as Tool,
    block_request as block_request,
    without_empty_fields as without_empty_fields,
)
from .tools.untrusted import defused as defused, wrap_untrusted as wrap_untrusted
from .testing.examples import check_example as check_example

# Other graph formats
from .graph.compiler import RowPlan as RowPlan
from .graph.estimate import (
    GraphEstimate as GraphEstimate,
    block_estimate as block_estimate,
    common_inputs as common_inputs,
)
from .graph.model import MAX_NESTING as MAX_NESTING
from .graph.pins import (
    MAX_INDEX as MAX_INDEX,
    find_pin as find_pin,
    input_problems as input_problems,
)
from .graph.plan import BatchInputs as BatchInputs, Plan as Plan
from .graph.shape import GRAPH_VERSION as GRAPH_VERSION, MAX_NODES as MAX_NODES, Node as Node
from .graph.step import Step as Step, output_pins as output_pins
from .graph.wiring import Gather as Gather, Level as Level, Link as Link, RowStep as RowStep
from .engine.matcher import Matcher as Matcher
from .engine.scheduler import MAX_ROWS as MAX_ROWS
from .results import Failure as Failure, Gap as Gap

# Commands that start and follow runs
from .engine.api import (
    block_graph as block_graph,
    call_blocking as call_blocking,
    call_in_background as call_in_background,
)
from .events import Event as Event, Fired as Fired, RowPath as RowPath
