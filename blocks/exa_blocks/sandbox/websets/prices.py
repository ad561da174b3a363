"""What the sandbox bills for Websets, in US dollars. It is kept apart from the blocks' prices."""

from decimal import Decimal

_CREDIT = Decimal(49) / 8000
ITEM = 10 * _CREDIT
IMPORTED_ROW = 2 * _CREDIT


def value(format: str) -> Decimal:
    """One enrichment value of one item."""
    return (5 if format in ("email", "phone") else 2) * _CREDIT
