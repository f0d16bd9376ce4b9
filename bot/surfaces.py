"""The chat platforms that a config turns on."""

from collections.abc import Iterator

from bot.features.wiring import REGISTRY
from core.config import Config
from core.delivery.events import Receiver
from core.delivery.surface import Surface


def make_surfaces(config: Config, receiver: Receiver) -> Iterator[Surface]:
    """A platform's SDK is imported only when that platform is on."""
    if config.slack.bot_token:
        from adapters.slack.adapter import SlackAdapter

        yield SlackAdapter(config.slack, receiver)
    if config.discord.token:
        from adapters.discord.adapter import DiscordAdapter

        summaries = {name: command.summary for name, command in REGISTRY.commands.items()}
        yield DiscordAdapter(config.discord, receiver, summaries)
