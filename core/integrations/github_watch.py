"""Polling the conversations' open pull requests, and handing on each piece of news once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from core.config.services import GitHubConfig
from core.errors import as_refusal
from core.integrations.github import FailedCheck, GitHub, PullRequest, Remark, github_for
from core.integrations.github_api import GitHubError, GitHubUnavailable
from core.store import Db, Signal, Store

log = logging.getLogger(__name__)
T = TypeVar("T")
_WATCHED = Signal[None]("pull request watched")
_SKIP = "skip what is there"
"""In place of the key of a piece of news."""


@dataclass(frozen=True)
class Watched:
    id: int
    conversation_id: str
    repo: str
    number: int
    url: str
    state: str


@dataclass
class News:
    pull: PullRequest | None = None
    remarks: list[Remark] = field(default_factory=list)
    checks: list[FailedCheck] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def watch_pull_request(db: Db, conversation_id: str, repo: str, number: int, url: str) -> None:
    db.change(
        "INSERT INTO pull_requests (conversation_id, repo, number, url) VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET state = 'open'",
        conversation_id,
        repo,
        number,
        url,
    )
    db.signal(_WATCHED, None)


def skip_news_so_far(db: Db) -> None:
    """Take the comments and checks that the next look finds as told already."""
    sql = "INSERT OR IGNORE INTO pull_request_news SELECT id, ? FROM pull_requests"
    db.change(f"{sql} WHERE state = 'open'", _SKIP)


def pull_request_of(db: Db, conversation_id: str) -> Watched | None:
    """The open one, else the latest."""
    row = db.one(
        "SELECT * FROM pull_requests WHERE conversation_id = ?"
        " ORDER BY state = 'open' DESC, id DESC LIMIT 1",
        conversation_id,
    )
    return Watched(**row) if row else None


async def watch(
    store: Store, config: GitHubConfig, report: Callable[[Db, Watched, News], None]
) -> None:
    """Poll the pull requests for ever. `report` runs in the transaction that marks news as told."""
    added = asyncio.Event()
    store.listen(_WATCHED, lambda _: added.set())
    while True:
        added.clear()
        rows = await store.run(Db.all, "SELECT * FROM pull_requests WHERE state = 'open'")
        for watched in (Watched(**row) for row in rows):
            try:
                news = await fetch_news(github_for(config), watched)
                await store.run(record_news, watched, news, report)
            except GitHubUnavailable as error:
                log.warning("Could not look at %s: %s", watched.url, error.reason)
            except Exception as error:
                log.warning("Could not report on %s: %s", watched.url, as_refusal(error))
        await (asyncio.sleep(config.poll_seconds) if rows else added.wait())


async def fetch_news(github: GitHub, watched: Watched) -> News:
    """A token that may not read the checks, say, still brings the comments and the merge."""
    news, repo = News(), watched.repo

    async def read(what: str, fetching: Awaitable[T]) -> T | None:
        try:
            return await fetching
        except GitHubUnavailable:
            raise
        except GitHubError as error:
            news.problems.append(f"The {what} of #{watched.number} cannot be read. {error}")
            return None

    pull = news.pull = await read("state", github.fetch_pull_request(repo, watched.number))
    if pull and pull.state == "open":
        news.remarks = await read("comments", github.fetch_remarks(repo, pull.number)) or []
        news.checks += await read("checks", github.fetch_failed_runs(repo, pull.commit)) or []
        news.checks += await read("statuses", github.fetch_failed_statuses(repo, pull.commit)) or []
    return news


def record_news(
    db: Db, watched: Watched, news: News, report: Callable[[Db, Watched, News], None]
) -> None:
    if not db.value("SELECT 1 FROM pull_requests WHERE id = ? AND state = 'open'", watched.id):
        return

    def is_new(key: str) -> bool:
        return bool(
            db.change("INSERT OR IGNORE INTO pull_request_news VALUES (?, ?)", watched.id, key)
        )

    if (pull := news.pull) and pull.state != "open":
        db.update("pull_requests", watched.id, state=pull.state)
    remarks = [remark for remark in news.remarks if is_new(remark.key)]
    checks = [check for check in news.checks if is_new(check.key)]
    sql = "DELETE FROM pull_request_news WHERE pull_request_id = ? AND key = ?"
    if pull and db.change(sql, watched.id, _SKIP):
        remarks, checks = [], []
    report(db, watched, News(pull, remarks, checks, list(filter(is_new, news.problems))))
