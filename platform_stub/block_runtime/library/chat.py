"""One call to any OpenAI-compatible chat endpoint, with its tokens priced."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from block_runtime.block import Schema, SchemaField
from block_runtime.credentials import Credentials
from block_runtime.errors import BlockError, ProviderError, UsageError
from block_runtime.money import ZERO, Estimate, dollars
from block_runtime.provider import Call, Provider, Reply

if TYPE_CHECKING:
    from block_runtime.context import Context

DEFAULT_MODEL = "gpt-5.4-mini"
DEFAULT_PRICES = {"OPENAI_INPUT_PRICE": "10", "OPENAI_OUTPUT_PRICE": "50"}
"""Dollars for a million tokens, above what most models cost, until the user sets their own."""
Messages = Sequence[Mapping[str, Any]]

# OpenAI's newer models refuse `max_tokens`, and many other servers ignore its successor.
_OPENAI_MODEL = re.compile(r"(ft:)?(gpt-(?!oss)|chatgpt|o\d)")
_FRAMING_TOKENS = 100


class _OpenAIProvider(Provider):
    def error_code(self, reply: Reply) -> str:
        if reply.status == 429 and _field(reply.data, "error", "code") == "insufficient_quota":
            return "out_of_credit"
        return super().error_code(reply)

    def retry_after(self, reply: Reply) -> float | None:
        asked = reply.headers.get("retry-after-ms", "")
        return int(asked) / 1000 if asked.isdecimal() else super().retry_after(reply)


OPENAI = _OpenAIProvider("openai", "OpenAI", "https://api.openai.com/v1")


class ChatOptions(Schema):
    system: str = SchemaField("", description="Standing instructions.", advanced=True)
    model: str | None = SchemaField(
        None, description=f"The model. By default OPENAI_MODEL, else {DEFAULT_MODEL}."
    )
    max_tokens: int = SchemaField(
        2048, ge=1, description="The most tokens of a reply, reasoning included.", advanced=True
    )
    temperature: float | None = SchemaField(
        None, ge=0, le=2, description="Randomness. Some models refuse it.", advanced=True
    )


@dataclass(frozen=True)
class _TokenPrices:
    """Dollars for one token."""

    read: Decimal
    written: Decimal

    @classmethod
    def from_settings(cls, setting: Callable[[str], str | None]) -> _TokenPrices:
        prices = []
        for variable, default in DEFAULT_PRICES.items():
            if (price := dollars(chosen := setting(variable) or default)) is None:
                raise UsageError(f"{variable} is '{chosen}'. Give dollars a million tokens: 0.25.")
            prices.append(price / 1_000_000)
        return cls(*prices)

    def highest_cost(self, size: int, max_tokens: int) -> Decimal:
        """The most that a call can cost. A prompt of `size` bytes has at most as many tokens."""
        return (size + _FRAMING_TOKENS) * self.read + max_tokens * self.written

    def cost(self, data: Any) -> Decimal | None:
        """What a reply cost, as reported or by its tokens. None if it omits both."""
        # OpenRouter reports a cost. With a model maker's own key, that is just its fee.
        parts = [dollars(_field(data, "usage", "cost"))]
        if _field(data, "usage", "is_byok"):
            parts.append(dollars(_field(data, "usage", "cost_details", "upstream_inference_cost")))
        if None not in parts:
            return sum(filter(None, parts), ZERO)
        read, written, total = (
            dollars(_field(data, "usage", f"{kind}_tokens"))
            for kind in ("prompt", "completion", "total")
        )
        if not read or written is None:
            return None
        # Some servers count reasoning in the total alone.
        return read * self.read + max(written, (total or read) - read) * self.written


def json_size(*parts: Any) -> int:
    """How many bytes these take as JSON."""
    return len(json.dumps(parts, ensure_ascii=False).encode(errors="replace"))


def chat_estimate(options: ChatOptions, size: int | None) -> Estimate:
    """The most that one call costs. `size` is its messages' bytes, or None if that is unknown."""
    prices = _TokenPrices.from_settings(Credentials().setting)
    usd = prices.highest_cost(
        (size or 0) + json_size(_system_messages(options)), options.max_tokens
    )
    note = "" if size is not None else "The prompt's own tokens are known only in the run."
    return Estimate(calls=1, usd=usd, bounded=size is not None, note=note)


async def chat(
    ctx: Context,
    messages: Messages,
    options: ChatOptions,
    *,
    provider: Provider = OPENAI,
    response_format: Mapping[str, Any] | None = None,
    accept: Callable[[str], bool] = bool,
) -> str:
    """The model's whole reply. One that is cut off, refused or empty is an error.

    A reply that `accept` turns down is still returned, but is never served from a cache.
    """
    model = options.model or ctx.setting("OPENAI_MODEL") or DEFAULT_MODEL
    limit_field = "max_completion_tokens" if _OPENAI_MODEL.match(model) else "max_tokens"
    chosen = {"temperature": options.temperature, "response_format": response_format}
    body: dict[str, Any] = {"model": model, "messages": [*_system_messages(options), *messages]}
    body |= {name: value for name, value in chosen.items() if value is not None}
    prices = _TokenPrices.from_settings(ctx.setting)
    if not all(map(ctx.setting, DEFAULT_PRICES)):
        ctx.notice(
            "price_ceiling",
            f"Tokens are counted at ${prices.read * 10**6:.2f} a million read and "
            f"${prices.written * 10**6:.2f} a million written, which is more than most models "
            f"cost. Set {' and '.join(DEFAULT_PRICES)} to your model's prices.",
        )

    def usable(data: Any) -> bool:
        try:
            return accept(_reply_text(data, options.max_tokens))
        except BlockError:
            return False

    async def ask(limit_field: str) -> str:
        call = Call(
            provider,
            "/chat/completions",
            {**body, limit_field: options.max_tokens},
            price=prices.highest_cost(
                json_size(body["messages"], response_format or ""), options.max_tokens
            ),
            cost=prices.cost,
            cost_is_estimate=True,
            expect=_is_completion,
            usable=usable,
            timeout=120 + options.max_tokens / 20,
        )
        return _reply_text((await ctx.call(call)).data, options.max_tokens)

    try:
        return await ask(limit_field)
    except ProviderError as error:  # a deployment can hide an OpenAI model under any name
        if (limit_field, error.status) == (
            "max_tokens",
            400,
        ) and "max_completion_" in error.message:
            return await ask("max_completion_tokens")
        raise


def _system_messages(options: ChatOptions) -> Messages:
    return [{"role": "system", "content": options.system}] if options.system else []


def _is_completion(data: Any) -> bool:
    """Whether a model answered. Some servers report a failure under a 200, even within a choice."""
    choice = data["choices"][0]
    finish = choice.get("finish_reason")
    if finish == "error" or choice.get("error"):
        return False
    return isinstance(choice.get("message"), dict) or finish in ("length", "content_filter")


def _reply_text(data: Any, max_tokens: int) -> str:
    choice = data["choices"][0]
    finish, content = choice.get("finish_reason"), _field(choice, "message", "content")
    if finish == "length":
        message = f"The model's reply was cut off at {max_tokens} tokens. Raise max_tokens."
        raise BlockError(message, "reply_cut_off")
    if (refusal := _field(choice, "message", "refusal")) or finish == "content_filter":
        raise BlockError(
            f"The model refused: {refusal or 'a content filter stopped it.'}", "refused"
        )
    if isinstance(content, list):
        content = "".join(str(_field(part, "text") or "") for part in content)
    if not (isinstance(content, str) and content.strip()):
        raise BlockError("The model gave no text. Try again.", "bad_reply")
    return content


def _field(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
