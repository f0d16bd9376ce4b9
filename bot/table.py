"""All features, gathered into the tables that drive chat, help, the CLI and the docs."""

import importlib
import pkgutil
from functools import cache

import bot.commands
from bot.feature import Command, Feature, Handler
from core.names import by_name


@cache
def features() -> tuple[Feature, ...]:
    names = (found.name for found in pkgutil.iter_modules(bot.commands.__path__))
    found = tuple(importlib.import_module(f"bot.commands.{name}").FEATURE for name in names)
    _check_names(found)
    return found


def _check_names(found: tuple[Feature, ...]) -> None:
    by_name("commands", ((each.name.casefold(), each.run) for f in found for each in f.commands))
    by_name("handlers", ((each.name, each.run) for f in found for each in f.handlers))
    by_name("cards", (card for feature in found for card in feature.cards.items()))
    by_name("controls", (control for feature in found for control in feature.controls.items()))


@cache
def commands() -> dict[str, Command]:
    return {command.name: command for feature in features() for command in feature.commands}


@cache
def handlers() -> dict[str, Handler]:
    return {handler.name: handler for feature in features() for handler in feature.handlers}
