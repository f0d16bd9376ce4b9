"""Slack as a `Surface`."""

import asyncio
import logging
from collections.abc import AsyncIterator

from adapters.slack import blocks
from adapters.slack.api import Api, Json
from adapters.slack.connection import Connection
from adapters.slack.files import Files
from adapters.slack.installation import lacking_scopes, sign_in, unreachable
from adapters.slack.listeners import Listeners
from adapters.slack.private import Private
from adapters.slack.reading import is_from_a_person
from adapters.slack.workspace import Workspace
from core.config.platforms import SlackConfig
from core.delivery.cards import Card, File
from core.delivery.events import Attachment, Quote, Receiver
from core.delivery.places import Place
from core.delivery.surface import Channel, DeliveryError, Limits, Rate, Unreachable
from core.tasks import Tasks

log = logging.getLogger(__name__)
_CLOCK_SKEW_SECONDS = 300
"""A lost post is looked for from this long before it was sent."""


class SlackAdapter:
    name = "slack"
    limits = Limits(
        text=10_000,
        buttons=15,
        menu=40,
        messages=4,
        file_bytes=100_000_000,
        rates=(
            Rate(("post",), 60, 60, per="channel", burst=10),
            Rate(("post",), 300, 60),
            Rate(("edit",), 50, 60),
            Rate(("delete",), 50, 60),
            Rate(("upload",), 100, 60),
            Rate(("find",), 20, 60),  # Of 50, shared with catching up and reading threads.
        ),
    )

    def __init__(self, config: SlackConfig, receiver: Receiver) -> None:
        self._config = config
        self._receiver = receiver
        self._tasks = Tasks()
        self._connection: Connection | None = None

    @property
    def connected(self) -> bool:
        return bool(self._connection and self._connection.is_open and not self._api.token_refused)

    async def start(self) -> None:
        self._api = Api(self._config)
        try:
            await self._connect()
        except BaseException as error:
            await self.close()
            await self._api.close()
            if isinstance(error, DeliveryError):
                raise unreachable(self._api, error) from error
            raise

    async def _connect(self) -> None:
        api, receiver, tasks = self._api, self._receiver, self._tasks
        self._me, url = await sign_in(api)
        if lacking := lacking_scopes(api):
            log.warning("%s", lacking)
        self._files = Files(api)
        self._private = Private(api, self)
        self._workspace = Workspace(api, self._me, tasks)
        listeners = Listeners(api, self._me, receiver, self._workspace, self._private, tasks)
        self._reader = listeners.reader
        self._connection = Connection(api, receiver, listeners, self._workspace, tasks)
        await self._connection.start(url)

    async def close(self) -> None:
        await self._tasks.close()
        if self._connection:
            await self._connection.close()
            await self._api.close()

    def now(self) -> float:
        return self._api.clock.now()

    def fits(self, card: Card) -> bool:
        return blocks.fits(card)

    async def post(self, place: Place, card: Card, post_id: str) -> str:
        try:
            posted = await self._api.call(
                "chat.postMessage",
                channel=place.channel,
                thread_ts=place.thread or None,
                metadata={"event_type": "threadhand_post", "event_payload": {"id": post_id}},
                **blocks.message(card),
                **blocks.NO_UNFURLING,
            )
        except Unreachable:
            self._tasks.spawn(self._private.explain_silence(place))
            raise
        if place.thread:
            self._private.open_threads[place] = None
        return str(posted["ts"])

    async def upload(self, place: Place, file: File, post_id: str) -> str:
        return await self._files.upload(place, file, post_id)

    async def find(self, place: Place, part: Card | File, post_id: str, since: float) -> str | None:
        recent = self._read(place, oldest=f"{since - _CLOCK_SKEW_SECONDS:.6f}")
        own = [raw async for raw in recent if raw.get("user") == self._me.user_id]
        if isinstance(part, File):
            return self._files.find(own, part, post_id, since)
        payload = {"id": post_id}
        found = (raw for raw in own if raw.get("metadata", {}).get("event_payload") == payload)
        return next((raw["ts"] for raw in found), None)

    async def edit(self, place: Place, message_id: str, card: Card) -> None:
        content = blocks.message(card)
        await self._api.call(
            "chat.update", channel=place.channel, ts=message_id, parse="none", **content
        )

    async def delete(self, place: Place, message_id: str) -> None:
        await self._api.call("chat.delete", channel=place.channel, ts=message_id)

    async def whisper(self, place: Place, account_key: str, card: Card) -> None:
        await self._private.show(place, account_key.removeprefix("slack:"), card)

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        return await self._files.download(attachment, max_bytes)

    async def fetch_thread(self, place: Place, before: str) -> list[Quote]:
        if place.thread in ("", before):
            return []
        # By `ts`, since Slack repeats the starter on every page.
        earlier = {raw["ts"]: raw async for raw in self._read(place, latest=before)}
        said = [raw for raw in earlier.values() if raw.get("bot_id") or is_from_a_person(raw)]
        return [q for q in await asyncio.gather(*map(self._reader.fetch_quote, said)) if q.text]

    async def fetch_channel(self, channel: str) -> Channel:
        return await self._workspace.channels.fetch(channel)

    async def fetch_is_shared(self, channel: str) -> bool:
        return await self._workspace.fetch_is_shared(channel)

    async def fetch_groups(self, account_id: str) -> frozenset[str]:
        return await self._workspace.fetch_groups(account_id)

    async def fetch_can_read(self, account_id: str, place: Place) -> bool:
        return await self._workspace.fetch_can_read(account_id, place.channel)

    async def fetch_readers(self, place: Place) -> frozenset[str] | None:
        return await self._workspace.fetch_readers(place.channel)

    async def fetch_audience(self, place: Place) -> Place:
        return Place(place.platform, place.channel)

    async def fetch_open_to(self, channel: str, other: str) -> bool:
        return await self._workspace.fetch_open_to(channel, other)

    async def fetch_direct_place(self, account_id: str) -> Place:
        return await self._workspace.direct_places.fetch(account_id)

    def link_to(self, place: Place) -> str:
        message = f"/p{place.thread.replace('.', '')}" if place.thread else ""
        return f"{self._me.url}archives/{place.channel}{message}"

    def _read(self, place: Place, **span: str) -> AsyncIterator[Json]:
        return self._api.items(
            "conversations.replies" if place.thread else "conversations.history",
            "messages",
            channel=place.channel,
            ts=place.thread or None,
            include_all_metadata=True,
            **span,
        )
