"""Handing messages to the bot in each channel's order, those missed without a connection first."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import islice

import discord

from adapters.discord.connection import Connection
from adapters.discord.directory import NAME, Directory
from adapters.discord.posting import first_id_at
from adapters.discord.reading import Reading, is_from_a_person
from adapters.discord.rest import delivery_errors
from core.delivery.events import Gap, Receiver, Revision
from core.delivery.surface import DeliveryError, SlowDown, Unavailable
from core.tasks import Tasks

log = logging.getLogger(__name__)
Work = Callable[[], Awaitable[None]]
_HEARD_SECONDS = 30
_READS_A_SECOND = 10
_ARCHIVE_SECONDS = 3600
"""The soonest that a thread archives itself after a message, which takes it off the list."""


class Listening:
    def __init__(
        self, client: Connection, directory: Directory, reading: Reading, receiver: Receiver
    ) -> None:
        self._client = client
        self._directory = directory
        self._reading = reading
        self._receiver = receiver
        self._events: asyncio.Queue[tuple[int, Work] | None] = asyncio.Queue()
        """Work for a channel. None stands for a new gateway session."""
        self._last: dict[int, asyncio.Task[None]] = {}
        self._unread: dict[int, int] = {}
        """Channels still to be caught up on, in order, each with the id to read after."""
        self._reads: list[asyncio.Task[None]] = []
        self._pacing = asyncio.Lock()
        self._sessions_to_read = 0
        self._tasks = Tasks()

    def start(self) -> None:
        client = self._client
        client.event(self.on_connect)
        client.event(self.on_message)
        client.event(self.on_raw_message_edit)
        client.event(self.on_raw_message_delete)
        client.event(self.on_raw_bulk_message_delete)
        self._tasks.spawn(self._distribute())
        self._tasks.spawn(self._keep_saying_heard())

    async def close(self) -> None:
        await self._tasks.close()

    async def on_connect(self) -> None:
        """Only a resumed session is told what it missed, and this is not one."""
        self._sessions_to_read += 1
        self._events.put_nowait(None)

    async def on_message(self, message: discord.Message) -> None:
        if is_from_a_person(message):
            self._directory.notice(message.author)
            self._events.put_nowait((message.channel.id, partial(self._receive, message)))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        """A link preview or a new thread comes as an update too."""
        message, before = event.message, event.cached_message
        changed = message.edited_at and not (before and before.content == message.content)
        if changed and is_from_a_person(message):
            work = partial(self._revise, event.channel_id, message.id, message)
            self._events.put_nowait((event.channel_id, work))

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._deleted(event.channel_id, event.message_id)

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        for message_id in sorted(event.message_ids):
            self._deleted(event.channel_id, message_id)

    def _deleted(self, channel_id: int, message_id: int) -> None:
        self._events.put_nowait((channel_id, partial(self._revise, channel_id, message_id, None)))

    async def _receive(self, message: discord.Message) -> None:
        read = await self._reading.fetch_message(message)
        if read.addressed or read.text or read.attachments or read.quotes:
            await self._receiver.receive(read)

    async def _revise(self, channel_id: int, message_id: int, now: discord.Message | None) -> None:
        place = await self._directory.fetch_place(channel_id, message_id)
        text = self._reading.text_of(now.content, now.mentions) if now else None
        await self._receiver.revise(Revision(place, str(message_id), text))

    async def _distribute(self) -> None:
        while True:
            if event := await self._events.get():
                self._read_first(event[0])
                self._queue(*event)
            else:
                await asyncio.wait([self._tasks.spawn(self._begin_catching_up())])

    def _queue(self, channel_id: int, work: Work) -> asyncio.Task[None]:
        task = self._tasks.spawn(self._run(channel_id, work, self._last.get(channel_id)))
        self._last[channel_id] = task
        return task

    async def _run(self, channel_id: int, work: Work, previous: asyncio.Task[None] | None) -> None:
        """Discord sends nothing twice, so a failed look-up is tried until it works."""
        pause = 0.25
        try:
            if previous:
                await asyncio.wait([previous])
            while True:
                try:
                    return await work()
                except (Unavailable, SlowDown) as error:
                    log.warning("Will read channel %s again: %r", channel_id, error)
                    await asyncio.sleep(getattr(error, "seconds", pause))
                    pause = min(pause * 2, 30)
        except DeliveryError as error:
            log.info("Cannot read channel %s: %r", channel_id, error)
        finally:
            if self._last.get(channel_id) is asyncio.current_task():
                del self._last[channel_id]

    async def _begin_catching_up(self) -> None:
        now = self._client.clock.now()
        gap = await self._receiver.gap(NAME, now)
        await self._client.guilds_known.wait()
        if gap:
            after = first_id_at(gap.since)
            # What an earlier session has still to read keeps its place, after the newest news.
            news = dict.fromkeys(self._channels_to_read(gap, after, now), after)
            self._unread = news | self._unread
        self._tasks.spawn(self._finish_catching_up(now))

    def _channels_to_read(self, gap: Gap, after: int, now: float) -> list[int]:
        """A server tells its channels' newest ids. Archived threads and direct messages do not."""
        listed = {
            channel.id: (getattr(channel, "last_message_id", None) or 0) > after
            and isinstance(channel, discord.abc.Messageable)
            and self._can_read(channel)
            for guild in self._client.guilds
            for channel in (*guild.channels, *guild.threads)
        }
        quiet = gap.quiet_threads if now - gap.since > _ARCHIVE_SECONDS else ()
        used = [*map(int, gap.channels), *(int(place.thread) for place in (*gap.threads, *quiet))]
        unlisted = [channel_id for channel_id in used if channel_id not in listed]
        return [*(channel_id for channel_id, news in listed.items() if news), *unlisted]

    def _can_read(self, channel: discord.abc.GuildChannel | discord.Thread) -> bool:
        holder = channel.parent if isinstance(channel, discord.Thread) else channel
        return bool(holder and holder.permissions_for(channel.guild.me).view_channel)

    def _read_first(self, channel_id: int) -> None:
        """What was missed in a channel goes before anything that is said there now."""
        if (after := self._unread.pop(channel_id, None)) is not None:
            self._reads.append(self._queue(channel_id, partial(self._read, channel_id, after)))

    async def _read(self, channel_id: int, after: int) -> None:
        channel = self._client.get_partial_messageable(channel_id)
        with delivery_errors():
            async for message in channel.history(limit=None, after=discord.Object(after)):
                if is_from_a_person(message):
                    await self._receive(message)
                    if message.edited_at:
                        await self._revise(channel_id, message.id, message)

    async def _finish_catching_up(self, connected_at: float) -> None:
        async with self._pacing:
            while self._unread:
                for channel_id in list(islice(self._unread, _READS_A_SECOND)):
                    self._read_first(channel_id)
                await asyncio.sleep(1 if self._unread else 0)
        await asyncio.gather(*self._reads, return_exceptions=True)
        self._reads = [read for read in self._reads if not read.done()]
        self._sessions_to_read -= 1
        await self._say_heard(connected_at)

    async def _say_heard(self, until: float) -> None:
        if self._client.online.is_set() and not self._sessions_to_read:
            await self._receiver.heard(NAME, until)

    async def _keep_saying_heard(self) -> None:
        """`latency` is measured anew at each answered heartbeat, which a dead socket never has."""
        while True:
            until, latency = self._client.clock.now(), self._client.latency
            await asyncio.sleep(_HEARD_SECONDS)
            answered = math.isfinite(self._client.latency) and self._client.latency != latency
            if waiting := list(self._last.values()):
                await asyncio.wait(waiting)
            if answered:
                await self._say_heard(until)
