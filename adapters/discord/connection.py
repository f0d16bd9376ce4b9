"""Signing in to Discord, and staying connected to its gateway."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import aiohttp
import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from core.config.platforms import DiscordConfig
from core.delivery.platform_clock import PlatformClock
from core.errors import Refusal

log = logging.getLogger(__name__)
PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    attach_files=True,
    embed_links=True,
    read_message_history=True,
    create_public_threads=True,
    send_messages_in_threads=True,
)
IDENTIFY_SECONDS = 5.0
"""Discord takes one new gateway session in this time."""
_SPARE_IDENTIFIES = 20
_CONNECT_SECONDS = 30
_TOKEN_SECONDS = 30
_TIMEOUT = aiohttp.ClientTimeout(total=120, connect=10, sock_read=20)


def invite_link(application_id: int | str) -> str:
    return discord.utils.oauth_url(application_id, permissions=PERMISSIONS)


def _missing_intent() -> Refusal:
    return Refusal(
        "The bot of `discord.token` may not read messages.",
        fix="Switch on Message Content Intent under Bot in Discord's developer portal.",
    )


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except discord.PrivilegedIntentsRequired as error:
        raise _missing_intent() from error
    except (discord.DiscordException, aiohttp.ClientError, OSError) as error:
        if isinstance(error, discord.LoginFailure) or getattr(error, "code", 0) == 4004:
            raise Refusal(
                "Discord refused `discord.token`.",
                fix="Make a new one with Reset Token, under Bot in Discord's developer portal.",
            ) from error
        raise Refusal(
            f"Could not connect to Discord: {str(error)[:200] or 'it did not answer'}.",
            fix="Check the network, `discord.api_url` and `discord.gateway_url`.",
        ) from error


class Connection(discord.Client):
    def __init__(self, config: DiscordConfig) -> None:
        # discord.py has no options for these two, and they hold for the whole process.
        Route.BASE = config.api_url.rstrip("/")
        DiscordWebSocket.DEFAULT_GATEWAY = URL(config.gateway_url)
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        intents = discord.Intents(guilds=True, messages=True, message_content=True)
        trace = aiohttp.TraceConfig()
        trace.on_request_end.append(self._see_response)
        # No `max_ratelimit_timeout`: with it, discord.py refuses every call to a bucket whose
        # window is longer than that, however many calls the bucket has left.
        super().__init__(intents=intents, max_messages=200, http_trace=trace)
        # The time limit is on each try. Cancelling a whole call while it waits out a global rate
        # limit would leave every later call waiting for good.
        self.http.request = partial(self.http.request, timeout=_TIMEOUT)  # type: ignore[method-assign]
        self.clock = PlatformClock()
        self.token_refused = False
        self.online = asyncio.Event()
        self.guilds_known = asyncio.Event()
        self._token = config.token.get_secret_value() if config.token else ""
        self._identified_at = -IDENTIFY_SECONDS
        self._listening: asyncio.Task[None] | None = None

    @property
    def own_id(self) -> int:
        assert self.user
        return self.user.id

    async def _see_response(
        self, _session: object, _context: object, call: aiohttp.TraceRequestEndParams
    ) -> None:
        status = call.response.status
        if "Authorization" not in call.headers or not (status < 300 or status == 401):
            return
        self.clock.follow(call.response.headers)
        if status == 401 and self.online.is_set() and not self.token_refused:
            log.error("Discord refuses `discord.token`. Replace it, and restart.")
        self.token_refused = status == 401

    async def keep_checking_token(self) -> None:
        while True:
            await asyncio.sleep(_TOKEN_SECONDS)
            with suppress(discord.HTTPException, aiohttp.ClientError, OSError):
                await self.http.request(Route("GET", "/users/@me"))

    async def sign_in(self) -> discord.AppInfo:
        with _refusals():
            await self.login(self._token)
        assert self.application
        if self.application.interactions_endpoint_url:
            raise Refusal(
                "The application of `discord.token` sends its button presses to another address.",
                fix="Empty Interactions Endpoint URL in Discord's developer portal.",
            )
        return self.application

    async def open(self) -> None:
        """Returns once events can arrive. The servers' details follow: see `guilds_known`."""
        await self.sign_in()
        with _refusals():
            await self._protect_token()
            self._listening = asyncio.create_task(self.connect())
            online = asyncio.create_task(self.online.wait())
            either = [self._listening, online]
            await asyncio.wait(either, timeout=_CONNECT_SECONDS, return_when="FIRST_COMPLETED")
            online.cancel()
            # With no socket ever opened, discord.py fails in its attempt to resume one.
            if self._listening.done() and self.ws:
                self._listening.result()
            if not self.online.is_set():
                raise ConnectionError("its gateway did not answer")
        self._listening.add_done_callback(self._report_end)

    async def _protect_token(self) -> None:
        """Discord revokes a token that connects 1,000 times in a day, as a crash loop would."""
        _, _, allowance = await self.http.get_bot_gateway()
        if allowance["remaining"] < _SPARE_IDENTIFIES:
            raise Refusal(
                "The bot has connected so often today that Discord would revoke `discord.token`.",
                fix=f"Start it again in {allowance['reset_after'] // 60_000 + 1} minutes.",
            )

    def _report_end(self, listening: asyncio.Task[None]) -> None:
        self.online.clear()
        try:
            with _refusals():
                if not listening.cancelled():
                    listening.result()
        except Refusal as refusal:
            log.error("Discord ended the connection. %s Then restart Threadhand.", refusal)

    async def shut(self) -> None:
        await self.close()
        if self._listening:
            self._listening.cancel()
            await asyncio.gather(self._listening, return_exceptions=True)
        self.online.clear()

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        await asyncio.sleep(self._identified_at + IDENTIFY_SECONDS - time.monotonic())
        self._identified_at = time.monotonic()

    def dispatch(self, event: str, /, *args: object, **kwargs: object) -> None:
        """Keeps the two flags in step with the cache; a handler would run a moment later."""
        if event in ("connect", "resumed"):
            self.online.set()
        elif event == "disconnect":
            self.online.clear()
        if event in ("connect", "guild_available", "ready"):
            if event == "ready" or not any(guild.unavailable for guild in self.guilds):
                self.guilds_known.set()
            elif event == "connect":
                self.guilds_known.clear()
        super().dispatch(event, *args, **kwargs)


@dataclass(frozen=True)
class Bot:
    name: str
    invite_link: str
    servers: int


async def check_token(config: DiscordConfig) -> Bot:
    """Raises the `Refusal` that starting would, without using up a gateway session."""
    async with Connection(config) as client:
        application = await client.sign_in()
        flags = application.flags
        if not (flags.gateway_message_content or flags.gateway_message_content_limited):
            raise _missing_intent()
        servers = application.approximate_guild_count
        return Bot(application.name, invite_link(application.id), servers)
