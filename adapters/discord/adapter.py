"""Discord as a `Surface`."""

from collections.abc import Mapping

from adapters.discord import drawing, files, slash
from adapters.discord.connection import Connection
from adapters.discord.directory import NAME, Directory
from adapters.discord.interactions import Interactions
from adapters.discord.listening import Listening
from adapters.discord.posting import Posting
from adapters.discord.private import Private
from adapters.discord.reading import Reading
from core.config.platforms import DiscordConfig
from core.delivery.cards import Card, File
from core.delivery.events import Attachment, Quote, Receiver
from core.delivery.places import Place
from core.delivery.surface import Channel


class DiscordAdapter:
    name = NAME
    limits = drawing.LIMITS

    def __init__(
        self, config: DiscordConfig, receiver: Receiver, commands: Mapping[str, str]
    ) -> None:
        self._client = client = Connection(config)
        self._directory = directory = Directory(client)
        self._reading = reading = Reading(client, directory)
        self._posting = Posting(client, directory, reading)
        self._private = Private(client, directory)
        self._listening = Listening(client, directory, reading, receiver)
        self._interactions = Interactions(directory, reading, self._private, receiver, commands)

    @property
    def connected(self) -> bool:
        return self._client.online.is_set() and not self._client.token_refused

    async def start(self) -> None:
        self._client.event(self._interactions.on_interaction)
        self._listening.start()
        try:
            await self._client.open()
        except BaseException:
            await self.close()
            raise
        self._interactions.tasks.spawn(slash.sync(self._client))
        self._interactions.tasks.spawn(self._client.keep_checking_token())

    async def close(self) -> None:
        await self._listening.close()
        await self._interactions.tasks.close()
        await self._client.shut()

    def now(self) -> float:
        return self._client.clock.now()

    def fits(self, card: Card) -> bool:
        return drawing.fits(card)

    async def post(self, place: Place, card: Card, post_id: str) -> str:
        return await self._posting.post(place, card, post_id)

    async def upload(self, place: Place, file: File, post_id: str) -> str:
        return await self._posting.post(place, file, post_id)

    async def find(self, place: Place, part: Card | File, post_id: str, since: float) -> str | None:
        return await self._posting.find(place, post_id, since)

    async def edit(self, place: Place, message_id: str, card: Card) -> None:
        await self._posting.edit(place, message_id, card)

    async def delete(self, place: Place, message_id: str) -> None:
        await self._posting.delete(place, message_id)

    async def whisper(self, place: Place, account_key: str, card: Card) -> None:
        await self._private.whisper(place, account_key, card)

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        return await files.download(self._client, attachment, max_bytes)

    async def fetch_thread(self, place: Place, before: str) -> list[Quote]:
        return await self._reading.fetch_thread(place, before)

    async def fetch_channel(self, channel: str) -> Channel:
        return await self._directory.fetch_channel(channel)

    async def fetch_is_shared(self, channel: str) -> bool:
        """Never: a Discord channel belongs to one server."""
        return False

    async def fetch_groups(self, account_id: str) -> frozenset[str]:
        return await self._directory.fetch_groups(account_id)

    async def fetch_can_read(self, account_id: str, place: Place) -> bool:
        return await self._directory.fetch_can_read(account_id, place)

    async def fetch_readers(self, place: Place) -> frozenset[str] | None:
        return await self._directory.fetch_readers(place)

    async def fetch_audience(self, place: Place) -> Place:
        return await self._directory.fetch_audience(place)

    async def fetch_open_to(self, channel: str, other: str) -> bool:
        return await self._directory.fetch_open_to(channel, other)

    async def fetch_direct_place(self, account_id: str) -> Place:
        return await self._directory.fetch_direct_place(account_id)

    def link_to(self, place: Place) -> str:
        return self._directory.link_to(place)
