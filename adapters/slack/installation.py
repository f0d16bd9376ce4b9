"""The app's manifest, and checking an installation against it."""

import asyncio
import json
from collections.abc import Awaitable
from dataclasses import dataclass
from importlib.resources import files
from typing import TypeVar

from adapters.slack.api import Api
from core.config.platforms import SlackConfig
from core.delivery.surface import DeliveryError, SlowDown, Unavailable
from core.errors import Refusal

T = TypeVar("T")
_BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
_WHERE = {
    "bot_token": "Copy the Bot User OAuth Token (`xoxb-`) from the app's OAuth & Permissions page.",
    "app_token": "Make an app-level token (`xapp-`) with the scope `connections:write` on the"
    " app's Basic Information page, and turn Socket Mode on.",
}


@dataclass(frozen=True)
class Identity:
    """The bot, and the workspace that it is installed in."""

    user_id: str
    bot_id: str
    team_id: str
    team: str
    url: str


def manifest_text() -> str:
    return files("adapters.slack").joinpath("manifest.json").read_text("utf-8")


async def sign_in(api: Api) -> tuple[Identity, str]:
    """Try both tokens. Gives an address for the first socket too.

    Raises `Refusal` for a bad token, and `DeliveryError` when Slack cannot say.
    """
    who, url = await asyncio.gather(
        _trying("bot_token", api.call("auth.test")),
        _trying("app_token", api.fetch_socket_url()),
        return_exceptions=True,
    )
    if isinstance(who, BaseException):
        raise who
    if isinstance(url, BaseException):
        raise url
    if not who.get("bot_id"):
        raise Refusal("`slack.bot_token` is not a bot's token.", fix=_WHERE["bot_token"])
    return Identity(who["user_id"], who["bot_id"], who["team_id"], who["team"], who["url"]), url


def lacking_scopes(api: Api) -> Refusal | None:
    """After `sign_in`: what the manifest asks for and the installation was not granted."""
    if api.granted_scopes is None:
        return None
    granted = {scope.strip() for scope in api.granted_scopes.split(",")}
    wanted = json.loads(manifest_text())["oauth_config"]["scopes"]["bot"]
    if missing := ", ".join(f"`{scope}`" for scope in wanted if scope not in granted):
        return Refusal(
            f"The Slack app lacks the scopes {missing}.",
            fix="Add them under OAuth & Permissions, and reinstall the app.",
        )
    return None


async def check_installation(config: SlackConfig) -> Identity:
    """Check the tokens and scopes without opening a socket. Raises `Refusal` with the fix."""
    api = Api(config)
    try:
        identity, _ = await sign_in(api)
    except DeliveryError as error:
        raise unreachable(api, error) from error
    finally:
        await api.close()
    if refusal := lacking_scopes(api):
        raise refusal
    return identity


def unreachable(api: Api, error: Exception) -> Refusal:
    return Refusal(
        f"Slack could not be reached at {api.host} ({error}).",
        fix="Check the network and `slack.api_url`, and try again.",
    )


async def _trying(key: str, call: Awaitable[T]) -> T:
    try:
        return await call
    except DeliveryError as error:
        if isinstance(error, SlowDown | Unavailable) and str(error) not in _BAD_TOKEN:
            raise
        raise Refusal(f"Slack refused `slack.{key}` ({error}).", fix=_WHERE[key]) from None
