"""Showing a card to one person: through an interaction of theirs, else in a direct message."""

import asyncio
import logging
import secrets
from types import SimpleNamespace
from typing import cast

import discord
from cachetools import TTLCache
from discord.http import Route

from adapters.discord.directory import Directory
from adapters.discord.drawing import LIMITS, PRIVATE, Json, draw, fits, mark_of
from adapters.discord.rest import file_body, send
from core.delivery.cards import Card, File
from core.delivery.fitting import Measure, Part, fit
from core.delivery.places import Place
from core.delivery.surface import DeliveryError, Rejected, Unreachable

log = logging.getLogger(__name__)
MESSAGE, ACKNOWLEDGE, UPDATE, SUGGESTIONS, MODAL = 4, 6, 7, 8, 9
_TOKEN_SECONDS = 14 * 60
_WHISPER = "whisper"
_MEASURE = cast(Measure, SimpleNamespace(limits=LIMITS, fits=fits))


def is_private(message: discord.Message | None) -> bool:
    """Whether it was shown to one person, so that it is not the outbox's to keep up to date."""
    if message is None:
        return False
    marks = (getattr(part, "id", None) for part in message.components)
    return message.flags.ephemeral or mark_of(_WHISPER) in marks


async def _parts_of(card: Card) -> list[Part]:
    return await asyncio.to_thread(fit, card, _MEASURE)


class Private:
    def __init__(self, client: discord.Client, directory: Directory) -> None:
        self._client = client
        self._directory = directory
        self._latest = TTLCache[tuple[Place, str], tuple[discord.Interaction, asyncio.Task[bool]]](
            2_000, ttl=_TOKEN_SECONDS
        )

    async def respond(
        self, interaction: discord.Interaction, kind: int, data: Json | None = None
    ) -> bool:
        """Give the one first answer. False: Discord did not take it, most often for being late."""
        route = Route(
            "POST",
            "/interactions/{webhook_id}/{webhook_token}/callback",
            webhook_id=interaction.id,
            webhook_token=interaction.token,
        )
        try:
            await send(self._client, route, {"type": kind, **({"data": data} if data else {})})
        except DeliveryError as error:
            log.warning("Discord did not take the answer to an interaction: %r", error)
            return False
        return True

    def remember(
        self, place: Place, interaction: discord.Interaction, answered: asyncio.Task[bool]
    ) -> None:
        self._latest[place, str(interaction.user.id)] = (interaction, answered)

    async def answer(self, interaction: discord.Interaction, card: Card, replace: bool) -> None:
        """Show a card as the first answer to a click."""
        parts = await _parts_of(card)
        if not parts or isinstance(parts[0], File):
            taken = await self.respond(interaction, ACKNOWLEDGE)
        else:
            updates = replace and is_private(interaction.message)
            body = draw(parts[0], post_id=_WHISPER, flags=0 if updates else PRIVATE)
            if taken := await self.respond(interaction, UPDATE if updates else MESSAGE, body):
                del parts[0]
        await self._show(parts, str(interaction.user.id), interaction if taken else None)

    async def follow(self, interaction: discord.Interaction, card: Card, answered: bool) -> None:
        user_id = str(interaction.user.id)
        await self._show(await _parts_of(card), user_id, interaction if answered else None)

    async def whisper(self, place: Place, account_key: str, card: Card) -> None:
        user_id = account_key.partition(":")[2]
        through = None
        if latest := self._latest.get((place, user_id)):
            taken = await asyncio.shield(latest[1])
            through = latest[0] if taken else None
        await self._show(await _parts_of(card), user_id, through)

    async def _show(
        self, parts: list[Part], user_id: str, through: discord.Interaction | None
    ) -> None:
        for part in parts:
            file = part if isinstance(part, File) else None
            body = file_body(part) if isinstance(part, File) else draw(part, post_id=_WHISPER)
            if through:
                route = Route(
                    "POST",
                    "/webhooks/{webhook_id}/{webhook_token}",
                    webhook_id=through.application_id,
                    webhook_token=through.token,
                )
                try:
                    flags = body.get("flags", 0) | PRIVATE
                    await send(self._client, route, body | {"flags": flags}, file)
                    continue
                except (Unreachable, Rejected):
                    through = None
            place = await self._directory.fetch_direct_place(user_id)
            route = Route("POST", "/channels/{channel_id}/messages", channel_id=place.channel)
            once = {"nonce": secrets.token_hex(10), "enforce_nonce": True}
            await send(self._client, route, body | once, file)
