"""Discord's messages as the core's: text as it was typed, quotes and attachments."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from itertools import chain

import discord

from adapters.discord.connection import Connection
from adapters.discord.directory import NAME, Directory, snowflake
from adapters.discord.files import attachment_of
from adapters.discord.rest import delivery_errors
from core.access.people import Account
from core.delivery.events import Attachment, Message, Quote
from core.delivery.places import Place
from core.delivery.surface import DeliveryError

_SPOKEN = (discord.MessageType.default, discord.MessageType.reply)
_TOKEN = re.compile(r"(`+).*?\1|<(@!?|@&|#)(\d+)>((?: ?[:,](?=\s))? ?)|<a?(:\w+:)\d+>", re.S)
_THREAD_MESSAGES = 200
_MOST_LOOKED_UP = 10
_COMMENT_DELAY = timedelta(seconds=5)


def account_of(user: discord.User | discord.Member) -> Account:
    return Account(NAME, str(user.id), user.display_name)


def is_from_a_person(message: discord.Message) -> bool:
    return message.type in _SPOKEN and not message.author.bot and not message.webhook_id


def _ids_in(content: str) -> list[int]:
    """The people and roles that are mentioned outside code."""
    tokens = (token for token in _TOKEN.finditer(content) if token[2] and token[2] != "#")
    return list(dict.fromkeys(int(token[3]) for token in tokens))


class Reading:
    def __init__(self, client: Connection, directory: Directory) -> None:
        self._client = client
        self._directory = directory

    def _own_ids(self) -> set[int]:
        """Discord's picker offers the bot's role beside the bot, under the same name."""
        roles = (guild.self_role for guild in self._client.guilds)
        return {self._client.own_id, *(role.id for role in roles if role)}

    def text_of(self, content: str, users: Iterable[discord.User | discord.Member]) -> str:
        names = {user.id: user.display_name for user in users}

        def readable(token: re.Match[str]) -> str:
            _, kind, number, after, emoji = token.groups()
            if not kind:
                return emoji or token[0]
            if (target := int(number)) in self._own_ids():
                return ""
            if kind == "#":
                name = getattr(self._directory.get(target), "name", None)
            else:
                roles = (guild.get_role(target) for guild in self._client.guilds)
                name = names.get(target) or next((role.name for role in roles if role), None)
            return f"{kind[0]}{name or number}{after}"

        return _TOKEN.sub(readable, content).strip()

    def get_words(self, message_id: int) -> str:
        """The text of a message that discord.py has cached, or nothing."""
        message = discord.utils.get(self._client.cached_messages, id=message_id)
        return self.text_of(message.content, message.mentions) if message else ""

    async def fetch_users_in(self, content: str) -> list[discord.User]:
        """The people whom a slash command's text mentions; it comes with their ids alone."""
        users = []
        for number in _ids_in(content)[:_MOST_LOOKED_UP]:
            with suppress(DeliveryError), delivery_errors():
                users.append(await self._client.fetch_user(number))
        return [user for user in users if user.id != self._client.own_id]

    async def fetch_message(self, message: discord.Message) -> Message:
        place = await self._directory.fetch_place(message.channel.id, message.id)
        direct = isinstance(self._directory.get(int(place.channel)), discord.DMChannel)
        written = _ids_in(message.content)
        # A reply that pings the bot has it among the mentions, and not in the text.
        named = {*written, *(user.id for user in message.mentions)}
        earlier = self._answered_by(message)
        return Message(
            id=str(message.id),
            place=place,
            author=account_of(message.author),
            text=self.text_of(message.content, message.mentions),
            sent_at=message.created_at.timestamp(),
            addressed=direct or not named.isdisjoint(self._own_ids()),
            direct=direct,
            mentions=tuple(
                account_of(user)
                for user in message.mentions
                if user.id != self._client.own_id and user.id in written
            ),
            attachments=self._files(message, *earlier),
            quotes=(*(q for each in earlier for q in self._quotes(each)), *self._forwards(message)),
        )

    def _answered_by(self, message: discord.Message) -> list[discord.Message]:
        """What it replies to. The comment on a forward is a message of its own, sent just after."""
        replied = message.reference and message.reference.resolved
        if message.type is discord.MessageType.reply and isinstance(replied, discord.Message):
            return [replied]
        if not isinstance(message.channel, discord.TextChannel):
            return []  # Elsewhere, the forward has reached the agent by itself.
        return [
            forward
            for forward in self._client.cached_messages
            if forward.message_snapshots
            and (forward.channel, forward.author) == (message.channel, message.author)
            and forward.id < message.id
            and message.created_at - forward.created_at < _COMMENT_DELAY
        ]

    def _files(self, *messages: discord.Message) -> tuple[Attachment, ...]:
        return tuple(
            attachment_of(file, message)
            for message in messages
            if message.author.id != self._client.own_id
            for file in chain(
                message.attachments, *(f.attachments for f in message.message_snapshots)
            )
        )

    def _forwards(self, message: discord.Message) -> Iterator[Quote]:
        for forward in message.message_snapshots:
            # Discord does not say who wrote a forwarded message.
            if text := self._all_text(forward, message.mentions):
                yield Quote("Forwarded message", text)

    def _quotes(self, message: discord.Message) -> Iterator[Quote]:
        if text := self._all_text(message, message.mentions):
            yield Quote(message.author.display_name, text)
        yield from self._forwards(message)

    def _all_text(
        self,
        message: discord.Message | discord.MessageSnapshot,
        users: Iterable[discord.User | discord.Member],
    ) -> str:
        """Alerts from other bots have their words in embeds or components."""
        parts = [message.content, *_component_texts(message.components)]
        for embed in message.embeds:
            parts += [embed.title or "", embed.description or ""]
            parts += [f"{field.name}: {field.value}" for field in embed.fields]
        parts += [f"[file: {file.filename}]" for file in message.attachments]
        return self.text_of("\n".join(filter(None, parts)), users)

    async def fetch_thread(self, place: Place, before: str) -> list[Quote]:
        if place.thread in ("", before):
            return []
        thread = self._client.get_partial_messageable(snowflake(place.thread))
        parent = await self._directory.fetch(snowflake(place.channel))
        found: list[discord.Message] = []
        with delivery_errors():
            with suppress(discord.NotFound):
                end = discord.Object(snowflake(before))
                found = [m async for m in thread.history(limit=_THREAD_MESSAGES, before=end)]
            if all(message.id != thread.id for message in found):
                # A thread's starter stays in the channel, except in a forum.
                holder = parent if isinstance(parent, discord.TextChannel) else thread
                with suppress(discord.NotFound):
                    found.append(await holder.fetch_message(thread.id))
        return [
            replace(quote, attachments=() if at else self._files(message))
            for message in reversed(found)
            if message.type in _SPOKEN
            for at, quote in enumerate(self._quotes(message))
        ]


def _component_texts(components: Iterable[object]) -> Iterator[str]:
    for component in components:
        if isinstance(component, discord.TextDisplay):
            yield component.content
        yield from _component_texts(getattr(component, "children", ()))
