"""Help, from the command table."""

import difflib

from bot.framework.calls import Call, Press
from bot.framework.feature import Command, Feature, Handler, Scope
from bot.framework.registry import Registry
from bot.framework.welcome import INTRO
from core.access.people import Role
from core.delivery.cards import Button, Card, Note, Text, act
from core.delivery.events import Reply


def usage_of(command: Command) -> str:
    gap = " " * command.name.isalpha()
    return f"`{f'!{command.name}{gap}{command.usage}'.strip()}`"


async def show_help(call: Call) -> None:
    """List the commands, or explain one of them or a group."""
    asked = call.text.casefold().strip("!`.?")
    registry = call.app.registry
    topics = {topic.casefold(): topic for topic in registry.commands_by_topic()}
    if command := registry.commands.get(asked):
        await call.say(Card(blocks=(_explained(command),)))
    elif asked in topics:
        await call.say(_topic_card(registry, topics[asked]))
    elif close := difflib.get_close_matches(asked, [*registry.commands, *topics], n=1, cutoff=0.8):
        await call.say(f"There is no help on that. Did you mean `!help {close[0]}`?")
    else:
        await call.say(_overview(registry, call.person.role))


async def press_topic(press: Press) -> Reply:
    return _topic_card(press.app.registry, press.args[0])


def _overview(registry: Registry, role: Role) -> Card:
    """Names alone, so that it fits a phone's screen."""
    lines = {
        topic: " ".join(f"`!{each.name}`" for each in listed if each.role <= role)
        for topic, listed in registry.commands_by_topic().items()
    }
    listing = Text("\n".join(f"{topic}: {names}" for topic, names in lines.items() if names))
    more = Note("`!help NAME` explains one. Options lead a task: `repo=shop agent=codex …`")
    menu = tuple(Button(topic, act("help", topic)) for topic, names in lines.items() if names)
    return Card("Threadhand", (INTRO, listing, more), menu=menu, menu_label="Explain a group")


def _topic_card(registry: Registry, topic: str) -> Card:
    return Card(topic, tuple(map(_explained, registry.commands_by_topic().get(topic, ()))))


def _explained(command: Command) -> Text:
    limit = " For admins." if command.role is Role.ADMIN else ""
    return Text(f"{usage_of(command)}\n{command.summary}{limit}")


FEATURE = Feature(
    "Anywhere",
    commands=(Command("help", show_help, "[COMMAND]", scope=Scope.ANYWHERE, bare=True),),
    handlers=(Handler("help", press_topic),),
)
