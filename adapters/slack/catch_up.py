"""Reading what was said while no socket was open. Slack replays nothing.

A channel's history tells the time of each thread's last reply, so only threads with news are read.
"""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any

from cachetools import FIFOCache

from adapters.slack.api import Api, Json, next_cursor
from adapters.slack.reading import place_of
from core.delivery.events import Gap
from core.delivery.places import Place
from core.delivery.surface import DeliveryError, SlowDown, Unavailable

log = logging.getLogger(__name__)
_CALLS_A_MINUTE = 40
"""Each method has 50, and live threads need some of them."""
_OF_A_STARTER = ("ts", "thread_ts", "reply_count", "latest_reply")


class History:
    """Patient, paced reading. It outlasts a catch-up, so the next does not read the same again."""

    def __init__(self, api: Api) -> None:
        self.read_until = FIFOCache[Place, float](5_000)
        """Each thread's last reply, when a catch-up read it."""
        self._api = api
        self._calls = defaultdict[str, deque[float]](lambda: deque(maxlen=_CALLS_A_MINUTE))

    async def fetch_page(self, method: str, *, paced: bool = True, **query: Any) -> Json:
        """However long that takes. The page of a place that is closed to the bot is empty."""
        backoff, calls = 0.25, self._calls[method]
        while True:
            if paced and len(calls) == _CALLS_A_MINUTE:
                await asyncio.sleep(calls[0] + 60 - time.monotonic())
            calls.append(time.monotonic())
            try:
                return await self._api.call(method, limit=999, **query)
            except SlowDown as limit:
                await asyncio.sleep(limit.seconds)
            except Unavailable:
                await asyncio.sleep(backoff := min(backoff * 2, 30))
            except DeliveryError as error:
                log.info("Cannot catch up on %s: %r", query, error)
                return {}

    async def items(self, method: str, key: str, **query: Any) -> AsyncIterator[Json]:
        cursor = None
        while True:
            page = await self.fetch_page(method, cursor=cursor, **query)
            for item in page.get(key, ()):
                yield item
            if not (cursor := next_cursor(page)):
                return


class CatchUp:
    def __init__(
        self, history: History, gap: Gap, take: Callable[[str, Json], Awaitable[None]]
    ) -> None:
        self._history = history
        self._gap = gap
        self._take = take
        self._unread = {*gap.threads, *gap.quiet_threads}
        self._unseen = set(self._unread)
        """Threads whose starter no page has shown yet."""
        self._with_news: asyncio.PriorityQueue[tuple[bool, float, str]] = asyncio.PriorityQueue()
        """The bot's own threads come first, and among them the last to have had a reply."""

    async def run(self) -> None:
        async with asyncio.TaskGroup() as both:
            reading = both.create_task(self._read_threads_with_news())
            await self._read_channels()
            await self._with_news.join()
            reading.cancel()
        self._unread.clear()

    async def read_ahead_of(self, place: Place) -> None:
        """Someone speaks in a thread that is still to be read. What they said before goes first."""
        if place in self._unread:
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._read_thread(place, paced=False)

    async def _read_channels(self) -> None:
        live = self._unseen_starters(self._gap.threads)
        for channel in self._gap.channels:
            await self._read_channel(channel, live[channel])
        for place in self._unseen.intersection(self._gap.threads):
            self._with_news.put_nowait((False, 0, place.key))
        kinds = {"types": "public_channel,private_channel,im,mpim", "exclude_archived": True}
        async for other in self._history.items("users.conversations", "channels", **kinds):
            if other["id"] not in self._gap.channels:
                await self._read_channel(other["id"], [])
        for channel, starters in self._unseen_starters(self._gap.quiet_threads).items():
            await self._read_channel(channel, starters, latest=max(starters) + 1)

    def _unseen_starters(self, threads: tuple[Place, ...]) -> defaultdict[str, list[float]]:
        starters = defaultdict(list)
        for place in self._unseen.intersection(threads):
            starters[place.channel].append(float(place.thread))
        return starters

    async def _read_channel(
        self, channel: str, starters: list[float], latest: float | None = None
    ) -> None:
        newest_first = await self._fetch_history(channel, starters, latest)
        for raw in reversed(newest_first):
            place = place_of(channel, raw)
            if place.thread == raw["ts"] and float(raw["ts"]) >= self._gap.since:
                await self._take(channel, raw)
                self._unread.add(place)
        last_replies: dict[Place, float] = {}
        for raw in newest_first:
            place = place_of(channel, raw)
            if place.thread == raw["ts"]:
                self._unseen.discard(place)
                unknown = "inf" if raw.get("reply_count") else 0
                last_replies[place] = float(raw.get("latest_reply", unknown))
            elif float(raw["ts"]) >= self._gap.since:  # A reply that was also sent to the channel.
                last_replies.setdefault(place, float(raw["ts"]))
        for place, at in last_replies.items():
            if at >= self._gap.since and at > self._history.read_until.get(place, 0):
                self._with_news.put_nowait((place not in self._unread, -at, place.key))
            else:
                self._unread.discard(place)

    async def _fetch_history(
        self, channel: str, starters: list[float], latest: float | None
    ) -> list[Json]:
        """The gap, and then the pages with those starters. What lies between them is skipped."""
        since, cursor = self._gap.since, None
        oldest = min([since, *(at - 1 for at in starters)])
        where: Json = {"channel": channel, "oldest": f"{oldest:.6f}"}
        wanted: list[Json] = []
        while True:
            span: Json = {"cursor": cursor, "latest": latest and f"{latest:.6f}"}
            page = await self._history.fetch_page("conversations.history", **where, **span)
            messages = page.get("messages", [])
            for raw in messages:
                if float(raw["ts"]) >= since:
                    wanted.append(raw)
                elif raw.get("reply_count") or place_of(channel, raw) in self._unseen:
                    wanted.append({key: raw[key] for key in _OF_A_STARTER if key in raw})
            if not (cursor := next_cursor(page)):
                return wanted
            if messages and (reached := float(messages[-1]["ts"])) < since:
                if not (starters := [at for at in starters if at < reached]):
                    return wanted
                cursor, latest = None, min(reached, max(starters) + 1)

    async def _read_threads_with_news(self) -> None:
        while True:
            *_, key = await self._with_news.get()
            try:
                await self._read_thread(Place.parse(key))
            finally:
                self._with_news.task_done()

    async def _read_thread(self, place: Place, paced: bool = True) -> None:
        where = {"channel": place.channel, "ts": place.thread, "oldest": f"{self._gap.since:.6f}"}
        replies = self._history.items("conversations.replies", "messages", paced=paced, **where)
        newest = 0.0
        async for raw in replies:
            if (at := float(raw["ts"])) >= self._gap.since:
                await self._take(place.channel, raw)
                newest = max(newest, at)
        self._history.read_until[place] = newest
        self._unread.discard(place)
