"""Help, from the command table."""

from bot.calls import Call
from bot.feature import Command, Feature, Scope
from bot.table import commands, features
from core.access.people import Role
from core.delivery.cards import Block, Card, Note, Text

_INTRO = Text(
    "Mention me with a task, or message me directly. Each thread gets its own worktree and agent."
    " Reply in the thread to go on, and answer its requests with their buttons."
)
WELCOME = Card("Threadhand", (_INTRO, Note("`!board` shows all work. `!help` lists the commands.")))
_FIRST_TOPICS = ("Anywhere", "Starting work", "In a thread")


def commands_by_topic() -> dict[str, list[Command]]:
    topics: dict[str, list[Command]] = {topic: [] for topic in _FIRST_TOPICS}
    for feature in features():
        if feature.commands:
            topics.setdefault(feature.topic or "Other", []).extend(feature.commands)
    return topics


def usage_of(command: Command) -> str:
    gap = " " * command.name.isalpha()
    return f"`{f'!{command.name}{gap}{command.usage}'.strip()}`"


async def show_help(call: Call) -> None:
    """List the commands, or explain one."""
    if command := commands().get(call.text.lower().lstrip("!")):
        limit = " For admins." if command.role is Role.ADMIN else ""
        await call.say(Card(blocks=(Text(f"{usage_of(command)}\n{command.summary}{limit}"),)))
        return
    blocks: list[Block] = [_INTRO]
    for topic, listed in commands_by_topic().items():
        if names := [f"`!{each.name}`" for each in listed if each.role <= call.person.role]:
            blocks.append(Text(f"{topic}: {' '.join(names)}"))
    blocks.append(Note("`!help NAME` explains one. Options lead a task: `repo=shop agent=codex …`"))
    await call.say(Card("Threadhand", tuple(blocks)))


FEATURE = Feature(
    "Anywhere",
    commands=(Command("help", show_help, "[COMMAND]", scope=Scope.ANYWHERE, bare=True),),
)
