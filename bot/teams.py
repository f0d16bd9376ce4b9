"""Which other agents an agent can reach, and finding one by its name."""

import re

from bot.app import App
from core.access.people import Person, Role, require_role
from core.board.visibility import fetch_visible
from core.conversations.records import Conversation
from core.delivery.places import CONSOLE, Place
from core.delivery.surface import DeliveryError
from core.delivery.threads import threads_of
from core.errors import Refusal
from core.fleet.errands import agent_name_of
from core.store import Db

NAME = re.compile(r"[^\W\d_][\w-]{0,29}")
_LOOKED_AT = 500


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
    others = await app.store.run(_others, caller.id, wanted.strip("@` ").casefold())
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


def _others(db: Db, own_id: str, wanted: str) -> list[Conversation]:
    rows = db.all(
        "SELECT * FROM listed_conversations WHERE id != ?1 AND (id = ?2 OR NOT archived"
        " AND (?2 = '' OR json_extract(extras, '$.agent_name') IS NOT NULL))"
        " AND id NOT IN (SELECT conversation_id FROM drafts)"
        " ORDER BY id = ?2 DESC, updated_at DESC LIMIT ?3",
        *(own_id, wanted, _LOOKED_AT),
    )
    found = [Conversation.from_row(row) for row in rows]
    by_id = [each for each in found if each.id == wanted]
    return by_id or [each for each in found if wanted in ("", agent_name_of(each).casefold())]


async def fetch_room_beside(app: App, place: Place, source: Conversation) -> Place:
    """Where to open the thread of what is made from a conversation, when asked in that place.

    Every member reads what begins in the console, so there it goes to where the source began.
    """
    beside = source.place if place.platform == CONSOLE else place
    await check_room_beside(app, beside)
    return beside


async def check_room_beside(app: App, place: Place) -> None:
    """A new thread opens in the channel, so what begins in a private thread would be shown."""
    platform = app.directory.platforms.get(place.platform)
    try:
        if platform and not (await platform.fetch_audience(place)).thread:
            return
    except DeliveryError:
        pass
    raise Refusal(
        "A new thread would be open to more people than this one may be, so none was started.",
        fix="Do this from a thread that the whole channel can read.",
    )
