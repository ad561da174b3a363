"""Draws how many times faster we are than each peer, with a tick at the goal."""

from collections.abc import Sequence
from html import escape

from benchmarks.measure import Row

LEFT, SPAN, LINE = 430, 320, 24


def chart(rows: Sequence[Row]) -> str:
    rows = [row for row in rows if not row.is_limit]
    scale = SPAN / max(max(row.ratio, row.goal) for row in rows)
    height, width = LINE * len(rows) + 56, LEFT + SPAN + 60
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12" fill="#1f2430">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        f'<text x="{LEFT}" y="24" font-weight="bold">Times as good as the peer (tick: goal)</text>',
    ]
    for number, row in enumerate(rows):
        top, end = 40 + LINE * number, LEFT + max(row.ratio, row.goal) * scale
        label = escape(f"{row.work} · {row.peer}")
        colour = "#4263eb" if row.ratio >= row.goal else "#e8590c"
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 13}" text-anchor="end">{label}</text>',
            f'<rect x="{LEFT}" y="{top + 2}" width="{row.ratio * scale:.0f}" height="14" '
            f'fill="{colour}"/>',
            f'<text x="{end + 6:.0f}" y="{top + 13}">{row.ratio:.1f}×</text>',
        ]
        if row.goal:
            parts.append(
                f'<rect x="{LEFT + row.goal * scale:.0f}" y="{top}" width="2" height="18"/>'
            )
    return "\n".join([*parts, "</svg>\n"])
