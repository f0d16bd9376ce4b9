"""Checking a platform's tokens, and hearing from the first admin on it."""

import asyncio
import json
from collections.abc import Callable
from urllib.parse import quote

from bot.framework.welcome import WELCOME
from bot.surfaces import make_surfaces
from core.access.people import Account, Person
from core.config import Config
from core.delivery.cards import Card, Text
from core.delivery.events import Click, Gap, Message, Reply, Revision
from core.delivery.notices import note_card


def slack_app_link() -> str:
    from adapters.slack.installation import manifest_text

    manifest = json.dumps(json.loads(manifest_text()), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(manifest)}"


async def check_slack(config: Config) -> str:
    from adapters.slack.installation import check_installation

    return f"Slack works, in {(await check_installation(config.slack)).team}."


async def check_discord(config: Config) -> str:
    from adapters.discord.connection import check_token

    bot = await check_token(config.discord)
    return f"Discord works, as {bot.name}. To add it to a server, open:\n  {bot.invite_link}"


class _Listener:
    """A `Receiver` that waits for a code, which only the person at the terminal knows."""

    def __init__(self, code: str) -> None:
        self.message: asyncio.Future[Message] = asyncio.Future()
        self._code = code

    async def receive(self, message: Message) -> None:
        if message.addressed and self._code in message.text and not self.message.done():
            self.message.set_result(message)

    async def home(self, account: Account) -> Card:
        return note_card("Threadhand is being set up.")

    async def click(self, click: Click) -> Reply:
        return await self.home(click.author)

    async def home_notice(self, person: Person) -> Card:
        return Card()

    async def gap(self, platform: str, now: float) -> Gap | None:
        return None

    async def revise(self, revision: Revision) -> None:
        pass

    async def heard(self, platform: str, until: float) -> None:
        pass


async def hear_admin(config: Config, code: str, on_connected: Callable[[], None]) -> Account:
    """`config` has one platform on."""
    listener = _Listener(code)
    (surface,) = make_surfaces(config, listener)
    await surface.start()
    try:
        on_connected()
        message = await listener.message
        told = Text("You are this bot's admin. It starts work once `threadhand run` is running.")
        await surface.post(message.place, Card(WELCOME.title, (told, *WELCOME.blocks)), code)
        return message.author
    finally:
        await surface.close()
