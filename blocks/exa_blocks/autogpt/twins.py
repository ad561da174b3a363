"""Makes the twins: an AutoGPT block for each of ours.

Files that `install` has written into users' backends import `twins` from this module by name.
"""

from __future__ import annotations

import inspect
import logging
import math
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import partial, reduce
from operator import or_
from types import ModuleType
from typing import Annotated, Any

from pydantic import WithJsonSchema, create_model

from block_runtime import Block, BlockOutput, Credentials, Provider, Run, RunResult, UsageError
from block_runtime.plugin import (
    OPENAI,
    Event,
    Fired,
    JsonSchema,
    block_graph,
    credits,
    json_schema,
    link_types,
    output_schema,
    pins_marked,
    plugin_blocks,
)
from exa_blocks.autogpt.coercion import UNCONVERTED_KEYWORDS
from exa_blocks.autogpt.example_runner import run_example
from exa_blocks.autogpt.stock import DEFAULTS, from_stock

BUDGET_VARIABLE = "EXA_BLOCKS_AUTOGPT_BUDGET"
RECURRING_VARIABLE = "EXA_BLOCKS_AUTOGPT_ALLOW_RECURRING"
_WITHHELD_PINS = {"rerank_model"}
"""Pins that would let any user of the server have it load a file or a model of their choice."""
_PYTHON_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "null": None}
log = logging.getLogger(__name__)


def twinned() -> list[type[Block]]:
    """Our blocks that get a twin."""
    return [b for b in plugin_blocks("exa_blocks") if b.name.startswith(("exa.", "research."))]


def twins(sdk: ModuleType) -> dict[str, type]:
    """The twins, by class name. `sdk` is AutoGPT's `backend.sdk`.

    Each call makes new classes, so call it once and keep the result.
    """
    return {block.__name__: _TwinFactory(sdk, block).make() for block in twinned()}


class _UserKeys(Credentials):
    """Only the keys that AutoGPT hands to a node: never those of the server's environment."""

    def locate(self, provider: Provider, name: str | None = None) -> tuple[str | None, str]:
        return self.keys.get(provider.name, "").strip() or None, "code"


class _TwinFactory:
    """Makes the twin of one block."""

    def __init__(self, sdk: Any, block: type[Block]) -> None:
        self.sdk, self.block = sdk, block
        providers = list(block.providers)
        if "llm" in block.Input.model_fields:
            providers.append(OPENAI)
        self.providers = {
            f"{provider.name}_credentials" if index else "credentials": provider
            for index, provider in enumerate(providers)
        }
        """By the name of the twin's input that holds the provider's key."""

    def make(self) -> type:
        sdk, block, providers = self.sdk, self.block, self.providers
        inputs = create_model("Input", __base__=sdk.BlockSchemaInput, **dict(self._inputs()))
        outputs = create_model("Output", __base__=sdk.BlockSchemaOutput, **dict(self._outputs()))
        declaration = {
            "id": block.id,
            "description": inspect.getdoc(block),
            "categories": {sdk.BlockCategory.SEARCH},
            "input_schema": inputs,
            "output_schema": outputs,
            **self._test_declaration(),
        }

        def __init__(twin: Any) -> None:
            sdk.Block.__init__(twin, **declaration)

        async def run(twin: Any, input_data: Any, **kwargs: Any) -> BlockOutput:
            given = {pin: getattr(input_data, pin) for pin in input_data.model_fields_set}
            keys = {
                provider.name: credential.api_key.get_secret_value()
                for field, provider in providers.items()
                if (credential := kwargs.get(field))
            }

            def charge(usd: Decimal) -> None:
                cost = {"provider_cost": billable(usd), "provider_cost_type": "cost_usd"}
                twin.merge_stats(sdk.NodeExecutionStats(**cost))

            for output in await twin.fire(from_stock(block, given), keys, charge):
                yield output

        members = {
            "__doc__": block.__doc__,
            "__init__": __init__,
            "__module__": __name__,
            "Input": inputs,
            "Output": outputs,
            "run": run,
            "fire": staticmethod(partial(fire, block)),
        }
        return type(block.__name__, (sdk.Block,), members)

    def _inputs(self) -> Iterator[tuple[str, Any]]:
        for field, provider in self.providers.items():
            self._register(provider)
            needed = (
                provider.needs_key and self.block.needs_all_providers and provider is not OPENAI
            )
            kinds = {"credentials_provider": [provider.name], "credentials_types": ["api_key"]}
            options: dict[str, Any] = {} if needed else {"default": {}}
            declared = self.sdk.CredentialsField(
                description=f"A key for {provider.title}.", json_schema_extra=kinds, **options
            )
            yield field, (self.sdk.CredentialsMetaInput, declared)
        schema, model = json_schema(self.block.Input), self.block.Input
        stock = DEFAULTS.get(self.block.name, {})
        for pin, part in schema["properties"].items():
            options = {
                key: part[key] for key in ("advanced", "secret", "placeholder") if key in part
            }
            if pin not in schema.get("required", ()):
                default = model.model_fields[pin].get_default(call_default_factory=True)
                options["default"] = stock.get(pin, part.get("default", default))
            if pin not in _WITHHELD_PINS:
                yield pin, self._pin_field(_python_type(part), part, **options)

    def _outputs(self) -> Iterator[tuple[str, Any]]:
        for pin, part in output_schema(self.block.Output)["properties"].items():
            if pin != "error":
                yield pin, self._pin_field(Any, part)

    def _pin_field(self, kind: Any, schema: JsonSchema, **options: Any) -> tuple[Any, Any]:
        """A pin's annotation and field.

        AutoGPT converts a value by the annotation, and checks and draws it by the schema.
        """
        own = ("advanced", "default", "description", "each", "gate", "placeholder", "secret")
        shown = _allowing_extra_keys(
            {key: value for key, value in schema.items() if key not in own}
        )
        field = self.sdk.SchemaField(description=schema.get("description", ""), **options)
        return Annotated[kind, WithJsonSchema(shown)], field

    def _register(self, provider: Provider) -> None:
        """Declare a provider to AutoGPT, unless it knows it already."""
        built_in = {name.value for name in self.sdk.ProviderName}
        if provider.name not in built_in and not self.sdk.AutoRegistry.get_provider(provider.name):
            title = f"{provider.title} API key"
            builder = self.sdk.ProviderBuilder(provider.name)
            builder = builder.with_api_key(provider.key_variable, title)
            builder.with_base_cost(100, self.sdk.BlockCostType.COST_USD).build()

    def _test_declaration(self) -> dict[str, Any]:
        """The arguments that make AutoGPT's block test run the block's example on a sandbox."""
        if not (example := self.block.example):
            return {}
        keys = {
            field: self.sdk.APIKeyCredentials(provider=p.name, api_key="sandbox", title="Sandbox")
            for field, p in self.providers.items()
        }
        references = {
            field: {"id": key.id, "provider": key.provider, "type": "api_key"}
            for field, key in keys.items()
        }
        placeholders = dict.fromkeys(
            json_schema(self.block.Input).get("required", ()), "made-by-the-test"
        )
        return {
            "test_input": {**placeholders, **example.inputs, **references},
            "test_output": [(pin, object) for pin in example.outputs],
            "test_mock": {"fire": partial(run_example, self.block)},
            "test_credentials": keys,
        }


async def fire(
    block: type[Block],
    inputs: Mapping[str, Any],
    keys: Mapping[str, str],
    charge: Callable[[Decimal], None],
) -> list[tuple[str, Any]]:
    """Run a block once, and return its outputs in order, followed by any error.

    `charge` is given what the run has spent, also if it is cancelled.
    """
    events: list[Event] = []
    credentials = _UserKeys(keys)
    try:
        run = Run(
            block_graph(block, sorted(inputs)),
            inputs,
            credentials=credentials,
            budget=credentials.setting(BUDGET_VARIABLE),
            allow_recurring=credentials.setting(RECURRING_VARIABLE) == "1",
            listeners=[events.append],
        )
    except UsageError as error:
        return [("error", _with_remedy(error.code, error.message))]
    try:
        result = await run.execute()
    finally:  # what a cancelled node has spent counts too
        if run.result and run.result.cost.usd:
            charge(run.result.cost.usd)
    for notice in result.notices:
        log.warning("%s: %s", block.__name__, notice.message)
    each = pins_marked(block.Output, "each")
    fired = next(event for event in events if isinstance(event, Fired))
    outputs = [(pin, value) for pin, value in fired.outputs if value is not None or pin not in each]
    return outputs + [("error", message) for message in _errors(block, fired, result, run)]


def _errors(block: type[Block], fired: Fired, result: RunResult, run: Run) -> list[str]:
    if result.status == "over_budget":
        return [f"It would cost over ${run.ledger.cap}. Raise {BUDGET_VARIABLE} on the server."]
    if fired.status == "partial" and block.name == "exa.contents":
        return []  # as in the stock block, `statuses` tells of a page that could not be read
    return [_with_remedy(error.code, error.message) for error in result.errors[-1:]]


def _with_remedy(code: str, message: str) -> str:
    if code == "recurring_not_allowed":
        return (
            f"Exa would bill this without end. Set {RECURRING_VARIABLE}=1 on the server for that."
        )
    return message


def billable(usd: Decimal) -> float:
    """The cost as a float that AutoGPT turns into the right number of credits.

    It rounds `cost * 100` up in binary, which would make 8 credits of $0.07.
    """
    cost = float(usd)
    while math.ceil(cost * 100) > credits(usd):
        cost = math.nextafter(cost, 0)
    return cost


def _python_type(schema: JsonSchema) -> Any:
    """A plain type, or Any where AutoGPT should leave the value as it is."""
    kinds: list[Any] = []
    for kind, branch in link_types.branches(schema):
        if kind is None or not branch.keys().isdisjoint(UNCONVERTED_KEYWORDS):
            return Any
        if kind == "array":
            kinds.append(list[_python_type(branch.get("items", {}))])  # type: ignore[misc]
        else:
            kinds.append(dict[str, Any] if kind == "object" else _PYTHON_TYPES[kind])
    return reduce(or_, kinds)


def _allowing_extra_keys(schema: Any) -> Any:
    """The schema without `additionalProperties: false`.

    Saved agents hold keys that only our validators know, such as `discriminator`.
    """
    if isinstance(schema, list):
        return [_allowing_extra_keys(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        k: _allowing_extra_keys(v)
        for k, v in schema.items()
        if (k, v) != ("additionalProperties", False)
    }
