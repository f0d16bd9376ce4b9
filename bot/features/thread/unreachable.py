"""A thread that takes no posts: its owner is told once, or its channel gets the answer."""

from functools import partial

from bot.framework.app import App
from bot.framework.feature import Feature
from core.conversations.records import Conversation, Extra, find_conversation
from core.delivery.cards import Button, Card, Note, Text
from core.delivery.directory import until_answered
from core.delivery.notices import post_notice
from core.delivery.outbox import UNDELIVERED
from core.delivery.places import Place
from core.delivery.posts import get_posts
from core.delivery.showings import Showing, show
from core.delivery.surface import DeliveryError
from core.delivery.threads import conversation_at
from core.delivery.withholding import TURNED_AWAY
from core.store import Db

_AWAITED = ("reply", "request", "result")
"""Kinds of card that someone waits for. A stale header in an archived channel harms nobody."""
_ANSWERS = ("held", "notice", TURNED_AWAY)
"""Kinds of card that answer a message from which no conversation came."""

_UNREACHABLE = Extra[list[str]]("unreachable")
"""The keys of its threads that take no posts, and have been reported."""


def _still_to_be_told(db: Db, showing: Showing) -> Conversation | None:
    conversation = find_conversation(db, conversation_at(db, showing.place) or "")
    if conversation is None or get_posts(db, showing.id):
        return None
    return None if showing.place.key in _UNREACHABLE.get(conversation, []) else conversation


def _tell(db: Db, showing: Showing, direct: Place, link: str) -> None:
    if conversation := _still_to_be_told(db, showing):
        told = [*_UNREACHABLE.get(conversation, []), showing.place.key]
        _UNREACHABLE.set(db, conversation.id, told)
        why = Text(
            f"I could not post in the thread of “{conversation.title}”. It may be archived, locked"
            " or closed to me. The work goes on, and its requests come to you here."
        )
        how = Note(f"`!continue {conversation.id}` takes it up in another thread.")
        card = Card(blocks=(why, how), buttons=(Button("The thread", url=link),), tone="attention")
        post_notice(db, direct, card)


async def _tell_owner(app: App, showing: Showing) -> None:
    if not (conversation := await app.store.run(_still_to_be_told, showing)):
        return
    if not (await app.directory.fetch_person_by_id(conversation.owner)).role:
        return
    accounts = app.directory.accounts_on_platforms(conversation.owner)
    accounts.sort(key=lambda pair: pair[0].name != showing.place.platform)
    for platform, account_id in accounts:
        if platform.name not in app.outboxes:
            continue
        try:
            direct = await platform.fetch_direct_place(account_id)
        except DeliveryError as error:
            app.directory.note_failure(f"where to reach {conversation.owner}", error)
            continue
        if direct != showing.place:
            await app.store.run(_tell, showing, direct, app.directory.link_to(showing.place))
            return


def _is_unanswered(db: Db, showing: Showing) -> bool:
    return not conversation_at(db, showing.place) and not get_posts(db, showing.id)


async def _answer_in_channel(app: App, showing: Showing) -> None:
    """Only where the channel has the thread's readers."""
    place = showing.place
    if not await app.store.run(_is_unanswered, showing):
        return
    try:
        audience = await app.directory.platforms[place.platform].fetch_audience(place)
    except DeliveryError as error:
        app.directory.note_failure(f"who reads {place.key}", error)
        return
    if not audience.thread:
        await app.store.run(show, showing.key, audience)


async def start(app: App) -> None:
    def undelivered(showing: Showing) -> None:
        if showing.key.kind in _AWAITED:
            app.tasks.spawn(until_answered(partial(_tell_owner, app, showing)))
        elif showing.key.kind in _ANSWERS and showing.place.thread:
            app.tasks.spawn(until_answered(partial(_answer_in_channel, app, showing)))

    app.store.listen(UNDELIVERED, undelivered)


FEATURE = Feature(start=start)
