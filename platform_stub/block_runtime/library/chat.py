"""One call to any OpenAI-compatible chat endpoint, with its tokens priced."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from block_runtime.block import Schema, SchemaField
from block_runtime.calls.credentials import Credentials
from block_runtime.errors import BlockError, ProviderError, UsageError
from block_runtime.money import ZERO, Estimate, dollars
from block_runtime.provider import Call, Provider, Reply

if TYPE_CHECKING:
    from block_runtime.engine.context import Context

DEFAULT_MODEL = "gpt-5.4-mini"
CEILINGS = {"OPENAI_INPUT_PRICE": "10", "OPENAI_OUTPUT_PRICE": "50"}
"""Dollars for a million tokens, until the user sets their model's prices."""
Messages = Sequence[Mapping[str, Any]]

# OpenAI's newer models refuse `max_tokens`, and many other servers ignore its successor.
_OPENAI_MODEL = re.compile(r"(ft:)?(gpt-(?!oss)|chatgpt|o\d)")
_FRAMING_TOKENS = 100


class _OpenAI(Provider):
    def error_code(self, reply: Reply) -> str:
        if reply.status == 429 and _field(reply.data, "error", "code") == "insufficient_quota":
            return "out_of_credit"
        return super().error_code(reply)

    def retry_after(self, reply: Reply) -> float | None:
        asked = reply.headers.get("retry-after-ms", "")
        return int(asked) / 1000 if asked.isdecimal() else super().retry_after(reply)


OPENAI = _OpenAI("openai", "OpenAI", "https://api.openai.com/v1")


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
class _Prices:
    read: Decimal
    written: Decimal

    @classmethod
    def of(cls, setting: Callable[[str], str | None]) -> _Prices:
        prices = []
        for variable, ceiling in CEILINGS.items():
            if (price := dollars(chosen := setting(variable) or ceiling)) is None:
                raise UsageError(f"{variable} is '{chosen}'. Give dollars a million tokens: 0.25.")
            prices.append(price / 1_000_000)
        return cls(*prices)

    def most(self, size: int, max_tokens: int) -> Decimal:
        """A token is at least one of the prompt's `size` bytes."""
        return (size + _FRAMING_TOKENS) * self.read + max_tokens * self.written

    def cost(self, data: Any) -> Decimal | None:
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


def size_of(*parts: Any) -> int:
    """How many bytes these take as JSON."""
    return len(json.dumps(parts, ensure_ascii=False).encode(errors="replace"))


def chat_estimate(options: ChatOptions, size: int | None) -> Estimate:
    """The most that one call costs. `size` is its messages' bytes, or None if that is unknown."""
    prices = _Prices.of(Credentials().setting)
    usd = prices.most((size or 0) + size_of(_system(options)), options.max_tokens)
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
    limit = "max_completion_tokens" if _OPENAI_MODEL.match(model) else "max_tokens"
    chosen = {"temperature": options.temperature, "response_format": response_format}
    body: dict[str, Any] = {"model": model, "messages": [*_system(options), *messages]}
    body |= {name: value for name, value in chosen.items() if value is not None}
    prices = _Prices.of(ctx.setting)
    if not all(map(ctx.setting, CEILINGS)):
        ctx.notice(
            "price_ceiling",
            f"Tokens are counted at ${prices.read * 10**6:.2f} a million read and "
            f"${prices.written * 10**6:.2f} a million written, which is more than most models "
            f"cost. Set {' and '.join(CEILINGS)} to your model's prices.",
        )

    def usable(data: Any) -> bool:
        try:
            return accept(_text(data, options.max_tokens))
        except BlockError:
            return False

    async def ask(limit: str) -> str:
        call = Call(
            provider,
            "/chat/completions",
            {**body, limit: options.max_tokens},
            price=prices.most(size_of(body["messages"], response_format or ""), options.max_tokens),
            cost=prices.cost,
            cost_is_estimate=True,
            usable=usable,
            timeout=120 + options.max_tokens / 20,
        )
        return _text((await ctx.call(call)).data, options.max_tokens)

    try:
        return await ask(limit)
    except ProviderError as error:  # a deployment can hide an OpenAI model under any name
        if (limit, error.status) == ("max_tokens", 400) and "max_completion_" in error.message:
            return await ask("max_completion_tokens")
        raise


def _system(options: ChatOptions) -> Messages:
    return [{"role": "system", "content": options.system}] if options.system else []


def _text(data: Any, max_tokens: int) -> str:
    choices = _field(data, "choices")
    if not (isinstance(choices, list) and choices):
        said = _field(data, "error", "message") or "it holds no choices. Check OPENAI_BASE_URL"
        raise BlockError(f"The model's reply is of no use: {str(said)[:500]}.", "bad_reply")
    finish, content = _field(choices[0], "finish_reason"), _field(choices[0], "message", "content")
    if finish == "length":
        message = f"The model's reply was cut off at {max_tokens} tokens. Raise max_tokens."
        raise BlockError(message, "reply_cut_off")
    if (refusal := _field(choices[0], "message", "refusal")) or finish == "content_filter":
        raise BlockError(
            f"The model refused: {refusal or 'a content filter stopped it.'}", "refused"
        )
    if isinstance(content, list):
        content = "".join(str(_field(part, "text") or "") for part in content)
    if finish == "error" or not (isinstance(content, str) and content.strip()):
        raise BlockError("The model failed or gave no text. Try again.", "bad_reply")
    return content


def _field(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
