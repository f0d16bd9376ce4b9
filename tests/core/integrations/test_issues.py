import json

import httpx
import pytest

from core.config import Config
from core.errors import Refusal
from core.integrations.issues import issue_links

CONFIG = Config(github={"token": "g"}, linear={"token": "lin-key"}, sentry={"token": "sen-key"})
LINEAR, LINEAR_API = "https://linear.app/acme/issue/ENG-7/slug", "https://api.linear.app/graphql"
SENTRY = "https://acme.sentry.io/issues/42/?project=1"
SENTRY_API = "https://sentry.io/api/0/organizations/acme/issues/42/events/latest/"


def linear_issue(url=LINEAR):
    comments = [
        {"body": "Second", "createdAt": "2026-01-02T00:00:00.000Z", "user": None},
        {"body": "First", "createdAt": "2026-01-01T00:00:00.000Z", "user": {"name": "noor"}},
    ]
    issue = {"url": url, "title": "Wrong total", "description": None, "state": {"name": "Todo"}}
    return {
        "data": {"issue": issue | {"creator": {"name": "mina"}, "comments": {"nodes": comments}}}
    }


async def read(text):
    (link,) = issue_links(CONFIG, text)
    return [f"{quote.author}: {quote.text}".strip() for quote in await link.fetch()]


def test_links_are_found_once_and_only_for_services_with_a_token():
    text = (
        "(https://github.com/acme/shop/issues/12#issuecomment-1), https://GitHub.com/acme/shop/pull/12"
        f" {LINEAR} {SENTRY} https://sentry.io/organizations/acme/issues/43/events/latest/"
        " https://github.com.example.invalid/a/b/issues/1 https://notsentry.io/issues/1"
    )
    labels = {link.label for link in issue_links(CONFIG, text)}
    assert labels == {"acme/shop#12", "ENG-7", "Sentry 42", "Sentry 43"}
    assert issue_links(Config(), text) == []
    hosted = Config(sentry={"token": "s", "api_url": "https://errors.example.invalid/api/0"})
    own = "https://errors.example.invalid/organizations/acme/issues/9/"
    assert [link.label for link in issue_links(hosted, f"{SENTRY} {own}")] == ["Sentry 9"]


async def test_a_linear_issue_with_its_comments_in_order(respx_mock):
    route = respx_mock.post(LINEAR_API, headers={"Authorization": "lin-key"})
    route.respond(json=linear_issue())
    said = ["mina: Wrong total (Todo)", "noor: First", "an integration: Second"]
    assert await read(LINEAR) == said
    assert json.loads(route.calls.last.request.content)["variables"] == {"id": "ENG-7"}


async def test_a_sentry_issue_with_its_stack_trace(respx_mock):
    frame = {"filename": "cart.py", "lineNo": 3, "function": "total"}
    frame["context"] = [[2, "def total():"], [3, "    return 1 / 0"]]
    errors = [
        {"type": "KeyError", "value": "'a'", "stacktrace": None},
        {"type": "ZeroDivisionError", "value": "by zero", "stacktrace": {"frames": [frame]}},
    ]
    entries = [{"type": "request", "data": {}}, {"type": "exception", "data": {"values": errors}}]
    event = {"title": "Boom", "entries": entries, "tags": [{"key": "release", "value": "1.2"}]}
    respx_mock.get(SENTRY_API, headers={"Authorization": "Bearer sen-key"}).respond(json=event)
    assert await read(SENTRY) == [
        "The latest event: Boom\nKeyError: 'a'\n  cart.py:3 in total\n    return 1 / 0\n"
        "ZeroDivisionError: by zero\nrelease=1.2"
    ]


@pytest.mark.parametrize(
    ("link", "answer", "reason"),
    [
        (LINEAR, httpx.Response(400, json={"errors": [{"message": "Not found"}]}), "Not found"),
        (LINEAR, httpx.Response(200, json=linear_issue("/other/issue/ENG-7")), "workspace `acme`"),
        (LINEAR, httpx.Response(200, text="<html>"), "linear.api_url"),
        (SENTRY, httpx.Response(401), "sentry.token"),
        (SENTRY, httpx.Response(404), "404 Not Found"),
        (SENTRY, httpx.ConnectTimeout("slow"), "could not be reached"),
    ],
)
async def test_each_failure_names_its_cause(respx_mock, link, answer, reason):
    respx_mock.route().mock(side_effect=[answer])
    with pytest.raises(Refusal, match=reason):
        await read(link)
