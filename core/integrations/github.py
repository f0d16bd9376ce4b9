"""Issues, pull requests, their comments and their checks. A repository is `owner/name`."""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal
from urllib.parse import quote

from core.config.services import GitHubConfig
from core.integrations.github_api import Api, GitHubError, GitHubForbidden

_FAILED = ("failure", "timed_out", "action_required", "startup_failure", "error")
_LOG_BYTES = 400_000
_LOG_CHARS = 20_000
_LOG_NOISE = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;]*m|\r", re.M)


@dataclass(frozen=True)
class Remark:
    """A comment on an issue or a pull request, a review, or a comment on a line."""

    key: str
    author: str
    body: str
    url: str
    where: str = ""
    """`path:line`, for a comment on code."""
    hunk: str = ""
    verdict: str = ""
    """A review's state, such as `changes_requested`."""


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    author: str
    state: str
    url: str
    comments: tuple[Remark, ...] = ()


@dataclass(frozen=True)
class PullRequest:
    repo: str
    number: int
    title: str
    body: str
    url: str
    state: Literal["open", "closed", "merged"]
    branch: str
    commit: str
    head_repo: str | None
    """Where `branch` is: not `repo` for a fork, and None once the fork is deleted."""
    base: str


@dataclass(frozen=True)
class FailedCheck:
    key: str
    name: str
    summary: str
    url: str
    job: int | None = None
    """For GitHub Actions, whose log can be read."""


class GitHub:
    """Every method raises `GitHubError`, a `Refusal` that says what to do."""

    def __init__(self, config: GitHubConfig) -> None:
        self._api = Api(config)
        self._without_checks: set[str] = set()

    async def fetch_issue(self, repo: str, number: int) -> Issue:
        """An issue or a pull request, with its comments."""
        issue = await self._api.get(f"{_path(repo)}/issues/{number}", _issue)
        return replace(issue, comments=tuple(await self._fetch_comments(repo, number)))

    async def fetch_pull_request(self, repo: str, number: int) -> PullRequest:
        return await self._api.get(f"{_path(repo)}/pulls/{number}", _pull_request)

    async def find_pull_request(self, repo: str, branch: str) -> PullRequest | None:
        """The open pull request from this branch of the repository, not of a fork."""
        head = f"{repo.partition('/')[0]}:{branch}"
        found = await self._api.get_all(f"{_path(repo)}/pulls", _pull_requests, head=head)
        return found[0] if found else None

    async def open_pull_request(
        self, repo: str, branch: str, base: str, title: str, body: str, *, draft: bool = False
    ) -> tuple[PullRequest, bool]:
        """The pull request, and whether it is new: a branch that has an open one keeps it."""
        if existing := await self.find_pull_request(repo, branch):
            return existing, False
        asked = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        try:
            return await self._api.post(f"{_path(repo)}/pulls", asked, _pull_request), True
        except GitHubError as error:
            if "already exists" in error.reason and (
                existing := await self.find_pull_request(repo, branch)
            ):
                return existing, False
            raise

    async def fetch_remarks(self, repo: str, number: int) -> list[Remark]:
        pull = f"{_path(repo)}/pulls/{number}"
        reviews = await self._api.get_all(f"{pull}/reviews", _reviews)
        on_lines = await self._api.get_all(f"{pull}/comments", _line_comments)
        # A reply to a line comment also makes a review, with nothing in it.
        said = [r for r in reviews if r.verdict != "pending" and (r.body or r.verdict)]
        return [*said, *on_lines, *await self._fetch_comments(repo, number)]

    async def fetch_failed_runs(self, repo: str, commit: str) -> list[FailedCheck]:
        """A fine-grained token cannot be given the Checks permission, but can read Actions' jobs.

        https://github.com/orgs/community/discussions/179545
        """
        if repo not in self._without_checks:
            try:
                found = await self._api.get_all(f"{_path(repo)}/commits/{commit}/check-runs", _runs)
                return [check for check in found if check]
            except GitHubForbidden:
                self._without_checks.add(repo)
        runs, jobs = f"{_path(repo)}/actions/runs", list[FailedCheck | None]()
        for run_id, has_failed in await self._api.get_all(runs, _workflow_runs, head_sha=commit):
            jobs += await self._api.get_all(f"{runs}/{run_id}/jobs", _jobs) if has_failed else ()
        return [job for job in jobs if job]

    async def fetch_failed_statuses(self, repo: str, commit: str) -> list[FailedCheck]:
        """Services that are not GitHub Apps report a status in place of a check run."""
        found = await self._api.get_all(f"{_path(repo)}/commits/{commit}/status", _statuses)
        return [check for check in found if check]

    async def fetch_log(self, repo: str, job: int) -> str:
        """What led up to the job's last error. The lines after that are its clean-up."""
        raw = await self._api.get_tail(f"{_path(repo)}/actions/jobs/{job}/logs", _LOG_BYTES)
        before, error, after = _LOG_NOISE.sub("", raw).rpartition("##[error]")
        return (before + error + (after.partition("\n")[0] if error else after))[-_LOG_CHARS:]

    async def _fetch_comments(self, repo: str, number: int) -> list[Remark]:
        return await self._api.get_all(f"{_path(repo)}/issues/{number}/comments", _comments)


@cache
def github_for(config: GitHubConfig) -> GitHub:
    """The daemon's one client, which remembers replies and rate limits."""
    return GitHub(config)


def _path(repo: str) -> str:
    if not re.fullmatch(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", repo):
        raise GitHubError(f"`{repo}` is not a repository's name.", fix="It reads `owner/name`.")
    return f"/repos/{quote(repo)}"


def _author(item: Any) -> str:
    return str(item["user"]["login"]) if item["user"] else "ghost"


def _text(item: Any) -> str:
    return str(item.get("body") or "").replace("\r\n", "\n").strip()


def _remark(kind: str, item: Any, **more: str) -> Remark:
    return Remark(f"{kind}:{item['id']}", _author(item), _text(item), item["html_url"], **more)


def _issue(item: Any) -> Issue:
    return Issue(
        item["number"], item["title"], _text(item), _author(item), item["state"], item["html_url"]
    )


def _pull_request(item: Any) -> PullRequest:
    head, base = item["head"], item["base"]
    return PullRequest(
        repo=base["repo"]["full_name"],
        number=item["number"],
        title=item["title"],
        body=_text(item),
        url=item["html_url"],
        state="merged" if item["merged_at"] else item["state"],
        branch=head["ref"],
        commit=head["sha"],
        head_repo=head["repo"] and head["repo"]["full_name"],
        base=base["ref"],
    )


def _pull_requests(items: Any) -> list[PullRequest]:
    return [_pull_request(item) for item in items]


def _comments(items: Any) -> list[Remark]:
    return [_remark("comment", item) for item in items]


def _reviews(items: Any) -> list[Remark]:
    return [
        _remark("review", item, verdict=item["state"].lower().replace("commented", ""))
        for item in items
    ]


def _line_comments(items: Any) -> list[Remark]:
    def where(item: Any) -> str:
        line = item.get("line") or item.get("original_line")
        on_line = line and item.get("subject_type") != "file"
        return f"{item['path']}:{line}" if on_line else str(item["path"])

    return [_remark("line", item, where=where(item), hunk=item["diff_hunk"]) for item in items]


def _runs(page: Any) -> list[FailedCheck | None]:
    def failed(run: Any) -> FailedCheck:
        said = (run["output"].get(part) for part in ("title", "summary", "text"))
        is_job = (run["app"] or {}).get("slug") == "github-actions"
        return FailedCheck(
            f"run:{run['id']}",
            run["name"],
            "\n".join(filter(None, said))[:_LOG_CHARS] or run["conclusion"].replace("_", " "),
            run["html_url"] or "",
            run["id"] if is_job else None,
        )

    return [failed(run) if run["conclusion"] in _FAILED else None for run in page["check_runs"]]


def _workflow_runs(page: Any) -> list[tuple[int, bool]]:
    return [(run["id"], run["conclusion"] in _FAILED) for run in page["workflow_runs"]]


def _jobs(page: Any) -> list[FailedCheck | None]:
    def failed(job: Any) -> FailedCheck:
        said = job["conclusion"].replace("_", " ")
        return FailedCheck(f"run:{job['id']}", job["name"], said, job["html_url"] or "", job["id"])

    return [failed(job) if job["conclusion"] in _FAILED else None for job in page["jobs"]]


def _statuses(page: Any) -> list[FailedCheck | None]:
    def failed(status: Any) -> FailedCheck:
        said = status["description"] or status["state"]
        url = status["target_url"] or ""
        return FailedCheck(f"status:{status['id']}", status["context"], said, url)

    return [failed(each) if each["state"] in _FAILED else None for each in page["statuses"]]
