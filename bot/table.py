"""All features, gathered into the tables that drive chat, help, the CLI and the docs."""

import importlib
import pkgutil
from functools import cache

import bot.commands
from bot.feature import Command, Feature, Handler


@cache
def features() -> tuple[Feature, ...]:
    names = (found.name for found in pkgutil.iter_modules(bot.commands.__path__))
    return tuple(importlib.import_module(f"bot.commands.{name}").FEATURE for name in names)


@cache
def commands() -> dict[str, Command]:
    return {command.name: command for feature in features() for command in feature.commands}


@cache
def handlers() -> dict[str, Handler]:
    return {handler.name: handler for feature in features() for handler in feature.handlers}
