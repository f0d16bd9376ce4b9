"""Reading what was said while no socket was open. Slack replays nothing."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from adapters.slack.api import Api, Json, next_cursor
from adapters.slack.reading import place_of
from core.delivery.events import Gap
from core.delivery.places import Place
from core.delivery.surface import DeliveryError, SlowDown, Unavailable

log = logging.getLogger(__name__)
_UNPACED_CALLS = 15
_PACE_SECONDS = 2.0
"""Each method has 50 calls a minute, and live threads need some of them."""


class CatchUp:
    def __init__(self, api: Api, gap: Gap, take: Callable[[str, Json], Awaitable[None]]) -> None:
        self._api = api
        self._gap = gap
        self._take = take
        self._oldest = f"{gap.since:.6f}"
        self._unread = set(gap.threads)
        self._calls: Counter[str] = Counter()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as both:
            both.create_task(self._read_threads())
            both.create_task(self._read_channels())

    async def read_ahead_of(self, place: Place) -> None:
        """Someone speaks in a thread that is still to be read. What they said before goes first."""
        if place in self._unread:
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._read_thread(place, paced=False)

    async def _read_threads(self) -> None:
        for place in self._gap.threads:
            if place in self._unread:
                await self._read_thread(place)

    async def _read_channels(self) -> None:
        for channel in self._gap.channels:
            await self._read_channel(channel)
        kinds = "public_channel,private_channel,im,mpim"
        joined = await self._list(
            "users.conversations", "channels", types=kinds, exclude_archived=True
        )
        for other in joined:
            if other["id"] not in self._gap.channels:
                await self._read_channel(other["id"])

    async def _read_channel(self, channel: str) -> None:
        newest_first = await self._list(
            "conversations.history", "messages", channel=channel, oldest=self._oldest
        )
        for raw in reversed(newest_first):
            place = place_of(channel, raw)
            if place.thread == raw["ts"]:
                await self._take(channel, raw)
            if raw.get("reply_count") or place.thread != raw["ts"]:
                await self._read_thread(place)

    async def _read_thread(self, place: Place, paced: bool = True) -> None:
        where = {"channel": place.channel, "ts": place.thread, "oldest": self._oldest}
        for raw in await self._list("conversations.replies", "messages", paced, **where):
            if float(raw["ts"]) >= self._gap.since:
                await self._take(place.channel, raw)
        self._unread.discard(place)

    async def _list(self, method: str, key: str, paced: bool = True, **query: Any) -> list[Json]:
        """Every page, however long that takes. A place that is closed to the bot has none."""
        items: list[Json] = []
        cursor, backoff = None, 0.25
        while True:
            self._calls[method] += 1
            if paced and self._calls[method] > _UNPACED_CALLS:
                await asyncio.sleep(_PACE_SECONDS)
            try:
                page = await self._api.call(method, cursor=cursor, limit=999, **query)
            except SlowDown as limit:
                await asyncio.sleep(limit.seconds)
            except Unavailable:
                await asyncio.sleep(backoff := min(backoff * 2, 30))
            except DeliveryError as error:
                log.info("Cannot catch up on %s: %r", query, error)
                return items
            else:
                items += page[key]
                if not (cursor := next_cursor(page)):
                    return items
