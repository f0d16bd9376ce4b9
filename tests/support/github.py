"""A small GitHub on loopback, for one repository whose git data is a bare folder.

Like the real one it wants a token, a user agent and a known version, pages its lists, answers
conditional requests, serves logs from another host, and refuses a pull request that makes no sense.
"""

import hashlib
import itertools
import json

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.repos import add_remote, git

TOKEN = "made-up-github-token"
HOST, REPO = "github.example.invalid", "acme/shop"
SITE = f"https://{HOST}/{REPO}"


def user(login):
    return {"login": login, "id": 1, "type": "User"}


def pull_json(number, branch, sha, base="main", **more):
    repo = {"full_name": REPO}
    return {
        "number": number,
        "html_url": f"{SITE}/pull/{number}",
        "state": "open",
        "title": "A change",
        "body": None,
        "draft": False,
        "user": user("threadhand"),
        "merged_at": None,
        "head": {"label": f"acme:{branch}", "ref": branch, "sha": sha, "repo": repo},
        "base": {"label": f"acme:{base}", "ref": base, "repo": repo},
    } | more


def comment_json(comment_id, body, author="reviewer", **more):
    url = f"{SITE}/pull/1#comment-{comment_id}"
    return {"id": comment_id, "user": user(author), "body": body, "html_url": url} | more


def run_json(run_id, name, conclusion="failure", app="github-actions", summary=None):
    return {
        "id": run_id,
        "name": name,
        "status": "completed" if conclusion else "in_progress",
        "conclusion": conclusion,
        "html_url": f"{SITE}/runs/{run_id}",
        "output": {"title": None, "summary": summary, "text": None},
        "app": {"slug": app},
    }


def _refuse(status, message, headers=None, **more):
    return web.json_response({"message": message, **more}, status=status, headers=headers)


def _invalid(**error):
    return _refuse(422, "Validation Failed", errors=[{"resource": "PullRequest", **error}])


class FakeGitHub:
    """`async with FakeGitHub(repo) as github`, then `daemon.start(github=github.config)`."""

    def __init__(self, repo):
        self.remote = add_remote(repo)
        git(repo, "remote", "set-url", "origin", f"{SITE}.git")
        git(repo, "config", f"url.{self.remote}.insteadOf", f"{SITE}.git")
        self.issues, self.pulls, self.lists, self.logs = {}, {}, {}, {}
        self.requests = []
        """Each as method, path and status."""
        self.lacks = {}
        """The permission that the token lacks, by the end of the path that needs it."""
        self._ids = itertools.count(1000)

    async def __aenter__(self):
        api, blobs = web.Application(middlewares=[self._guard]), web.Application()
        root = f"/api/v3/repos/{REPO}"
        api.router.add_get(root + r"/issues/{number:\d+}", self._get_issue)
        api.router.add_get(root + r"/pulls/{number:\d+}", self._get_pull)
        api.router.add_get(root + "/pulls", self._list_pulls)
        api.router.add_post(root + "/pulls", self._create_pull)
        lists = r"(issues|pulls)/\d+/comments|pulls/\d+/reviews|commits/\w+/(check-runs|status)"
        api.router.add_get(f"{root}/{{list:{lists}}}", self._get_list)
        api.router.add_get(root + r"/actions/jobs/{job:\d+}/logs", self._redirect_to_log)
        blobs.router.add_get("/{job}", self._get_log)
        self._api, self._blobs = TestServer(api), TestServer(blobs)
        await self._api.start_server()
        await self._blobs.start_server()
        url = str(self._api.make_url("/api/v3"))
        self.config = {"token": TOKEN, "host": HOST, "api_url": url, "poll_seconds": 0.3}
        return self

    async def __aexit__(self, *_):
        await self._api.close()
        await self._blobs.close()

    def add_issue(self, title, body):
        number = len(self.issues) + 1
        url = f"{SITE}/issues/{number}"
        self.issues[number] = {"number": number, "title": title, "body": body, "state": "open"}
        self.issues[number] |= {"user": user("reporter"), "html_url": url}
        return number

    def add_pull(self, branch, base="main", title="A change", body=None, draft=False):
        number = self.add_issue(title, body)
        sha = self._tip(branch)
        self.pulls[number] = pull_json(number, branch, sha, base, title=title, body=body)
        self.pulls[number]["draft"] = draft
        return number

    def add_fork_pull(self, sha):
        """The commit is on no branch here, and can be fetched by the pull request's own ref."""
        number = self.add_pull("main")
        self.pulls[number]["head"] |= {"sha": sha, "repo": {"full_name": "stranger/shop"}}
        git(self.remote, "update-ref", f"refs/pull/{number}/head", sha)
        return number

    def comment(self, number, body):
        self._add(f"issues/{number}/comments", comment_json(next(self._ids), body))

    def review(self, number, state, body="", lines=()):
        """`lines` holds a path, a line number and a comment for each."""
        self._add(f"pulls/{number}/reviews", comment_json(next(self._ids), body, state=state))
        for path, line, text in lines:
            place = {"path": path, "line": line, "diff_hunk": "@@ -0,0 +1 @@\n+the line"}
            self._add(f"pulls/{number}/comments", comment_json(next(self._ids), text, **place))

    def fail_check(self, number, name, log):
        run = run_json(next(self._ids), name)
        self._add(f"commits/{self._current(number)['head']['sha']}/check-runs", run)
        self.logs[run["id"]] = "".join(
            f"2026-01-02T03:04:05.0000000Z {line}\n" for line in log.splitlines()
        )

    def squash_merge(self, number):
        pull = self._current(number)
        base = pull["base"]["ref"]
        tree = git(self.remote, "merge-tree", "--write-tree", base, pull["head"]["sha"])
        commit = git(self.remote, "commit-tree", tree, "-p", base, "-m", pull["title"])
        git(self.remote, "update-ref", f"refs/heads/{base}", commit)
        pull.update(state="closed", merged_at="2026-01-02T03:04:05Z")

    def _add(self, name, item):
        self.lists.setdefault(name, []).append(item)

    def _tip(self, branch):
        return git(self.remote, "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")

    def _current(self, number):
        pull = self.pulls[number]
        if pull["state"] == "open" and pull["head"]["repo"] == pull["base"]["repo"]:
            pull["head"]["sha"] = self._tip(pull["head"]["ref"])
        return pull

    @web.middleware
    async def _guard(self, request, handler):
        lacking = [need for end, need in self.lacks.items() if request.path.endswith(end)]
        if not request.headers.get("User-Agent"):
            response = _refuse(403, "Please make sure your request has a User-Agent header")
        elif request.headers.get("X-GitHub-Api-Version", "2022-11-28") != "2022-11-28":
            response = _refuse(400, "Bad Request")
        elif request.headers.get("Authorization") != f"Bearer {TOKEN}":
            response = _refuse(401, "Bad credentials")
        elif lacking:
            needs = {"X-Accepted-GitHub-Permissions": lacking[0]}
            response = _refuse(403, "Resource not accessible by personal access token", needs)
        else:
            try:
                response = await handler(request)
            except (KeyError, web.HTTPNotFound):
                response = _refuse(404, "Not Found")
        self.requests.append((request.method, request.path, response.status))
        return response

    def _reply(self, request, body, headers=()):
        etag = f'W/"{hashlib.sha256(json.dumps(body).encode()).hexdigest()}"'
        if request.headers.get("If-None-Match") == etag:
            return web.Response(status=304, headers={"ETag": etag})
        return web.json_response(body, headers={"ETag": etag, **dict(headers)})

    def _page(self, request, items, under=None):
        size = min(100, int(request.query.get("per_page", 30)))
        page = int(request.query.get("page", 1))
        shown = items[(page - 1) * size : page * size]
        link = f'<{request.url.update_query(page=page + 1)}>; rel="next"'
        body = {"total_count": len(items), under: shown} if under else shown
        return self._reply(request, body, {"Link": link} if len(items) > page * size else ())

    async def _get_issue(self, request):
        return self._reply(request, self.issues[int(request.match_info["number"])])

    async def _get_pull(self, request):
        return self._reply(request, self._current(int(request.match_info["number"])))

    async def _get_list(self, request):
        name = request.match_info["list"]
        under = {"check-runs": "check_runs", "status": "statuses"}.get(name.rpartition("/")[2])
        return self._page(request, self.lists.get(name, []), under)

    async def _list_pulls(self, request):
        head = request.query.get("head", "")
        pulls = [pull for pull in map(self._current, self.pulls) if pull["state"] == "open"]
        # A filter without the owner's name is ignored.
        return self._page(
            request, [p for p in pulls if ":" not in head or p["head"]["label"] == head]
        )

    async def _create_pull(self, request):
        asked = await request.json()
        for field in ("head", "base"):
            if not self._tip(asked[field]):
                return _invalid(field=field, code="invalid")
        head, base, title = asked["head"], asked["base"], asked.get("title", "")
        if not 0 < len(title) <= 256 or len(asked.get("body", "")) > 65_536:
            return _invalid(field="title", code="invalid")
        if any(p["head"]["ref"] == head and p["state"] == "open" for p in self.pulls.values()):
            return _invalid(
                code="custom", message=f"A pull request already exists for acme:{head}."
            )
        if not git(self.remote, "rev-list", f"{base}..{head}"):
            return _invalid(code="custom", message=f"No commits between {base} and {head}")
        number = self.add_pull(head, base, title, asked.get("body"), asked.get("draft", False))
        return web.json_response(self.pulls[number], status=201)

    async def _redirect_to_log(self, request):
        location = self._blobs.make_url(f"/{request.match_info['job']}")
        return web.Response(status=302, headers={"Location": str(location)})

    async def _get_log(self, request):
        if "Authorization" in request.headers:
            return web.Response(status=400)
        return web.Response(text=self.logs[int(request.match_info["job"])])
