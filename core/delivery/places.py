"""Where a card is shown."""

from dataclasses import dataclass
from typing import Self

CONSOLE = "web"
"""The platform on which every conversation has a thread."""


@dataclass(frozen=True)
class Place:
    platform: str
    channel: str
    thread: str = ""
    """The id of the message that the thread hangs from. Empty for the channel itself."""

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.channel}:{self.thread}"

    @property
    def channel_key(self) -> str:
        """The channel as the config names it."""
        return f"{self.platform}:{self.channel}"

    @classmethod
    def parse(cls, key: str) -> Self:
        """Read a `key` or a `channel_key`."""
        return cls(*key.split(":", 2))


def console_thread(thread: str) -> Place:
    return Place(CONSOLE, "console", thread)
