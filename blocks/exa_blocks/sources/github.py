"""An issue or pull request, through GitHub's REST API."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

from block_runtime import Call, Context, Provider, Reply
from block_runtime.plugin import ProviderError
from exa_blocks.sources.model import objects_in, value_at
from exa_blocks.sources.tasks import run_all
from exa_blocks.sources.threads import (
    Comment,
    GitHubLocation,
    Reference,
    Thread,
    TimelineEvent,
    distinct_refs,
    refs_in,
)

PAGE_SIZE = 100
MAX_PAGES = 100
Json = dict[str, Any]


class _GitHubProvider(Provider):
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
        return 60 if "rate limit" in str(value_at(reply.data, "message")).lower() else None


GITHUB = _GitHubProvider("github", "GitHub", "https://api.github.com", needs_key=False)


async def read_issue(
    location: GitHubLocation, ctx: Context, max_comments: int | None = None
) -> Thread:
    """The whole thread. The issue comes first, as only it tells whether there are reviews."""
    path = f"/repos/{location.repo}/issues/{location.number}"
    call = Call(GITHUB, path, method="GET", expect=lambda data: isinstance(data["title"], str))
    issue = (await ctx.call(call)).data
    comment_paths = [f"{path}/comments"]
    if "pull_request" in issue:
        pull = f"/repos/{location.repo}/pulls/{location.number}"
        comment_paths += [f"{pull}/reviews", f"{pull}/comments"]
    readers = [partial(_read_list, f"{path}/timeline", ctx)]
    readers += [partial(_read_list, each, ctx, max_comments) for each in comment_paths]
    events, *comment_lists = await run_all(readers)
    # A review that is still pending has no date, and only its author may see it.
    comments = [comment for comment in map(_comment, chain(*comment_lists)) if comment.date]
    comments.sort(key=lambda comment: comment.date)
    if max_comments is not None and max(len(comments), issue.get("comments") or 0) > max_comments:
        ctx.notice("truncated", f"Only the first {max_comments} comments of a thread were read.")
        comments = comments[:max_comments]
    return _thread(location, issue, comments, events)


def _thread(
    location: GitHubLocation, issue: Json, comments: list[Comment], events: list[Json]
) -> Thread:
    url = str(
        issue.get("html_url") or f"https://github.com/{location.repo}/issues/{location.number}"
    )
    body = str(issue.get("body") or "")
    merged = value_at(issue, "pull_request", "merged_at") or any(
        event.get("event") == "merged" for event in events
    )
    return Thread(
        url=url,
        type="github_pr" if "pull_request" in issue else "github_issue",
        title=issue["title"],
        body=body,
        state="merged" if merged else issue.get("state"),
        labels=[str(value_at(label, "name") or label) for label in issue.get("labels") or []],
        comments=comments,
        timeline=[_event(e) for e in events if e.get("event") not in ("commented", "reviewed")],
        refs=_thread_refs(url, body, comments, events),
        metadata={
            "author": _login(issue),
            "created": issue.get("created_at"),
            "updated": issue.get("updated_at"),
            "state_reason": issue.get("state_reason"),
            "comment_count": issue.get("comments"),
            "reactions": _reactions(issue),
        },
    )


def _thread_refs(
    url: str, body: str, comments: list[Comment], events: list[Json]
) -> list[Reference]:
    repo = "/".join(url.split("/")[3:5])  # from the reply's URL, as an issue may have moved
    refs = list(refs_in(body, repo))
    for comment in comments:
        refs += refs_in(comment.body, repo)
    for event in events:
        refs += _event_refs(event, repo)
    return distinct_refs(refs, own_url=url)


async def _read_list(path: str, ctx: Context, enough: int | None = None) -> list[Json]:
    """The entries of a paged list, until there are `enough`.

    Pages are asked for by number and not by the URL in `Link`, so the token stays with its host.
    """
    items: list[Json] = []
    for page in range(1, MAX_PAGES + 1):
        params = {"per_page": PAGE_SIZE, "page": page}
        reply = await ctx.call(Call(GITHUB, path, method="GET", params=params, expect=_is_list))
        items += objects_in(reply.data)
        has_more = 'rel="next"' in reply.headers.get("link", "")
        if not has_more or (enough is not None and len(items) >= enough):
            return items
    ctx.notice("truncated", f"Only the first {len(items):,} entries of {path} were read.")
    return items


def _is_list(data: Any) -> bool:
    return isinstance(data, list)


def _comment(item: Json) -> Comment:
    body = str(item.get("body") or "")
    if "state" in item:
        body = f"[Review: {item['state']}] {body}".strip()
    elif "path" in item:
        line = f":{item['line']}" if item.get("line") else ""
        body = f"[On {item['path']}{line}] {body}"
    date = item.get("submitted_at") or item.get("created_at") or ""
    return Comment(author=_login(item), date=date, body=body, reactions=_reactions(item))


def _event(item: Json) -> TimelineEvent:
    details = (
        value_at(item, "source", "issue", "html_url"),
        value_at(item, "label", "name"),
        value_at(item, "rename", "to"),
        value_at(item, "assignee", "login"),
        value_at(item, "milestone", "title"),
        str(item.get("message") or "").partition("\n")[0],
        item.get("commit_id"),
        item.get("state_reason"),
    )
    return TimelineEvent(
        event=str(item.get("event") or ""),
        actor=value_at(item, "author", "name") or _login(item),
        date=item.get("created_at") or value_at(item, "author", "date") or "",
        detail=str(next(filter(None, details), "")),
    )


def _event_refs(item: Json, repo: str) -> Iterator[Reference]:
    if url := value_at(item, "source", "issue", "html_url"):
        source = item["source"]["issue"]
        yield Reference(
            type="cross_ref_pr" if source.get("pull_request") else "cross_ref_issue",
            url=url,
            context=source.get("title") or "",
        )
    if sha := item.get("commit_id") or item.get("sha"):
        # A commit that refers to an issue may be in another repository.
        commit_repo = str(item.get("commit_url")).partition("/repos/")[2].partition("/commits/")[0]
        context = str(item.get("message") or item.get("event")).partition("\n")[0]
        url = f"https://github.com/{commit_repo or repo}/commit/{sha}"
        yield Reference(type="commit", url=url, context=context)


def _login(item: Json) -> str:
    """GitHub shows a deleted account as `ghost`."""
    return str(value_at(item, "user", "login") or value_at(item, "actor", "login") or "ghost")


def _reactions(item: Json) -> dict[str, int]:
    counts = (item.get("reactions") or {}).items()
    return {name: n for name, n in counts if name != "total_count" and n and isinstance(n, int)}
