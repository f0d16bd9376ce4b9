"""Writing the bot's messages: opening and waking threads, and finding a post that went missing."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import discord
from cachetools import TTLCache
from discord.http import Route

from adapters.discord import rest
from adapters.discord.connection import Connection
from adapters.discord.directory import Directory, snowflake
from adapters.discord.drawing import SILENT, Json, draw, label_text, mark_of
from adapters.discord.reading import Reading
from adapters.discord.rest import code_of, delivery_errors, file_body, send
from core.delivery.cards import Card, File
from core.delivery.places import Place
from core.delivery.plain import card_text
from core.delivery.surface import Gone, Rejected, Unreachable

_MESSAGES = "/channels/{channel_id}/messages"
_MESSAGE = "/channels/{channel_id}/messages/{message_id}"
_CLOCK_SLACK = 300
_ARCHIVE_MINUTES = 4320


def first_id_at(moment: float) -> int:
    return discord.utils.time_snowflake(datetime.fromtimestamp(moment, UTC))


class Posting:
    def __init__(self, client: Connection, directory: Directory, reading: Reading) -> None:
        self._client = client
        self._directory = directory
        self._reading = reading
        self._opened = TTLCache[int, bool](2_000, ttl=86_400)

    async def _locate(self, place: Place) -> tuple[Any, int]:
        """The place's channel, and the id of the channel or thread that holds its messages."""
        channel = await self._directory.fetch(snowflake(place.channel))
        threaded = place.thread and isinstance(channel, discord.TextChannel | discord.ForumChannel)
        return channel, snowflake(place.thread) if threaded else channel.id

    async def post(self, place: Place, part: Card | File, post_id: str) -> str:
        channel, target = await self._locate(place)
        if isinstance(part, File):
            file, name, body = part, part.name, file_body(part, f"{part.name[-200:]} {post_id}")
        else:
            file, body = None, draw(part, post_id=post_id)
            name = part.title or self._reading.get_words(target) or card_text(part)
        pings = any(body["allowed_mentions"].values())
        if not pings and not isinstance(channel, discord.DMChannel):
            body["flags"] = body.get("flags", 0) | SILENT
        thread = {"name": label_text(name.strip() or "Threadhand", 100)}
        if isinstance(channel, discord.ForumChannel) and target == channel.id:
            route = Route("POST", "/channels/{channel_id}/threads", channel_id=target)
            return str((await send(self._client, route, {**thread, "message": body}, file))["id"])
        unopened = None
        if isinstance(channel, discord.TextChannel) and target != channel.id:
            unopened = await self._open(channel.id, target, thread)
        body |= {"nonce": post_id, "enforce_nonce": True}
        try:
            route = Route("POST", _MESSAGES, channel_id=target)
            return str((await send(self._client, route, body, file))["id"])
        except Unreachable as error:
            self._opened.pop(target, None)
            raise (unopened or error) from None

    async def _open(self, channel_id: int, thread_id: int, thread: Json) -> Unreachable | None:
        """Returns why it could not be opened. It may be there even so, archived."""
        if self._opened.get(thread_id) or self._directory.get(thread_id):
            return None
        route = Route("POST", f"{_MESSAGE}/threads", channel_id=channel_id, message_id=thread_id)
        try:
            await send(self._client, route, {**thread, "auto_archive_duration": _ARCHIVE_MINUTES})
        except (Gone, Unreachable) as error:
            return Unreachable(f"could not open a thread: {error}")
        except Rejected as error:
            if code_of(error) != rest.THREAD_EXISTS:
                raise
        self._opened[thread_id] = True
        return None

    async def edit(self, place: Place, message_id: str, card: Card) -> None:
        async def call(target: int) -> None:
            route = Route("PATCH", _MESSAGE, channel_id=target, message_id=message_id)
            await send(self._client, route, draw(card))

        await self._change(place, message_id, call)

    async def delete(self, place: Place, message_id: str) -> None:
        async def call(target: int) -> None:
            with delivery_errors():
                await self._client.http.delete_message(target, message_id)

        await self._change(place, message_id, call)

    async def _change(
        self, place: Place, message_id: str, call: Callable[[int], Awaitable[None]]
    ) -> None:
        channel, target = await self._locate(place)
        if isinstance(channel, discord.ForumChannel) and target == channel.id:
            target = snowflake(message_id)
        try:
            await call(target)
        except Unreachable as error:
            if code_of(error) != rest.ARCHIVED:
                raise
            with delivery_errors():
                await self._client.http.edit_channel(target, archived=False)
            await call(target)

    async def find(self, place: Place, post_id: str, since: float) -> str | None:
        """History holds no nonces, so a post is known by the mark that it was given."""
        channel, target = await self._locate(place)
        after = first_id_at(since - _CLOCK_SLACK)
        if not isinstance(channel, discord.ForumChannel) or target != channel.id:
            return await self._search(target, after, post_id)
        for thread in channel.threads:
            ours = thread.owner_id == self._client.own_id and thread.id > after
            if ours and (found := await self._search(thread.id, after, post_id)):
                return found
        return None

    async def _search(self, channel_id: int, after: int, post_id: str) -> str | None:
        with delivery_errors(), suppress(discord.NotFound):
            while page := await self._client.http.logs_from(channel_id, 100, after=after):
                for message in page:
                    if self._is_marked(message, post_id):
                        return str(message["id"])
                if len(page) < 100:
                    break
                after = int(page[0]["id"])
        return None

    def _is_marked(self, message: Any, post_id: str) -> bool:
        return int(message["author"]["id"]) == self._client.own_id and (
            any(part.get("id") == mark_of(post_id) for part in message.get("components", ()))
            or any(file.get("description", "").endswith(post_id) for file in message["attachments"])
        )
