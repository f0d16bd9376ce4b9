import time

import httpx
import pytest

from core.config.services import GitHubConfig
from core.integrations.github import GitHub
from core.integrations.github_api import GitHubError, GitHubUnavailable, api_url_of
from tests.support.github import REPO, FakeGitHub, comment_json, pull_json, run_json
from tests.support.repos import make_repo

API = f"https://api.example.invalid/repos/{REPO}"


@pytest.fixture
def github():
    return GitHub(GitHubConfig(token="made-up\n", api_url="https://api.example.invalid/"))


@pytest.mark.parametrize(
    ("settings", "url"),
    [
        ({}, "https://api.github.com"),
        ({"host": "git.example.invalid"}, "https://git.example.invalid/api/v3"),
        ({"host": "acme.ghe.com"}, "https://api.acme.ghe.com"),
        ({"host": "a.invalid", "api_url": "https://b.invalid/x/"}, "https://b.invalid/x"),
    ],
)
def test_where_the_token_goes(settings, url):
    assert api_url_of(GitHubConfig(**settings)) == url


async def test_pages_are_followed_and_asked_for_conditionally(tmp_path):
    async with FakeGitHub(make_repo(tmp_path / "shop")) as server:
        github, number = GitHub(GitHubConfig(**server.config)), server.add_issue("Slow", "a\r\nb")
        for count in (150, 200, 201):
            while len(server.lists.get("issues/1/comments", ())) < count:
                server.comment(number, "Me too")
            issue = await github.fetch_issue(REPO, number)
            assert (issue.title, issue.body, len(issue.comments)) == ("Slow", "a\nb", count)
        server.requests.clear()
        assert await github.fetch_issue(REPO, number) == issue
        assert [status for _, _, status in server.requests] == [304] * 4


async def test_a_link_to_another_host_is_not_followed_there(github, respx_mock):
    link = {"Link": '<https://elsewhere.invalid/repositories/1/pulls?page=2>; rel="next"'}
    respx_mock.get(f"{API}/pulls?page=2").respond(json=[pull_json(7, "a", "0")])
    respx_mock.get(f"{API}/pulls", params={"head": "acme:a"}).respond(json=[], headers=link)
    assert (await github.find_pull_request(REPO, "a")).number == 7


async def test_a_merged_pull_request_from_a_deleted_fork(github, respx_mock):
    body = pull_json(3, "fix", "abc", state="closed", merged_at="2026-01-02T03:04:05Z")
    body["head"]["repo"] = None
    route = respx_mock.get(f"{API}/pulls/3").respond(json=body)
    pull = await github.fetch_pull_request(REPO, 3)
    assert (pull.state, pull.branch, pull.base, pull.head_repo) == ("merged", "fix", "main", None)
    assert route.calls.last.request.headers["Authorization"] == "Bearer made-up"


async def test_a_pull_request_that_was_opened_meanwhile_is_found(github, respx_mock):
    lists = [httpx.Response(200, json=found) for found in ([], [pull_json(7, "a", "0")])]
    respx_mock.get(f"{API}/pulls").mock(side_effect=lists)
    errors = [{"code": "custom", "message": "A pull request already exists for acme:a."}]
    respx_mock.post(f"{API}/pulls").respond(
        422, json={"message": "Validation Failed", "errors": errors}
    )
    pull, is_new = await github.open_pull_request(REPO, "a", "main", "Title", "")
    assert (pull.number, is_new) == (7, False)


@pytest.mark.parametrize(
    ("status", "body", "headers", "words"),
    [
        (401, {"message": "Bad credentials"}, {}, "replace `github.token`"),
        (404, {"message": "Not Found"}, {}, "covers that repository"),
        (
            403,
            {"message": "Resource not accessible by personal access token"},
            {"X-Accepted-GitHub-Permissions": "pull_requests=write"},
            "needs the permission `pull_requests=write`",
        ),
        (422, {"errors": [{"field": "base", "code": "invalid"}]}, {}, "`base` is invalid"),
        (502, None, {}, "status 502"),
        (200, ["a page of something else"], {}, "check `github.api_url`"),
    ],
)
async def test_failures_name_their_fix(github, respx_mock, status, body, headers, words):
    respx_mock.get(f"{API}/pulls").respond(json=[])
    respx_mock.post(f"{API}/pulls").respond(status, json=body, headers=headers)
    with pytest.raises(GitHubError, match=words):
        await github.open_pull_request(REPO, "a", "main", "Title", "")


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1600"}, 600),
        (429, {"retry-after": "120"}, 120),
        (403, {"x-ratelimit-remaining": "4000"}, 60),
    ],
)
async def test_nothing_is_sent_during_a_rate_limit(
    github, respx_mock, monkeypatch, status, headers, seconds
):
    said = {"message": "You have exceeded a secondary rate limit."}
    replies = [
        httpx.Response(status, json=said, headers=headers),
        httpx.Response(200, json=pull_json(1, "a", "0")),
    ]
    route = respx_mock.get(f"{API}/pulls/1").mock(side_effect=replies)
    for now in (1000, 999 + seconds):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        with pytest.raises(GitHubUnavailable, match="rate limit"):
            await github.fetch_pull_request(REPO, 1)
    assert route.call_count == 1
    monkeypatch.setattr(time, "time", lambda: 1000 + seconds)
    assert (await github.fetch_pull_request(REPO, 1)).number == 1


async def test_no_token_no_network_and_no_such_name(github, respx_mock):
    with pytest.raises(GitHubError, match="no GitHub token"):
        await GitHub(GitHubConfig()).fetch_issue(REPO, 1)
    with pytest.raises(GitHubError, match="not a repository's name"):
        await github.fetch_issue("acme/..", 1)
    respx_mock.get(f"{API}/issues/1").mock(side_effect=httpx.ConnectTimeout)
    with pytest.raises(GitHubUnavailable, match="could not be reached"):
        await github.fetch_issue(REPO, 1)


async def test_remarks_leave_out_drafts_and_empty_reviews(github, respx_mock):
    states = [("PENDING", "Draft"), ("COMMENTED", ""), ("APPROVED", ""), ("COMMENTED", "Hm")]
    reviews = [comment_json(n, body, state=state) for n, (state, body) in enumerate(states)]
    outdated = {"path": "a b.py", "line": None, "original_line": 4, "diff_hunk": "@@", "user": None}
    respx_mock.get(f"{API}/pulls/1/reviews").respond(json=reviews)
    respx_mock.get(f"{API}/pulls/1/comments").respond(json=[comment_json(2, "Why?", **outdated)])
    respx_mock.get(f"{API}/issues/1/comments").respond(json=[])
    assert [(r.key, r.author, r.verdict, r.where) for r in await github.fetch_remarks(REPO, 1)] == [
        ("review:2", "reviewer", "approved", ""),
        ("review:3", "reviewer", "", ""),
        ("line:2", "ghost", "", "a b.py:4"),
    ]


async def test_failed_checks_and_the_log_up_to_the_error(github, respx_mock):
    runs = [run_json(1, "ok", "success"), run_json(2, "going", None), run_json(3, "tests")]
    runs.append(run_json(4, "scan", "timed_out", app="other"))
    status = {"id": 5, "state": "error", "context": "ci", "description": None, "target_url": None}
    respx_mock.get(f"{API}/commits/abc/check-runs").respond(json={"check_runs": runs})
    respx_mock.get(f"{API}/commits/abc/status").respond(json={"statuses": [status]})
    failed = await github.fetch_failed_runs(REPO, "abc")
    failed += await github.fetch_failed_statuses(REPO, "abc")
    assert [(check.name, check.job) for check in failed] == [
        ("tests", 3),
        ("scan", None),
        ("ci", None),
    ]

    lines = ["filler"] * 50_000 + ["\x1b[31m1 failed\x1b[0m", "##[error]Exit code 1.", "Cleaning"]
    blob = respx_mock.get("https://blobs.invalid/3").respond(
        text="".join(f"2026-01-02T03:04:05.0000000Z {line}\r\n" for line in lines)
    )
    moved = {"Location": "https://blobs.invalid/3"}
    respx_mock.get(f"{API}/actions/jobs/3/logs").respond(302, headers=moved)
    log = await github.fetch_log(REPO, 3)
    assert log.endswith("filler\n1 failed\n##[error]Exit code 1.") and len(log) == 20_000
    assert "Authorization" not in blob.calls.last.request.headers


async def test_a_token_that_may_not_read_checks_reads_the_jobs(github, respx_mock):
    refusal = {"message": "Resource not accessible by personal access token"}
    checks = respx_mock.get(f"{API}/commits/abc/check-runs").respond(403, json=refusal)
    runs = [{"id": 1, "conclusion": "success"}, {"id": 2, "conclusion": "failure"}]
    listing = respx_mock.get(f"{API}/actions/runs", params={"head_sha": "abc"})
    listing.respond(json={"workflow_runs": runs})
    jobs = [{"id": 7, "name": "lint", "conclusion": "failure", "html_url": None}]
    jobs.append({"id": 8, "name": "docs", "conclusion": "skipped", "html_url": None})
    respx_mock.get(f"{API}/actions/runs/2/jobs").respond(json={"jobs": jobs})
    for _ in range(2):
        assert [(c.name, c.job) for c in await github.fetch_failed_runs(REPO, "abc")] == [
            ("lint", 7)
        ]
    assert checks.call_count == 1
