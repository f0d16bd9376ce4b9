"""What a feature adds to the bot. The wiring lists them all."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any

from core.access.people import Person, Role
from core.config import Config
from core.conversations.records import Conversation
from core.conversations.turns import Turn
from core.delivery.cards import Block, Button, Card
from core.delivery.events import Reply, Revision
from core.store import Db

if TYPE_CHECKING:
    from bot.framework.app import App
    from bot.framework.calls import Call, Press

HeaderMenu = Callable[[Db, Config, Conversation], list[Button]]
ResultButtons = Callable[[Db, Config, Turn], list[Button]]


class Scope(Enum):
    ANYWHERE = "anywhere"
    CONVERSATION = "in a conversation"


@dataclass(frozen=True)
class Command:
    """The first line of the handler's docstring is the command's help."""

    name: str
    run: Callable[["Call"], Awaitable[None]]
    usage: str = ""
    role: Role = Role.MEMBER
    scope: Scope = Scope.CONVERSATION
    bare: bool = False
    """Whether its name alone, as a whole message, runs it."""

    @property
    def summary(self) -> str:
        return (self.run.__doc__ or "").strip().partition("\n")[0]


@dataclass(frozen=True)
class Handler:
    """Handles the clicks and forms whose action has this name.

    A click's ids come from outside: load conversations through `Press.conversation`.
    """

    name: str
    run: Callable[["Press"], Awaitable[Reply]]
    role: Role = Role.MEMBER


@dataclass(frozen=True)
class Feature:
    topic: str = ""
    """The heading of its commands in help."""
    commands: tuple[Command, ...] = ()
    handlers: tuple[Handler, ...] = ()
    cards: Mapping[str, Callable[[Db, Config, str], Card | None]] = field(default_factory=dict)
    """By the kind of a `CardKey`; each gets the key's id."""
    controls: Mapping[str, Callable[["App", dict[str, Any]], Awaitable[Any]]] = field(
        default_factory=dict
    )
    """What the CLI may ask over the control socket: JSON in, JSON out."""
    on_reply: Callable[["Call"], Awaitable[bool]] | None = None
    """Sees a plain message in a conversation before it is queued. True: it was dealt with."""
    on_revision: Callable[["App", Revision], Awaitable[None]] | None = None
    home: Callable[["App", Person], Awaitable[Card]] | None = None
    """Draws a person's home page."""
    home_notice: Callable[["App", Person], Awaitable[list[Block]]] | None = None
    """Gives what goes above that."""
    start: Callable[["App"], Awaitable[None]] | None = None
    """Runs before any turn or message: the place to add listeners and background tasks."""
    stop: Callable[["App"], Awaitable[None]] | None = None
    """Runs when the daemon stops, once its tasks and agents have ended."""
