"""What the core asks of a platform."""

from dataclasses import dataclass
from typing import Literal, Protocol

from core.delivery.cards import Card, File
from core.delivery.events import Attachment, Quote
from core.delivery.places import Place

Operation = Literal["post", "edit", "delete", "upload", "find"]


class DeliveryError(Exception):
    """An adapter raises only these, and never retries: that is the outbox's choice."""


class SlowDown(DeliveryError):
    """Refused for going too fast. Nothing was written."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"rate limited for {seconds} s")
        self.seconds = seconds


class Unavailable(DeliveryError):
    """A timeout, a dropped connection or a server's error. The write may have happened."""


class Gone(DeliveryError):
    """The message was deleted."""


class Frozen(DeliveryError):
    """The message is still there, and can no longer be changed."""


class Rejected(DeliveryError):
    """The platform will not take this content."""


class Unreachable(DeliveryError):
    """The bot cannot use this place: archived, locked, deleted or closed to it."""


@dataclass(frozen=True)
class Rate:
    """At most `count` of these calls in any `seconds`.

    With `burst`, they also come no faster than their average once that many are spent.
    """

    calls: tuple[Operation, ...]
    count: int
    seconds: float
    per: Literal["platform", "channel", "thread"] = "platform"
    burst: int | None = None


@dataclass(frozen=True)
class Limits:
    text: int
    """No message holds more characters. `Surface.fits` has the last word."""
    buttons: int
    """Buttons in one message."""
    menu: int
    """Entries in one menu."""
    messages: int
    """Messages that one card may become before the whole is sent as a file."""
    file_bytes: int
    rates: tuple[Rate, ...]
    progress_seconds: float = 1.0
    """The least time between two edits of a growing card."""


@dataclass(frozen=True)
class Channel:
    name: str
    public: bool = False
    """Every full member of the workspace or server can read it."""
    direct: bool = False
    outsiders: bool = False
    """Shared with another organisation."""
    threads: bool = True
    """Without them, it holds one current conversation."""


class Platform(Protocol):
    """Every adapter. The `fetch_` methods cache where they can, and raise `DeliveryError`."""

    name: str

    @property
    def connected(self) -> bool:
        """Whether events can arrive now, and the platform accepts the bot's token."""

    async def start(self) -> None:
        """Connect and return. Raises `Refusal`, naming the config key, for a bad token."""

    async def close(self) -> None: ...

    async def whisper(self, place: Place, account_key: str, card: Card) -> None:
        """Show a card to one person alone, in that place or as near as the platform allows."""

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        """Raises `Refusal` when it is too big or cannot be had."""

    async def fetch_thread(self, place: Place, before: str) -> list[Quote]:
        """The thread's messages before that id, oldest first, with its starter."""

    async def fetch_channel(self, channel: str) -> Channel: ...

    async def fetch_groups(self, account_id: str) -> frozenset[str]:
        """The person's groups or roles, as the config names them."""

    async def fetch_can_read(self, account_id: str, place: Place) -> bool:
        """Whether that person can read the place now."""

    async def fetch_readers(self, place: Place) -> frozenset[str] | None:
        """The ids of all the people who can read it; None when they cannot be listed."""

    async def fetch_audience(self, place: Place) -> Place:
        """The place's channel, or the place itself if its thread has readers of its own."""

    async def fetch_open_to(self, channel: str, other: str) -> bool:
        """Whether the channel is public to everyone who can read the other one."""

    async def fetch_direct_place(self, account_id: str) -> Place:
        """Where direct messages to this person go."""

    def link_to(self, place: Place) -> str:
        """An address that opens the place."""


class Surface(Platform, Protocol):
    """A platform that holds messages. The console holds none: it draws from the store."""

    limits: Limits

    def now(self) -> float:
        """The time by the platform's clock."""

    async def fetch_is_shared(self, channel: str) -> bool:
        """Whether it has outsiders. Asked before every write, so it must be cheap."""

    def fits(self, card: Card) -> bool:
        """Whether it can be one message, as this adapter would draw it. Pure, and thread-safe.

        The card holds no `File`. An adapter shortens only titles and labels by itself.
        """

    async def post(self, place: Place, card: Card, post_id: str) -> str:
        """Show a new card, opening the thread if need be, and return the message's id."""

    async def upload(self, place: Place, file: File, post_id: str) -> str:
        """Show a file. Returns an id that need not be a message's: files are never changed."""

    async def find(self, place: Place, part: Card | File, post_id: str, since: float) -> str | None:
        """Look for a post or upload whose response was lost. None: it is safe to send again."""

    async def edit(self, place: Place, message_id: str, card: Card) -> None:
        """Replace the whole card."""

    async def delete(self, place: Place, message_id: str) -> None: ...
