"""What adapters report, and what they get back."""

from dataclasses import dataclass
from typing import Protocol

from core.access.people import Account, Person
from core.delivery.cards import Action, Card
from core.delivery.forms import Form, FormErrors, Values
from core.delivery.places import Place


@dataclass(frozen=True)
class Attachment:
    name: str
    mime: str
    size: int
    source: str
    """Whatever the adapter's `download` needs."""


@dataclass(frozen=True)
class Quote:
    """Someone else's words: an earlier message, a forward or a pasted table."""

    author: str
    text: str
    attachments: tuple[Attachment, ...] = ()
    """Only from `fetch_thread`. Those of what a message quotes are the message's own."""


@dataclass(frozen=True)
class Message:
    id: str
    """Unique in its channel, and the same however often the platform delivers it."""
    place: Place
    """Where the answer belongs: the message's thread, or the one that would hang from it.

    `thread` is empty where there can be none: a Discord direct message, a slash command.
    """
    author: Account
    text: str
    """As it was typed, without the mention of the bot. Other mentions read `@name`."""
    sent_at: float
    """By the platform's clock."""
    addressed: bool = False
    """It mentions the bot, is a direct message or is a slash command."""
    direct: bool = False
    mentions: tuple[Account, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    quotes: tuple[Quote, ...] = ()
    may_answer: bool = True
    """False for what was not typed as a reply, such as review comments: that is always a prompt."""

    @property
    def key(self) -> str:
        return message_key(self.place, self.id)


def message_key(place: Place, message_id: str) -> str:
    return f"{place.channel_key}:{message_id}"


@dataclass(frozen=True)
class Revision:
    """A message was edited or, when `text` is None, deleted. `place.thread` may be unknown."""

    place: Place
    message_id: str
    text: str | None


@dataclass(frozen=True)
class Click:
    """A button was pressed, a menu entry chosen or, with `values`, a form submitted."""

    author: Account
    action: Action
    place: Place | None = None
    """None on a home page."""
    values: Values | None = None
    in_console: bool = False
    """People sign in there with accounts of chat, so the author does not tell."""


@dataclass(frozen=True)
class Replace:
    """Shown in place of the private card or home page that was clicked; else as a private card."""

    card: Card


Reply = Card | Replace | Form | FormErrors | None
"""The answer to a click. A card is shown to that person alone."""


@dataclass(frozen=True)
class Gap:
    """What to read after a time without a connection. Repeats are harmless."""

    since: float
    """By the platform's clock."""
    threads: tuple[Place, ...]
    """Conversations' threads that were active lately or have an open request, newest first."""
    channels: tuple[str, ...]
    """Channels and direct messages where the bot has been spoken to."""
    quiet_threads: tuple[Place, ...] = ()
    """The threads of all other conversations."""


class Receiver(Protocol):
    """The bot, as an adapter sees it."""

    async def receive(self, message: Message) -> None:
        """Store a message, or ignore a repeat or one that is not for the bot. Acknowledge after."""

    async def revise(self, revision: Revision) -> None:
        """Report an edit or a deletion, also the deletion of one of the bot's own messages."""

    async def click(self, click: Click) -> Reply:
        """Returns within the platforms' three seconds, and never raises."""

    async def home(self, account: Account) -> Card:
        """The person's home page."""

    async def home_notice(self, person: Person) -> Card:
        """What goes above the board, for an adapter that lays out its own. Usually empty."""

    async def gap(self, platform: str, now: float) -> Gap | None:
        """Ask on every new connection, before receiving from it. None on the very first."""

    async def heard(self, platform: str, until: float) -> None:
        """Say that nothing was missed up to a time at which the connection is proven to have lived.

        One that only looks open proves nothing. Times are by the platform's clock.
        """
