"""What a page's date and host say about it, each from 0 to 1."""

from datetime import datetime

from block_runtime.plugin import site
from exa_blocks.sources.model import Freshness, Hit, read_date

_UNDATED_FRESHNESS = 0.4
_HALF_LIFE_DAYS: dict[Freshness | None, int] = {"pd": 2, "pw": 14, "pm": 90, "py": 365, None: 730}

_TIERS = {
    1.0: """
        github.com gitlab.com stackoverflow.com wikipedia.org arxiv.org python.org docs.rs
        rust-lang.org developer.mozilla.org developer.apple.com developer.android.com
        docs.aws.amazon.com learn.microsoft.com react.dev vuejs.org nodejs.org go.dev
        kotlinlang.org typescriptlang.org swift.org docs.docker.com kubernetes.io tc39.es w3.org
        ietf.org rfc-editor.org postgresql.org sqlite.org kernel.org nature.com science.org
        nih.gov who.int
    """,
    0.8: """
        news.ycombinator.com lobste.rs stackexchange.com serverfault.com superuser.com
        askubuntu.com reddit.com dev.to css-tricks.com smashingmagazine.com web.dev
        blog.cloudflare.com engineering.fb.com netflixtechblog.com aws.amazon.com cloud.google.com
        openai.com anthropic.com papers.nips.cc aclanthology.org distill.pub readthedocs.io
        lwn.net acm.org ieee.org reuters.com apnews.com bbc.com bbc.co.uk europa.eu
        edu gov ac.uk gov.uk edu.cn gov.cn edu.au gov.au ac.jp go.jp
    """,
    0.7: "github.io",
    0.6: """
        freecodecamp.org thenewstack.io juejin.cn medium.com towardsdatascience.com baeldung.com
        digitalocean.com tutorialspoint.com realpython.com hackernoon.com infoq.com techcrunch.com
        arstechnica.com theverge.com wired.com 36kr.com sspai.com segmentfault.com cnblogs.com
        zhihu.com geeksforgeeks.org
    """,
}
_AUTHORITY = {host: score for score, hosts in _TIERS.items() for host in hosts.split()}
_BY_FIRST_LABEL = {"docs": 0.9, "developer": 0.8, "blog": 0.6}
_DEFAULT_AUTHORITY = 0.4


def age_in_days(hit: Hit, now: datetime) -> int | None:
    """The page's age. None if it has no date, or one further ahead than time zones explain."""
    published = read_date(hit.published_date) if hit.published_date else None
    age = (now - published).days if published else None
    return None if age is None or age < -1 else max(0, age)


def freshness(hit: Hit, wanted: Freshness | None, now: datetime) -> float:
    age = age_in_days(hit, now)
    return _UNDATED_FRESHNESS if age is None else 1 / (1 + age / _HALF_LIFE_DAYS[wanted])


def authority(hit: Hit) -> float:
    labels = site(hit.url).split(".")
    hosts = (".".join(labels[start:]) for start in range(len(labels)))
    listed = next((_AUTHORITY[host] for host in hosts if host in _AUTHORITY), None)
    return listed or _BY_FIRST_LABEL.get(labels[0], _DEFAULT_AUTHORITY)
