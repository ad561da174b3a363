"""An issue or pull request, through GitHub's REST API."""

import time
from collections.abc import Iterator
from itertools import chain
from typing import Any

from block_runtime import Call, Context, Provider, Reply
from block_runtime.plugin import ProviderError
from exa_blocks.sources.model import field, objects
from exa_blocks.sources.tasks import together
from exa_blocks.sources.threads import Comment, Event, Place, Ref, Thread, distinct, refs_in

PAGE_SIZE = 100
MOST_PAGES = 100
Json = dict[str, Any]


class _GitHub(Provider):
    @property
    def key_variable(self) -> str:
        return "GITHUB_TOKEN"

    def headers(self, key: str | None) -> dict[str, str]:
        return super().headers(key) | {
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": "exa-blocks",
        }

    def refusal(self, reply: Reply) -> ProviderError:
        error = super().refusal(reply)
        if error.code == "rate_limited":
            message = "GitHub's rate limit is used up. Try later, or raise it with GITHUB_TOKEN."
        elif error.code == "not_found":
            message = "GitHub has no such thread. For a private repository, set GITHUB_TOKEN."
        else:
            return error
        return ProviderError(message, error.code, error.status, error.retry_after)

    def error_code(self, reply: Reply) -> str:
        limited = reply.status == 403 and self.retry_after(reply) is not None
        return "rate_limited" if limited else super().error_code(reply)

    def retry_after(self, reply: Reply) -> float | None:
        if (asked := super().retry_after(reply)) is not None:
            return asked
        reset = reply.headers.get("x-ratelimit-reset", "")
        if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(0, int(reset) - time.time())
        return 60 if "rate limit" in str(field(reply.data, "message")).lower() else None


GITHUB = _GitHub("github", "GitHub", "https://api.github.com", needs_key=False)


async def read_issue(place: Place, ctx: Context, max_comments: int | None = None) -> Thread:
    """The whole thread. The issue comes first, as only it tells whether there are reviews."""
    path = f"/repos/{place.repo}/issues/{place.number}"
    issue = (await ctx.call(Call(GITHUB, path, method="GET"))).data
    if not field(issue, "title"):
        raise ProviderError("GitHub gave no issue. Check GITHUB_BASE_URL.", "invalid_reply")
    is_pull = "pull_request" in issue
    pull = f"/repos/{place.repo}/pulls/{place.number}"
    lists = [f"{path}/comments", *([f"{pull}/reviews", f"{pull}/comments"] if is_pull else [])]
    events, *said = await together(
        [_pages(f"{path}/timeline", ctx), *(_pages(each, ctx, max_comments) for each in lists)]
    )
    # A review that is still pending has no date, and only its author may see it.
    comments = sorted((c for c in map(_comment, chain(*said)) if c.date), key=lambda c: c.date)
    if max_comments is not None and max(len(comments), issue.get("comments") or 0) > max_comments:
        ctx.notice("truncated", f"Only the first {max_comments} comments of a thread were read.")
        comments = comments[:max_comments]

    url = str(issue.get("html_url") or f"https://github.com/{place.repo}/issues/{place.number}")
    repo = "/".join(url.split("/")[3:5])  # an issue may have moved
    body = str(issue.get("body") or "")
    mentioned = [refs_in(text, repo) for text in (body, *(comment.body for comment in comments))]
    merged = field(issue, "pull_request", "merged_at") or any(
        event.get("event") == "merged" for event in events
    )
    return Thread(
        url=url,
        type="github_pr" if is_pull else "github_issue",
        title=issue["title"],
        body=body,
        state="merged" if merged else issue.get("state"),
        labels=[str(field(label, "name") or label) for label in issue.get("labels") or []],
        comments=comments,
        timeline=[_event(e) for e in events if e.get("event") not in ("commented", "reviewed")],
        refs=distinct(chain(*mentioned, *(_event_refs(event, repo) for event in events)), but=url),
        metadata={
            "author": _login(issue),
            "created": issue.get("created_at"),
            "updated": issue.get("updated_at"),
            "state_reason": issue.get("state_reason"),
            "comment_count": issue.get("comments"),
            "reactions": _reactions(issue),
        },
    )


async def _pages(path: str, ctx: Context, enough: int | None = None) -> list[Json]:
    """Pages go by number and not by the URL in `Link`, so the token stays with its host."""
    items: list[Json] = []
    for page in range(1, MOST_PAGES + 1):
        params = {"per_page": PAGE_SIZE, "page": page}
        reply = await ctx.call(Call(GITHUB, path, method="GET", params=params))
        items += objects(reply.data)
        has_more = 'rel="next"' in reply.headers.get("link", "")
        if not has_more or (enough is not None and len(items) >= enough):
            return items
    ctx.notice("truncated", f"Only the first {len(items):,} entries of {path} were read.")
    return items


def _comment(item: Json) -> Comment:
    body = str(item.get("body") or "")
    if "state" in item:
        body = f"[Review: {item['state']}] {body}".strip()
    elif "path" in item:
        line = f":{item['line']}" if item.get("line") else ""
        body = f"[On {item['path']}{line}] {body}"
    date = item.get("submitted_at") or item.get("created_at") or ""
    return Comment(author=_login(item), date=date, body=body, reactions=_reactions(item))


def _event(item: Json) -> Event:
    details = (
        field(item, "source", "issue", "html_url"),
        field(item, "label", "name"),
        field(item, "rename", "to"),
        field(item, "assignee", "login"),
        field(item, "milestone", "title"),
        str(item.get("message") or "").partition("\n")[0],
        item.get("commit_id"),
        item.get("state_reason"),
    )
    return Event(
        event=str(item.get("event") or ""),
        actor=field(item, "author", "name") or _login(item),
        date=item.get("created_at") or field(item, "author", "date") or "",
        detail=str(next(filter(None, details), "")),
    )


def _event_refs(item: Json, repo: str) -> Iterator[Ref]:
    if url := field(item, "source", "issue", "html_url"):
        source = item["source"]["issue"]
        yield Ref(
            type="cross_ref_pr" if source.get("pull_request") else "cross_ref_issue",
            url=url,
            context=source.get("title") or "",
        )
    if sha := item.get("commit_id") or item.get("sha"):
        # A commit that refers to an issue may be in another repository.
        home = str(item.get("commit_url")).partition("/repos/")[2].partition("/commits/")[0]
        context = str(item.get("message") or item.get("event")).partition("\n")[0]
        url = f"https://github.com/{home or repo}/commit/{sha}"
        yield Ref(type="commit", url=url, context=context)


def _login(item: Json) -> str:
    """GitHub shows a deleted account as `ghost`."""
    return str(field(item, "user", "login") or field(item, "actor", "login") or "ghost")


def _reactions(item: Json) -> dict[str, int]:
    counts = (item.get("reactions") or {}).items()
    return {name: n for name, n in counts if name != "total_count" and n and isinstance(n, int)}
