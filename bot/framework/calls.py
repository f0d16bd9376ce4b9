"""What a handler is given: who spoke or clicked, where, and the means to answer."""

import logging
from dataclasses import dataclass, field
from functools import partial

from bot.framework.app import App
from core.access.people import Person
from core.conversations.records import Conversation, get_conversation
from core.conversations.transcript import close_reply
from core.delivery.cards import Card
from core.delivery.events import Click, Message
from core.delivery.forms import Values
from core.delivery.intake import Incoming
from core.delivery.notices import add_notice, note_card
from core.delivery.patience import patiently
from core.delivery.places import CONSOLE, Place
from core.delivery.showings import CardKey, show
from core.delivery.surface import DeliveryError, SlowDown, Unavailable
from core.delivery.threads import conversation_at
from core.store import Db

log = logging.getLogger(__name__)
_WHISPER_SECONDS = 600


@dataclass(frozen=True)
class Call:
    """A message. Make its effect with `incoming.commit`, so that a crash cannot repeat it.

    The thread's next message waits until then, so commit before anything slow.
    """

    app: App
    person: Person
    incoming: Incoming
    here: Conversation | None
    text: str
    """What follows the command's name; for any other message, all of it."""

    @property
    def message(self) -> Message:
        return self.incoming.message

    @property
    def key(self) -> str | None:
        """The message's, unless nobody typed it: a form is not handled again after a crash."""
        return self.message.key if self.message.id else None

    @property
    def place(self) -> Place:
        return self.message.place

    @property
    def conversation(self) -> Conversation:
        """For commands whose scope is a conversation."""
        assert self.here
        return self.here

    async def say(self, card: Card | str) -> CardKey:
        """Answer for everyone in the place to see. This commits the message."""
        shown = note_card(card) if isinstance(card, str) else card
        return await self.incoming.commit(say_in, self.place, shown)

    async def whisper(self, card: Card | str) -> None:
        """Answer to this person alone."""
        shown = self.app.mask(note_card(card) if isinstance(card, str) else card)
        platform = self.app.directory.platforms[self.place.platform]
        whisper = partial(platform.whisper, self.place, self.person.account.key, shown)
        try:
            await patiently(whisper, _WHISPER_SECONDS)
        except (SlowDown, Unavailable) as error:
            log.warning("Could not answer %s privately: %r", self.person.id, error)
            await self.say("The answer is private, and could not be sent just now. Ask again.")
        except DeliveryError as error:
            log.warning("Could not answer %s privately: %r", self.person.id, error)
            await self.say("The answer is private, and could not reach you. Allow direct messages.")


def say_in(db: Db, place: Place, card: Card) -> CardKey:
    conversation_id = conversation_at(db, place)
    if conversation_id:
        close_reply(db, conversation_id)
    key = add_notice(db, card, conversation_id)
    show(db, key, place, conversation_id=conversation_id)
    return key


@dataclass(frozen=True)
class Press:
    """A click or a submitted form."""

    app: App
    person: Person
    click: Click

    @property
    def args(self) -> tuple[str, ...]:
        return self.click.action.args

    @property
    def values(self) -> Values:
        return self.click.values or {}

    def text(self, field: str) -> str:
        value = self.values.get(field, "")
        return value.strip() if isinstance(value, str) else ""

    async def fetch_home_place(self) -> Place:
        """Where work from a home page starts: in the console, or from chat in a direct message."""
        author = self.click.author
        if self.click.in_console:
            return Place(CONSOLE, "console")
        return await self.app.directory.platforms[author.platform].fetch_direct_place(author.id)

    async def conversation(self, conversation_id: str) -> Conversation:
        """The conversation, if this person clicked in one of its chat threads or may see it."""
        place, store = self.click.place, self.app.store
        in_chat = place and place.platform in self.app.outboxes
        if place and in_chat and await store.run(conversation_at, place) == conversation_id:
            return await store.run(get_conversation, conversation_id)
        return await self.app.fetch_conversation(self.person, conversation_id)


@dataclass
class Task:
    text: str
    options: dict[str, str] = field(default_factory=dict)
