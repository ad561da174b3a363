"""What a run has learned of endpoints that charge above their list price."""

from decimal import ROUND_CEILING, Decimal

from block_runtime.provider import Call

_PRECISION = Decimal("0.000001")


class Markups(dict[str, Decimal]):
    """By endpoint, the most that a reply has cost as a multiple of its call's price."""

    def price_of(self, call: Call) -> Decimal:
        """The most that a call can cost, as far as the run knows."""
        if self and (markup := self.get(endpoint_of(call))):
            return call.price * markup
        return call.price

    def learn(self, call: Call, usd: Decimal) -> Decimal | None:
        """Gives the endpoint's new markup, if a reply that cost `usd` has raised it."""
        if not call.price or usd <= self.price_of(call):
            return None
        markup = self[endpoint_of(call)] = (usd / call.price).quantize(_PRECISION, ROUND_CEILING)
        return markup


def endpoint_of(call: Call) -> str:
    return f"{call.provider.name} {call.endpoint or ('' if call.whole_url else call.path)}"
