"""The running bot's parts, as features see them."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from bot.framework.registry import Registry
from core.access.people import Person
from core.agents.catalog import Catalog
from core.agents.pool import Pool
from core.config import Config
from core.conversations.records import Conversation, find_conversation, no_such_conversation
from core.conversations.services import Hooks, Services
from core.delivery.cards import Card
from core.delivery.directory import Directory
from core.delivery.masking import Masker
from core.delivery.notices import post_opener
from core.delivery.outbox import Outbox
from core.delivery.places import CONSOLE, Place, console_thread
from core.delivery.showings import Draw
from core.engine.engine import Engine
from core.errors import Refusal
from core.exports.protocol_log import ProtocolLog
from core.installs.fleet import Fleet
from core.processes.supervisor import Supervisor
from core.store import Store
from core.tasks import Tasks

if TYPE_CHECKING:
    from adapters.web.console import Console

T = TypeVar("T")


@dataclass
class App:
    config: Config
    store: Store
    registry: Registry
    make_hooks: Callable[[Self], Hooks]
    directory: Directory
    draw: Draw
    mask: Masker
    """Hides secrets. `draw` has done it; a card that is sent any other way needs it."""
    tasks: Tasks = field(default_factory=Tasks)
    """Ended when the daemon stops."""
    started: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once the platforms are connected and turns are running."""
    outboxes: dict[str, Outbox] = field(default_factory=dict)
    console: "Console | None" = None
    _parts: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def engine(self) -> Engine:
        config, hooks = self.config, self.make_hooks(self)
        supervisor = Supervisor(config, hooks.before_isolating)
        pool = Pool(config.limits.live_agents)
        return Engine(Services(config, self.store, Catalog(config), supervisor, pool, hooks))

    def part(self, make: Callable[[Self], T]) -> T:
        """The one object that `make` gives for this bot, such as a feature's state."""
        if make not in self._parts:
            self._parts[make] = make(self)
        part: T = self._parts[make]
        return part

    @property
    def catalog(self) -> Catalog:
        return self.engine.services.catalog

    @cached_property
    def fleet(self) -> Fleet:
        return Fleet(self.engine, self.tasks)

    @cached_property
    def protocol_log(self) -> ProtocolLog:
        return ProtocolLog(self.store, self.mask)

    async def fetch_conversation(self, person: Person, conversation_id: str) -> Conversation:
        """One that this person may not see is refused as if it did not exist."""
        found = await self.store.run(find_conversation, conversation_id.strip("`#").lower())
        listed = found and found.state != "spare"
        if found and listed and await self.directory.fetch_can_read(person, found.place):
            return found
        raise no_such_conversation(conversation_id)

    async def open_thread(self, channel: Place, card: Card, key: str | None = None) -> Place:
        """Post a card in a channel, and return the thread that hangs from it.

        A `key` names that card, so a repeat after a crash gets the thread that it had opened.
        """
        if channel.platform == CONSOLE:
            return console_thread(secrets.token_hex(6))
        if channel.platform not in self.outboxes:
            raise Refusal(f"`{channel.platform}` is not on.", fix="Set its tokens in the config.")
        top = Place(channel.platform, channel.channel)
        showing = await self.store.run(post_opener, top, card, key)
        if message_id := await self.outboxes[top.platform].message_of(showing):
            return Place(top.platform, top.channel, message_id)
        raise Refusal(f"The bot cannot post in `{top.channel_key}`.", fix="Invite it there first.")
