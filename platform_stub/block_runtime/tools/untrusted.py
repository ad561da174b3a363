"""Marks text from the web as data, in a way that the text cannot close or forge."""

import re
import secrets
import unicodedata

_NAME = "EXTERNAL_UNTRUSTED_CONTENT"
_LOOK_ALIKES = str.maketrans(
    "‹«〈《⟨⟪❮❬˂ᐸ›»〉》⟩⟫❯❭˃ᐳаαсϲԁеεһηіινоοрѕтτυхχ",
    "<<<<<<<<<<>>>>>>>>>>aaccdeehniinoopsttuxx",
)
_GAP = r"[\W_]*+"
_NAME_WITH_GAPS = re.compile(_GAP.join(_NAME.lower().replace("_", "")))
_MARKER = re.compile(
    rf"(?P<open><[<\s\0/]{{0,12}}+)?(?P<end>{_GAP.join('end')}{_GAP})?"
    + _NAME_WITH_GAPS.pattern
    + r"(?:[^<>\n]{0,80}+>[>\0]*+)?"
)
_TEMPLATE_TOKEN = re.compile(
    r"<\|[^<>|\s]{1,60}+\|>|\[/?inst\]|<</?sys>>|</?s>|<(?:start|end)_of_turn>"
)


class _PlainCharacters(dict[int, str]):
    """A table for `str.translate`, from each character to the plain one that it looks like.

    An invisible one becomes NUL, so that a position means the same in both texts.
    """

    def __missing__(self, code: int) -> str:
        first = unicodedata.normalize("NFKD", chr(code))[0].lower()[0]
        hidden = unicodedata.category(first) in ("Cf", "Mn") or first in "\u115f\u1160"
        self[code] = "\0" if hidden else first.translate(_LOOK_ALIKES)
        return self[code]


_PLAIN = _PlainCharacters()


def defused(text: str) -> str:
    """The text without imitations of our markers, and without the tokens of chat templates."""
    plain = text.lower() if text.isascii() else text.translate(_PLAIN)
    found = [
        (*match.span(), "[[END_MARKER_SANITIZED]]" if match["end"] else "[[MARKER_SANITIZED]]")
        for match in (_MARKER.finditer(plain) if _NAME_WITH_GAPS.search(plain) else ())
        if match["open"] or "external untrusted content" not in match[0]  # else it is prose
    ]
    found += [(*m.span(), "[REMOVED_SPECIAL_TOKEN]") for m in _TEMPLATE_TOKEN.finditer(plain)]
    parts, done = [], 0
    for start, end, replacement in sorted(found):
        parts += [text[done:start], replacement]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def wrap_untrusted(text: str) -> str:
    """The text between markers with a new random id, in OpenClaw's form. Empty stays empty."""
    if not text:
        return text
    tag = f'{_NAME} id="{secrets.token_hex(8)}"'
    return f"\n<<<{tag}>>>\nSource: Web Search\n---\n{defused(text)}\n<<<END_{tag}>>>"
