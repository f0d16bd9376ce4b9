"""What a story may do on any platform: act as a person, and look at what a person sees.

Each platform has a driver in `tests/support/<name>/driver.py`, with a class `Driver(Platform)`.
"""

import asyncio
import inspect
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import pytest

PEOPLE = ("ada", "mina", "noor", "eve")
"""Made-up test accounts. In the default config ada is an admin, eve has no role."""
PATIENCE = float(os.environ.get("PATIENCE", 40))

everywhere = pytest.mark.parametrize("platform", ["slack", "discord", "web"], indirect=True)
in_chat = pytest.mark.parametrize("platform", ["slack", "discord"], indirect=True)


async def eventually(look, describe=None, seconds=PATIENCE):
    """Poll until `look` gives something true, and return that."""
    deadline = asyncio.get_running_loop().time() + seconds
    while True:
        found = look()
        if found := await found if inspect.isawaitable(found) else found:
            return found
        if asyncio.get_running_loop().time() > deadline:
            raise AssertionError(await describe() if describe else "It never happened.")
        await asyncio.sleep(0.02)


@dataclass
class Seen:
    """One of the bot's messages, as it looked when it was read."""

    id: str
    text: str
    """All its visible text but the labels of controls, unescaped; code spans without backticks."""
    buttons: list[str] = field(default_factory=list)
    menu: list[str] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    """Addresses of link buttons and row titles, by label."""
    pinged: set[str] = field(default_factory=set)
    """Names of the people it notified; "everyone" for any broadcast."""
    files: dict[str, bytes] = field(default_factory=dict)
    raw: object = field(default=None, repr=False)


@dataclass
class SeenForm:
    title: str
    fields: dict[str, list[str]]
    """By label, each with the labels of its choices."""
    raw: object = field(default=None, repr=False)


class Feed(ABC):
    """A thread, a channel, or what one person was shown privately."""

    @abstractmethod
    async def messages(self) -> list[Seen]:
        """The bot's messages, oldest first."""

    async def text(self):
        return "\n".join(message.text for message in await self.messages())

    async def find(self, text="", button=None):
        return [
            message
            for message in await self.messages()
            if text in message.text and (not button or button in message.buttons + message.menu)
        ]

    async def wait_for(self, text="", button=None, count=1) -> Seen:
        """The newest message with this text and control, once there are `count` of them."""

        async def look():
            found = await self.find(text, button)
            return found[-1] if len(found) >= count else None

        return await eventually(look, lambda: self._describe(f"{count} of {text!r} [{button}]"))

    async def wait_for_file(self, name) -> bytes:
        async def look():
            return [m.files[name] for m in await self.messages() if name in m.files]

        return (await eventually(look, lambda: self._describe(f"the file {name}")))[-1]

    async def _describe(self, wanted):
        shown = [f"- {m.text[:700]!r} {m.buttons} {list(m.files)}" for m in await self.messages()]
        return "\n".join([f"Never saw {wanted} in:", *shown])


class Person(ABC):
    name: str
    key: str
    """The account, as the config names it."""
    private: Feed
    """All that was shown to this person alone: private replies and direct messages."""

    @abstractmethod
    async def mention(self, text, channel="general", files=None) -> Feed:
        """Start a thread. `files` maps a name to (bytes, MIME type)."""

    @abstractmethod
    async def direct_message(self, text) -> Feed: ...

    @abstractmethod
    async def reply(self, thread, text, mention=False, files=None) -> object:
        """Returns what `edit` and `delete` take."""

    @abstractmethod
    async def edit(self, sent, text) -> None: ...

    @abstractmethod
    async def delete(self, sent) -> None: ...

    @abstractmethod
    async def click(self, message: Seen, label, row=None) -> None:
        """Press a button or pick from a menu, as the message looked then, even if it is stale.

        `row` is part of the title of the row that the control belongs to.
        """

    @abstractmethod
    async def open_form(self, message: Seen, label, row=None) -> SeenForm: ...

    @abstractmethod
    async def submit(self, form: SeenForm, values) -> str:
        """Values go by label: text, a choice's label, or a list of those.

        Returns the text of the errors shown, or "". After errors the form can be sent again.
        """

    @abstractmethod
    def mention_of(self) -> str:
        """What another person types to mention this one."""


class Platform(ABC):
    name: str

    @abstractmethod
    async def start(self) -> None: ...

    @abstractmethod
    async def close(self) -> None:
        """Also fails the test if the bot did something that the real service would refuse."""

    @abstractmethod
    def config(self) -> dict:
        """The sections of the config that turn this platform on."""

    @abstractmethod
    async def wait_until_connected(self, daemon) -> None:
        """Called after each start of a daemon, once it has said that it is ready."""

    @abstractmethod
    def person(self, name) -> Person: ...

    @abstractmethod
    def channel(self, name, members=None) -> str:
        """Make a channel if there is none, private if `members` are named. Returns its key."""

    @abstractmethod
    def leave(self, person_name, channel_name) -> None: ...

    @abstractmethod
    def channel_feed(self, name) -> Feed:
        """The bot's messages outside threads."""

    @abstractmethod
    async def threads(self) -> list[Feed]:
        """Every thread that the bot has posted in, oldest first."""
