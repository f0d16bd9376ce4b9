"""The features' commands, handlers, cards and controls, each by its name."""

from collections.abc import Sequence

from bot.framework.feature import Command, Feature
from core.names import by_name


class Registry:
    """Raises `RepeatedName` if two features use one name."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = features
        commands = [command for feature in features for command in feature.commands]
        handlers = [handler for feature in features for handler in feature.handlers]
        by_name("commands", ((each.name.casefold(), each.run) for each in commands))
        by_name("handlers", ((each.name, each.run) for each in handlers))
        self.commands = {command.name: command for command in commands}
        self.handlers = {handler.name: handler for handler in handlers}
        self.cards = by_name("cards", (card for f in features for card in f.cards.items()))
        self.controls = by_name("controls", (each for f in features for each in f.controls.items()))

    def commands_by_topic(self) -> dict[str, list[Command]]:
        topics: dict[str, list[Command]] = {}
        for feature in self.features:
            if feature.commands:
                topics.setdefault(feature.topic or "Other", []).extend(feature.commands)
        return topics
