"""Finds signal words in a question, in English and Chinese."""

import re
from functools import lru_cache

NEWS_SIGNALS = (
    "(?<!hacker )(?<!fake )news|this week|announcements?|headlines|新闻|本周|这周|资讯|快讯"
)
STATUS_SIGNALS = (
    "latest|newest|what(?:['’]?s| is) new|current (?:state|status|version)|status of|roadmap"
    "|recent (?:progress|developments|changes)|最新|进展|现状|近况"
)
_RELATIVE_TIMES = (
    "now|today|yesterday|current(?:ly)?|recent(?:ly)?|(?:this|last|next) (?:week|month|year)"
    "|现在|当前|目前|今天|今日|昨天|最近|近期|本月|今年"
)


def is_time_sensitive(question: str) -> bool:
    """Whether the answer depends on the day on which the question is asked."""
    patterns = (_RELATIVE_TIMES, NEWS_SIGNALS, STATUS_SIGNALS)
    return any(mentions(pattern, question) for pattern in patterns)


def mentions(pattern: str, text: str) -> bool:
    """Whether the pattern occurs in the text as whole words, in any case."""
    return bool(whole_words(pattern).search(" ".join(text.split())))


@lru_cache(maxsize=64)
def whole_words(pattern: str) -> re.Pattern[str]:
    """The pattern, made to match only where it splits no English word.

    Chinese has no spaces, so there it matches anywhere.
    """
    edge = r"(?:(?<!\w)|(?!\w))"
    return re.compile(f"{edge}(?:{pattern}){edge}", re.IGNORECASE | re.ASCII)
