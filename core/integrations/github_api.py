"""GitHub's REST API as a transport: tokens, conditional requests, pages, limits and errors.

https://docs.github.com/rest/using-the-rest-api/best-practices-for-using-the-rest-api
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode, urlsplit

from cachetools import LRUCache

from core.config.services import GitHubConfig
from core.errors import Refusal

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")
MOST_PAGES = 30
_CACHED_PAGES = 2000
_LONGEST_DOWNLOAD = 256 * 2**20
_LONGEST_LIMIT = 2 * 3600
"""A limit lasts an hour. One that seems to last longer was reckoned by a wrong clock."""


class GitHubError(Refusal):
    """Asking again will not help until somebody changes something."""


class GitHubForbidden(GitHubError):
    """The token lacks a permission."""


class GitHubUnavailable(GitHubError):
    """An outage or a rate limit, which passes by itself."""


def api_url_of(config: GitHubConfig) -> str:
    """The API's address. It follows `host`, so an Enterprise token never goes to the public API."""
    if config.host == "github.com" or "api_url" in config.model_fields_set:
        return config.api_url.rstrip("/")
    hosted = config.host.endswith(".ghe.com")
    return f"https://api.{config.host}" if hosted else f"https://{config.host}/api/v3"


class Api:
    def __init__(self, config: GitHubConfig) -> None:
        self._config = config
        self._client: httpx.AsyncClient | None = None
        self._one_at_a_time = asyncio.Lock()
        self._pages = LRUCache[str, tuple[str, Any, str]](_CACHED_PAGES)
        self._limited_until = 0.0
        self._backoff = 60.0

    async def get(self, path: str, read: Callable[[Any], T]) -> T:
        """What `read` makes of the reply is cached, so a path must always have the same one."""
        return (await self._page(path, read))[0]

    async def get_all(self, path: str, read: Callable[[Any], list[T]], **query: str) -> list[T]:
        items: list[T] = []
        following = urlencode({**query, "per_page": 100})
        for _ in range(MOST_PAGES):
            # Only the link's query is used, so the token goes nowhere but to `api_url`.
            page, following = await self._page(f"{path}?{following}", read)
            items += page
            if not following:
                break
        return items

    async def post(self, path: str, body: dict[str, Any], read: Callable[[Any], T]) -> T:
        async with self._request("POST", path, json=body) as response:
            return await _parse(response, read)

    async def get_tail(self, path: str, size: int) -> str:
        """The end of a text file, which GitHub serves by a redirect to another host."""
        tail = b""
        async with self._request("GET", path) as response:
            async for chunk in response.aiter_bytes():
                tail = (tail + chunk)[-size:]
                if response.num_bytes_downloaded > _LONGEST_DOWNLOAD:
                    break
        return tail.decode("utf-8-sig", errors="replace")

    async def _page(self, path: str, read: Callable[[Any], T]) -> tuple[T, str]:
        known = self._pages.get(path)
        headers = {"If-None-Match": known[0]} if known and known[0] else {}
        async with self._request("GET", path, headers=headers) as response:
            following = urlsplit(response.links.get("next", {}).get("url", "")).query
            if known and response.status_code == 304:
                known = (known[0], known[1], following or known[2])
            else:
                known = (response.headers.get("etag", ""), await _parse(response, read), following)
        # A full last page stays the same when a page is added behind it, so it is read afresh.
        full = isinstance(known[1], list) and len(known[1]) >= 100 and not known[2]
        self._pages[path] = ("", None, "") if full else known
        return known[1], known[2]

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, **options: Any
    ) -> AsyncIterator["httpx.Response"]:
        if self._config.token is None:
            raise GitHubError("There is no GitHub token.", fix="An admin can set `github.token`.")
        async with self._one_at_a_time:
            if 0 < self._limited_until - time.time() < _LONGEST_LIMIT:
                raise self._rate_limit()
            token = self._config.token.get_secret_value().strip()
            self._client = self._client or await asyncio.to_thread(self._connect, token)
            import httpx

            try:
                async with self._client.stream(method, path, **options) as response:
                    if response.is_error:
                        await response.aread()
                        raise self._failure(response)
                    self._backoff = 60
                    yield response
            except httpx.HTTPError as error:
                raise GitHubUnavailable(
                    f"GitHub could not be reached ({type(error).__name__}).", fix="Try again."
                ) from error

    def _connect(self, token: str) -> "httpx.AsyncClient":
        import httpx

        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": "threadhand",
        }
        url = api_url_of(self._config)
        return httpx.AsyncClient(base_url=url, headers=headers, timeout=20, follow_redirects=True)

    def _failure(self, response: "httpx.Response") -> GitHubError:
        status, headers, said = response.status_code, response.headers, _message_of(response)
        spent = headers.get("x-ratelimit-remaining") == "0"
        wait = headers.get("retry-after", "")
        if status == 429 or (status == 403 and (spent or wait or "rate limit" in said)):
            if wait.isdecimal():
                self._limited_until = time.time() + int(wait)
            elif spent and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
                self._limited_until = int(reset)
            else:
                self._limited_until = time.time() + self._backoff
                self._backoff = min(self._backoff * 2, 3600)
            return self._rate_limit()
        if status >= 500:
            return GitHubUnavailable(f"GitHub failed with status {status}.", fix="Try again.")
        if status == 404:
            return GitHubError(
                f"GitHub has nothing at `{response.url.path}` that the token may see.",
                fix="Check the name and number, and that `github.token` covers that repository.",
            )
        fix = "An admin should replace `github.token`." if status == 401 else ""
        if status == 403 and (needed := headers.get("x-accepted-github-permissions")):
            fix = f"`github.token` needs the permission `{needed}`."
        kind = GitHubForbidden if status == 403 else GitHubError
        return kind(f"GitHub refused: {said.rstrip('.') or status}.", fix=fix)

    def _rate_limit(self) -> GitHubUnavailable:
        minutes = max(1, round((self._limited_until - time.time()) / 60))
        return GitHubUnavailable(
            "GitHub's rate limit for the token is reached.", fix=f"Try again in {minutes} min."
        )


async def _parse(response: "httpx.Response", read: Callable[[Any], T]) -> T:
    await response.aread()
    try:
        return read(response.json())
    except (ValueError, KeyError, TypeError) as error:
        raise GitHubError(
            f"`{response.url.host}` did not answer as GitHub's API does.",
            fix="An admin should check `github.api_url`.",
        ) from error


def _message_of(response: "httpx.Response") -> str:
    try:
        body = response.json()
        details = [
            each if isinstance(each, str) else each.get("message") or _field_error(each)
            for each in body.get("errors", ())
        ]
        return "; ".join(details) or str(body["message"])
    except (ValueError, KeyError, TypeError, AttributeError):
        return response.reason_phrase


def _field_error(error: dict[str, str]) -> str:
    return f"`{error.get('field')}` is {error['code'].replace('_', ' ')}"
