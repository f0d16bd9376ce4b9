"""The text behind links to GitHub, Linear and Sentry issues.

A link only names an issue. Requests go to the configured `api_url`, never to the link's host.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from core.config import Config
from core.delivery.events import Quote
from core.errors import Refusal
from core.integrations.github import github_for

if TYPE_CHECKING:
    import httpx

MOST_LINKS = 10
_SECONDS = 20
_FRAMES = 40
_LINEAR_LINK = r"https://linear\.app/([\w-]+)/issue/([A-Za-z][A-Za-z0-9]*-\d+)"
_LINEAR_QUERY = """query Issue($id: String!) {
  issue(id: $id) {
    url title description state { name } creator { name }
    comments(first: 100) { nodes { body createdAt user { name } } }
  }
}"""


@dataclass(frozen=True)
class IssueLink:
    label: str
    fetch: Callable[[], Awaitable[list[Quote]]]
    """The issue, then its comments. Raises `Refusal`."""


def issue_links(config: Config, text: str) -> list[IssueLink]:
    """The text's links to issues, at the services that have a token."""
    found = {link.label.casefold(): link for link in _links(config, text)} if "://" in text else {}
    return list(found.values())


def _links(config: Config, text: str) -> Iterator[IssueLink]:
    def matches(pattern: str) -> list[tuple[str, ...]]:
        return re.findall(pattern, text, re.IGNORECASE | re.ASCII)

    if config.github.token:
        site = rf"https?://(?:www\.)?{re.escape(config.github.host)}"
        for repo, number in matches(rf"{site}/([\w.-]+/[\w.-]+)/(?:issues|pull)/(\d{{1,9}})\b"):
            yield IssueLink(f"{repo}#{number}", partial(_from_github, config, repo, int(number)))
    if config.linear.token:
        for workspace, key in matches(_LINEAR_LINK):
            yield IssueLink(key.upper(), partial(_from_linear, config, workspace, key.upper()))
    if config.sentry.token:
        host = urlsplit(config.sentry.api_url).netloc
        # Links name sentry.io also where the API is a region's or an organisation's own host.
        host = re.escape("sentry.io" if host.endswith(".sentry.io") else host)
        in_path = rf"https?://(?:[\w-]+\.)?{host}/organizations/([\w-]+)/issues/(\d+)"
        in_host = rf"https?://([\w-]+)\.{host}/issues/(\d+)"
        for org, number in (*matches(in_path), *matches(in_host)):
            yield IssueLink(f"Sentry {number}", partial(_from_sentry, config, org, number))


async def _from_github(config: Config, repo: str, number: int) -> list[Quote]:
    issue = await github_for(config.github).fetch_issue(repo, number)
    first = Quote(issue.author, f"{issue.title} ({issue.state})\n{issue.body}")
    return [first, *(Quote(comment.author, comment.body) for comment in issue.comments)]


async def _from_linear(config: Config, workspace: str, key: str) -> list[Quote]:
    """https://linear.app/developers/graphql"""

    def name(person: Any) -> str:
        return str(person["name"]) if person else "an integration"

    def read(body: Any) -> list[Quote]:
        if body.get("errors"):
            raise Refusal(f"Linear says: {body['errors'][0]['message']}.")
        issue = body["data"]["issue"]
        # A key is unique only in its workspace, and the token decides which one answers.
        if f"/{workspace.lower()}/issue/" not in issue["url"].lower():
            raise Refusal(f"`linear.token` is not for the workspace `{workspace}`.")
        text = f"{issue['title']} ({issue['state']['name']})\n{issue['description'] or ''}"
        comments = sorted(issue["comments"]["nodes"], key=lambda each: each["createdAt"])
        said = (Quote(name(each["user"]), each["body"]) for each in comments)
        return [Quote(name(issue["creator"]), text), *said]

    assert config.linear.token
    token, query = config.linear.token.get_secret_value(), {"query": _LINEAR_QUERY}
    return await _fetch(
        "Linear", config.linear.api_url, token, read, query | {"variables": {"id": key}}
    )


async def _from_sentry(config: Config, org: str, number: str) -> list[Quote]:
    """https://docs.sentry.io/api/events/retrieve-an-issue-event/"""

    def read(event: Any) -> list[Quote]:
        lines = [event["title"], *filter(None, [event.get("culprit"), event.get("message")])]
        for entry in event["entries"]:
            for error in entry["data"]["values"] if entry["type"] == "exception" else ():
                frames = (error.get("stacktrace") or {}).get("frames") or []
                lines += [*map(_frame, frames[-_FRAMES:]), f"{error['type']}: {error['value']}"]
        lines.append(", ".join(f"{tag['key']}={tag['value']}" for tag in event.get("tags", ())))
        return [Quote("The latest event", "\n".join(lines))]

    assert config.sentry.token
    url = f"{config.sentry.api_url.rstrip('/')}/organizations/{org}/issues/{number}/events/latest/"
    return await _fetch("Sentry", url, f"Bearer {config.sentry.token.get_secret_value()}", read)


def _frame(frame: Any) -> str:
    number = frame.get("lineNo")
    code = "".join(
        f"\n    {text.strip()}" for at, text in frame.get("context") or () if at == number
    )
    return f"  {frame.get('filename')}:{number} in {frame.get('function')}{code}"


async def _fetch(
    service: str, url: str, token: str, read: Callable[[Any], list[Quote]], body: Any = None
) -> list[Quote]:
    client = await asyncio.to_thread(_connect)
    import httpx

    section, headers = service.lower(), {"Authorization": token.strip()}
    try:
        async with client:
            response = await client.request(
                "POST" if body else "GET", url, json=body, headers=headers
            )
    except httpx.HTTPError as error:
        raise Refusal(f"{service} could not be reached ({type(error).__name__}).") from error
    if response.status_code in (401, 403):
        raise Refusal(
            f"{service} refused the token.", fix=f"An admin should check `{section}.token`."
        )
    # GraphQL explains a 400 in its body.
    if not response.is_success and not (body and response.status_code == 400):
        raise Refusal(f"{service} answered {response.status_code} {response.reason_phrase}.")
    try:
        return read(response.json())
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Refusal(
            f"The answer is not one of {service}'s.",
            fix=f"An admin should check `{section}.api_url`.",
        ) from error


def _connect() -> "httpx.AsyncClient":
    """Off the loop: the import and the certificates each take a while to load."""
    import httpx

    return httpx.AsyncClient(timeout=_SECONDS, follow_redirects=True)
