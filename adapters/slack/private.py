"""Showing a card to one person alone."""

import asyncio
import secrets
import time
from contextlib import suppress

from cachetools import FIFOCache

from adapters.slack import blocks
from adapters.slack.api import Api, Json
from core.delivery.cards import Card, File, Note
from core.delivery.fitting import Part, fit
from core.delivery.places import Place
from core.delivery.surface import DeliveryError, Rejected, Surface, Unreachable

_RESPONSE_SECONDS = 29 * 60
_RESPONSE_USES = 5


class Private:
    def __init__(self, api: Api, surface: Surface) -> None:
        self._api = api
        self._surface = surface
        self._responses = FIFOCache[tuple[Place, str], tuple[str, float, int]](500)
        self.open_threads = FIFOCache[Place, None](2_000)
        """Threads known to have replies. In any other, an ephemeral message is never seen."""

    def note_command(self, place: Place, user_id: str, response_url: str) -> None:
        """A slash command can be answered even where the bot is not a member."""
        until = time.monotonic() + _RESPONSE_SECONDS
        self._responses[place, user_id] = (response_url, until, _RESPONSE_USES)

    async def show(
        self, place: Place | None, user_id: str, card: Card, replacing: str = ""
    ) -> None:
        """`replacing` is the response address of a private message that the card stands in for."""
        for part in await asyncio.to_thread(fit, card, self._surface):
            if isinstance(part, File):
                await self._send_directly(user_id, part)
                part = Card(blocks=(Note(f"`{part.name}` is in your direct messages."),))
            if place is None:
                await self._send_directly(user_id, part)
                continue
            content = blocks.message(part, place.thread)
            url, replacing = replacing, ""
            if url and await self._respond(url, content, replace=True):
                continue
            if (url := self._spend_response(place, user_id)) and await self._respond(url, content):
                continue
            try:
                await self._api.call(
                    "chat.postEphemeral",
                    channel=place.channel,
                    user=user_id,
                    thread_ts=place.thread if await self._has_replies(place) else None,
                    **content,
                )
            except Unreachable:
                await self._send_directly(user_id, part)

    async def explain_silence(self, place: Place) -> None:
        """Tell whoever ran a slash command there that its answer could not be posted."""
        why = Note("I cannot post in this channel. `/invite` me, or message me directly.")
        for user_id in [user_id for where, user_id in self._responses if where == place]:
            if url := self._spend_response(place, user_id):
                with suppress(DeliveryError):
                    await self._respond(url, blocks.message(Card(blocks=(why,))))

    def _spend_response(self, place: Place, user_id: str) -> str:
        url, until, uses = self._responses.get((place, user_id), ("", 0.0, 0))
        if not uses or until < time.monotonic():
            return ""
        self._responses[place, user_id] = url, until, uses - 1
        return url

    async def _respond(self, url: str, content: Json, *, replace: bool = False) -> bool:
        """False when the address has expired."""
        private = {"response_type": "ephemeral", "replace_original": replace}
        try:
            await self._api.send_to(url, json=content | private | blocks.NO_UNFURLING)
        except Rejected:
            return False
        return True

    async def _has_replies(self, place: Place) -> bool:
        if place.thread and place not in self.open_threads:
            with suppress(DeliveryError):
                thread = await self._api.call(
                    "conversations.replies", channel=place.channel, ts=place.thread, limit=1
                )
                if any(message.get("reply_count") for message in thread["messages"]):
                    self.open_threads[place] = None
        return place in self.open_threads

    async def _send_directly(self, user_id: str, part: Part) -> None:
        place = await self._surface.fetch_direct_place(user_id)
        if isinstance(part, File):
            await self._surface.upload(place, part, secrets.token_hex(10))
        else:
            await self._surface.post(place, part, secrets.token_hex(10))
