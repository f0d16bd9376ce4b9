"""Slack's Web API, with every failure turned into a `DeliveryError` and nothing retried."""

import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from core.config.platforms import SlackConfig
from core.delivery.platform_clock import PlatformClock
from core.delivery.surface import (
    DeliveryError,
    Frozen,
    Gone,
    Rejected,
    SlowDown,
    Unavailable,
    Unreachable,
)

log = logging.getLogger(__name__)
Json = dict[str, Any]
SDK_LOG = logging.getLogger("adapters.slack.sdk")
SDK_LOG.setLevel(logging.WARNING)  # Below this, the SDKs log whole messages.

_WITH_JSON_BODY = ("chat.", "views.")
_TOKEN_REFUSED = "invalid_auth not_authed token_revoked token_expired account_inactive"
_ERRORS: dict[type[DeliveryError], str] = {
    Gone: "message_not_found",
    Frozen: "cant_update_message cant_delete_message edit_window_closed",
    Unreachable: "channel_not_found not_in_channel is_archived thread_not_found user_not_found"
    " user_not_in_channel cannot_reply_to_message messages_tab_disabled cannot_dm_bot"
    " user_disabled missing_scope no_permission access_denied ekm_access_denied"
    " restricted_action restricted_action_thread_locked restricted_action_read_only_channel"
    " restricted_action_thread_only_channel restricted_action_non_threadable_channel",
    # What waits on a token that was revoked is still sent once the token is replaced.
    Unavailable: "internal_error fatal_error service_unavailable request_timeout"
    f" team_added_to_org {_TOKEN_REFUSED}",
}
_ERROR_OF = {code: kind for kind, codes in _ERRORS.items() for code in codes.split()}


class Api:
    """An error's text is Slack's code for it, where Slack gave one."""

    def __init__(self, config: SlackConfig) -> None:
        assert config.bot_token and config.app_token
        self.bot_token = config.bot_token.get_secret_value()
        self.app_token = config.app_token.get_secret_value()
        self.host = urlsplit(config.api_url).hostname or ""
        self.session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=20))
        self.client = AsyncWebClient(
            self.bot_token,
            base_url=config.api_url,
            session=self.session,
            retry_handlers=[],
            logger=SDK_LOG,
        )
        if proxy_bypass(self.host):  # The SDK reads HTTPS_PROXY, but not NO_PROXY.
            self.client.proxy = None
        self.granted_scopes: str | None = None
        self.token_refused = False
        self.clock = PlatformClock()

    async def close(self) -> None:
        await self.session.close()

    async def call(self, method: str, **arguments: Any) -> Json:
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            with translated_errors():
                if method.startswith(_WITH_JSON_BODY):
                    response = await self.client.api_call(method, json=given)
                else:
                    response = await self.client.api_call(method, params=given)
        except Unavailable as error:
            if str(error) in _TOKEN_REFUSED.split() and not self.token_refused:
                log.error("Slack refuses `slack.bot_token` (%s). Replace it, and restart.", error)
                self.token_refused = True
            raise
        self.token_refused = False
        self.clock.follow(response.headers)
        if method == "auth.test":
            self.granted_scopes = response.headers.get("x-oauth-scopes")
        assert isinstance(response.data, dict)
        return response.data

    async def items(self, method: str, key: str, **arguments: Any) -> AsyncIterator[Any]:
        """Every item of a paged list."""
        cursor = None
        while True:
            page = await self.call(method, cursor=cursor, limit=999, **arguments)
            for item in page[key]:
                yield item
            if not (cursor := next_cursor(page)):
                return

    async def fetch_socket_url(self) -> str:
        with translated_errors():
            response = await self.client.apps_connections_open(app_token=self.app_token)
        self.clock.follow(response.headers)
        return str(response["url"])

    async def send_to(self, url: str, **request: Any) -> None:
        """POST to an upload or response address. These take no token."""
        with translated_errors():
            async with self.session.post(url, proxy=self.client.proxy, **request) as response:
                if response.status != 200:
                    raise _failure(response.status, response.headers, f"HTTP {response.status}")


def next_cursor(page: Json) -> str | None:
    return page.get("response_metadata", {}).get("next_cursor") or None


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        data = getattr(error.response, "data", None)
        status = getattr(error.response, "status_code", 500)
        code = data.get("error") if isinstance(data, dict) else None
        if not code and status != 429:
            raise Unavailable(f"HTTP {status}") from None
        raise _failure(status, error.response.headers, str(code)) from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Unavailable(str(error) or "no answer in time") from error


def _failure(status: int, headers: Any, code: str) -> DeliveryError:
    if status == 429 or code in ("ratelimited", "rate_limited"):
        return SlowDown(float(headers.get("Retry-After", 1)))
    return Unavailable(code) if status >= 500 else _ERROR_OF.get(code, Rejected)(code)
