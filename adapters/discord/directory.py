"""Channels, threads and members: where a message belongs, and who can read it."""

import asyncio
from typing import Literal

import discord
from cachetools import TTLCache

from adapters.discord.connection import Connection
from adapters.discord.rest import delivery_errors
from core.delivery.places import Place
from core.delivery.surface import Channel, Unavailable, Unreachable

NAME = "discord"
AnyChannel = discord.abc.GuildChannel | discord.Thread | discord.abc.PrivateChannel
_ROLE_SECONDS = 30
"""Without the Server Members intent, nothing tells the bot that someone's roles have changed."""


def snowflake(text: str) -> int:
    if not text.isdecimal():
        raise Unreachable(f"{text} is not a Discord id")
    return int(text)


class Directory:
    def __init__(self, client: Connection) -> None:
        self._client = client
        # discord.py keeps neither archived threads nor most direct messages.
        self._unlisted = TTLCache[int, discord.Thread | discord.DMChannel](2_000, ttl=86_400)
        self._members = TTLCache[tuple[int, int], discord.Member | Literal[False]](
            2_000, ttl=_ROLE_SECONDS
        )
        # A board asks about the same places again and again.
        self._closed = TTLCache[str, bool](2_000, ttl=_ROLE_SECONDS)
        self._in_threads = TTLCache[tuple[int, int], bool](20_000, ttl=_ROLE_SECONDS)

    def notice(self, seen: object) -> None:
        """Keep what an event says of its author or its channel, to save asking."""
        if isinstance(seen, discord.Member):
            self._members[seen.guild.id, seen.id] = seen
        elif isinstance(seen, discord.Thread) or (
            isinstance(seen, discord.DMChannel) and seen.recipient
        ):
            self._unlisted[seen.id] = seen

    def get(self, channel_id: int) -> AnyChannel | None:
        return self._unlisted.get(channel_id) or self._client.get_channel(channel_id)

    async def fetch(self, channel_id: int) -> AnyChannel:
        await self._client.guilds_known.wait()
        if (channel := self.get(channel_id)) is None:
            with delivery_errors():
                channel = await self._client.fetch_channel(channel_id)
            self.notice(channel)
        return channel

    async def fetch_place(self, channel_id: int, message_id: int | None = None) -> Place:
        """With a message, the thread that would hang from it, where there can be one."""
        channel = await self.fetch(channel_id)
        if isinstance(channel, discord.Thread):
            return Place(NAME, str(channel.parent_id), str(channel.id))
        hangs = message_id and isinstance(channel, discord.TextChannel)
        return Place(NAME, str(channel_id), str(message_id) if hangs else "")

    async def fetch_channel(self, channel_id: str) -> Channel:
        channel = await self.fetch(snowflake(channel_id))
        if isinstance(channel, discord.abc.PrivateChannel):
            return Channel("direct message", direct=True, threads=False)
        public = (
            isinstance(channel, discord.abc.GuildChannel)
            and channel.permissions_for(channel.guild.default_role).view_channel
            and not any(rule.view_channel is False for rule in channel.overwrites.values())
        )
        threads = not isinstance(channel, discord.VoiceChannel | discord.StageChannel)
        return Channel(channel.name, public=public, threads=threads)

    async def _fetch_member(self, guild: discord.Guild, user_id: int) -> discord.Member | None:
        if (member := self._members.get((guild.id, user_id))) is None:
            with delivery_errors():
                try:
                    member = await guild.fetch_member(user_id)
                except discord.NotFound:
                    member = False
            self._members[guild.id, user_id] = member
        return member or None

    async def fetch_groups(self, account_id: str) -> frozenset[str]:
        await self._client.guilds_known.wait()
        guilds = [guild for guild in self._client.guilds if not guild.unavailable]
        user_id = snowflake(account_id)
        members = await asyncio.gather(*(self._fetch_member(guild, user_id) for guild in guilds))
        if not any(members) and len(guilds) < len(self._client.guilds):
            raise Unavailable("a server is in an outage")
        return frozenset(f"{NAME}:role:{role.id}" for m in members if m for role in m.roles)

    async def fetch_can_read(self, account_id: str, place: Place) -> bool:
        if self._closed.get(place.channel):
            return False
        try:
            channel = await self.fetch(snowflake(place.channel))
        except Unreachable:
            self._closed[place.channel] = True
            raise
        if not isinstance(channel, discord.abc.GuildChannel):
            return account_id in (await self.fetch_readers(place) or ())
        member = await self._fetch_member(channel.guild, snowflake(account_id))
        if member is None:
            return False
        allowed = channel.permissions_for(member)
        if not (allowed.view_channel and allowed.read_message_history):
            return False
        if not place.thread or allowed.manage_threads:
            return True
        key = snowflake(place.thread), member.id
        if (inside := self._in_threads.get(key)) is None:
            inside = self._in_threads[key] = await self._fetch_is_in_thread(channel.id, *key)
        return inside

    async def _fetch_is_in_thread(self, channel_id: int, thread_id: int, user_id: int) -> bool:
        with delivery_errors():
            try:
                thread = self.get(thread_id) or await self._client.fetch_channel(thread_id)
            except discord.NotFound:
                return await self._has_message(channel_id, thread_id)
            self.notice(thread)
            if isinstance(thread, discord.Thread) and thread.is_private():
                try:
                    await thread.fetch_member(user_id)
                except discord.NotFound:
                    return False
        return True

    async def _has_message(self, channel_id: int, message_id: int) -> bool:
        """Tells a thread yet to be opened from a deleted one, which may have been private."""
        try:
            await self._client.http.get_message(channel_id, message_id)
        except discord.NotFound:
            return False
        return True

    async def fetch_readers(self, place: Place) -> frozenset[str] | None:
        """A server's members can be listed only with the Server Members intent."""
        channel = await self.fetch(snowflake(place.channel))
        if isinstance(channel, discord.DMChannel):
            return frozenset(str(user.id) for user in channel.recipients if not user.bot)
        return None

    async def fetch_audience(self, place: Place) -> Place:
        channel = Place(NAME, place.channel)
        if not place.thread:
            return channel
        thread_id = snowflake(place.thread)
        with delivery_errors():
            try:
                thread = self.get(thread_id) or await self._client.fetch_channel(thread_id)
            except discord.NotFound:
                unopened = await self._has_message(snowflake(place.channel), thread_id)
                return channel if unopened else place
        self.notice(thread)
        return place if isinstance(thread, discord.Thread) and thread.is_private() else channel

    async def fetch_open_to(self, channel_id: str, other_id: str) -> bool:
        channel, other = [await self.fetch(snowflake(each)) for each in (channel_id, other_id)]
        return (
            isinstance(channel, discord.abc.GuildChannel)
            and isinstance(other, discord.abc.GuildChannel)
            and channel.guild.id == other.guild.id
            and (await self.fetch_channel(channel_id)).public
            and channel.permissions_for(channel.guild.default_role).read_message_history
            and not any(rule.read_message_history is False for rule in channel.overwrites.values())
        )

    async def fetch_direct_place(self, account_id: str) -> Place:
        with delivery_errors():
            channel = await self._client.create_dm(discord.Object(snowflake(account_id)))
        self.notice(channel)
        return Place(NAME, str(channel.id))

    def link_to(self, place: Place) -> str:
        channel = self.get(int(place.channel)) if place.channel.isdecimal() else None
        if isinstance(channel, discord.abc.GuildChannel):
            return f"https://discord.com/channels/{channel.guild.id}/{place.thread or channel.id}"
        return f"https://discord.com/channels/@me/{place.channel}"
