"""What the agent hears of a thread, and what the thread sees of the agent."""

from bot.framework.calls import Call, say_in
from bot.framework.feature import Command, Feature
from core.conversations.records import Extra
from core.conversations.transcript import VERBOSE
from core.delivery.cards import Card, Text
from core.delivery.notices import note_card
from core.delivery.places import CONSOLE
from core.errors import Refusal
from core.store import Db

MUTED = Extra[bool]("muted")


async def aside(call: Call) -> None:
    """Say something to the people here that the agent does not get."""
    await show_unheard(call)


async def show_unheard(call: Call) -> None:
    """A chat platform shows people's messages by itself. The console has only cards."""
    if call.place.platform == CONSOLE and call.text:
        await call.say(Card(f"{call.person.name}, aside", (Text(call.text),)))


async def mute(call: Call) -> None:
    """Send the agent only the replies that mention the bot; again, to send it all of them."""
    on = "Muted: only replies that mention me go to the agent. `!mute off` ends that."
    await _switch(call, MUTED, on, "Every reply goes to the agent again.")


async def verbose(call: Call) -> None:
    """Show the agent's thinking; again, to hide it."""
    await _switch(call, VERBOSE, "Thinking is shown from now on.", "Thinking is hidden.")


async def _switch(call: Call, setting: Extra[bool], when_on: str, when_off: str) -> None:
    states = {"": not setting.get(call.conversation), "on": True, "off": False}
    if (on := states.get(call.text.lower().rstrip("."))) is None:
        raise Refusal(f"`{call.text}` is not a setting.", fix="Say `on`, `off` or nothing.")

    def switch(db: Db) -> None:
        setting.set(db, call.conversation.id, on or None)
        say_in(db, call.place, note_card(when_on if on else when_off))

    await call.incoming.commit(switch)


FEATURE = Feature(
    "In a thread",
    commands=(
        Command("aside", aside, "TEXT"),
        Command("mute", mute, "[on|off]"),
        Command("verbose", verbose, "[on|off]"),
    ),
)
