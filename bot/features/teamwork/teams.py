"""Which other agents an agent can reach, and finding one by its name."""

import re

from bot.framework.app import App
from core.access.people import Person, Role, require_role
from core.board.visibility import fetch_visible
from core.conversations.records import Conversation
from core.delivery.places import CONSOLE
from core.delivery.threads import threads_of
from core.errors import Refusal
from core.teamwork.messages import find_others

NAME = re.compile(r"[^\W\d_][\w-]{0,29}")


def parse_agent_name(typed: str) -> str:
    name = typed.strip(" `\"'“”‘’@.")
    if not NAME.fullmatch(name):
        raise Refusal(
            f"`{typed[:40]}` cannot be an agent's name.",
            fix="Use one word that starts with a letter, of up to 30 letters, digits, `-` and `_`.",
        )
    return name


async def fetch_owner(app: App, conversation: Conversation) -> Person:
    """With the rights that they have now."""
    owner = await app.directory.fetch_person_by_id(conversation.owner)
    require_role(owner, Role.MEMBER)
    return owner


async def fetch_reachable(app: App, caller: Conversation, wanted: str = "") -> list[Conversation]:
    """Newest first; with `wanted`, those of that id or name.

    Its owner must be able to see each, and so must all who read its threads, where answers show.
    """
    others = await app.store.run(find_others, caller.id, wanted.strip("@` ").casefold())
    if others:
        others = await fetch_visible(
            app.store, app.directory, await fetch_owner(app, caller), others
        )
    return await fetch_visible_in(app, caller, others)


async def fetch_visible_in(
    app: App, conversation: Conversation, others: list[Conversation]
) -> list[Conversation]:
    """Those that everyone may see who reads any thread of the conversation."""
    threads = await app.store.run(threads_of, conversation.id)
    # The console shows it only to those who can read where it began.
    places = {conversation.place, *(place for place in threads if place.platform != CONSOLE)}
    directory = app.directory.noting_failures()
    for place in places:
        others = await fetch_visible(app.store, directory, place, others)
    if directory.may_know_later:
        raise Refusal("Who reads this thread could not be checked.", fix="Try again in a minute.")
    return others
