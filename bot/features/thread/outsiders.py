"""A channel that has come to have outsiders in it: those who wait for its cards are told."""

import logging
from collections.abc import Iterable
from functools import partial

from bot.framework.app import App
from bot.framework.feature import Feature
from core.access.people import person_id_of
from core.conversations.records import find_conversation
from core.delivery.cards import Button, Card, Note, Text
from core.delivery.directory import until_answered
from core.delivery.notices import get_notice, post_notice
from core.delivery.patience import patiently
from core.delivery.places import Place
from core.delivery.showings import Showing, drawn_version, show
from core.delivery.surface import DeliveryError
from core.delivery.threads import conversation_at
from core.delivery.withholding import TURNED_AWAY, WITHHELD
from core.store import Db
from core.store.settings import Setting

log = logging.getLogger(__name__)
_A_CHANNEL = "A channel that I write to"

_TOLD = Setting[list[int]]("withheld")
"""The id of the showing that caused a telling, and its drawn version at the time."""


def _is_told(db: Db, scope: str) -> bool:
    """A telling holds until the card that caused it has been drawn."""
    told = _TOLD.get(db, scope)
    if not told:
        return False
    showing_id, version = told
    return drawn_version(db, showing_id) == version


def _tell_once(db: Db, scope: str, showing: Showing, places: list[Place], card: Card) -> None:
    if not _is_told(db, scope):
        drawn = drawn_version(db, showing.id)
        _TOLD.set(db, scope, None if drawn is None else [showing.id, drawn])
        log.warning("%s has outsiders, so nothing more is posted there.", scope)
        for place in places:
            post_notice(db, place, card)


async def _fetch_direct_places(app: App, people: Iterable[str], platform_name: str) -> list[Place]:
    """One for each who still has a role, on that platform if they have an account there."""
    places = []
    for person_id in {person_id_of(app.config, who) for who in people}:
        is_group = person_id.count(":") > 1
        fetch_person = partial(app.directory.fetch_person_by_id, person_id)
        if is_group or not (await until_answered(fetch_person)).role:
            continue
        accounts = app.directory.accounts_on_platforms(person_id)
        accounts.sort(key=lambda pair: pair[0].name != platform_name)
        for platform, account_id in accounts:
            if platform.name in app.outboxes:
                try:
                    places.append(await patiently(partial(platform.fetch_direct_place, account_id)))
                    break
                except DeliveryError as error:
                    log.warning("Could not reach %s: %r", person_id, error)
    return places


def _explanation(app: App, place: Place, what: str, advice: str = "") -> Card:
    why = f"{what} now has members from outside the organisation, so I post nothing there."
    later = (
        "What is held back is posted once the channel is no longer shared, or an admin adds"
        f" `{place.channel_key}` to `access.shared_channels`."
    )
    return Card(
        blocks=(Text(f"{why} {advice}".strip()), Note(later)),
        buttons=(Button("Open", url=app.directory.link_to(place)),),
        tone="attention",
    )


async def _tell(app: App, showing: Showing) -> None:
    """A conversation's owner; else whoever the card would have notified; else the admins."""
    place, store = showing.place, app.store
    conversation_id = await store.run(conversation_at, place)
    if conversation_id and (conversation := await store.run(find_conversation, conversation_id)):
        scope, people = place.key, [conversation.owner]
        advice = (
            "The work goes on, and its requests come to you here."
            f" `!continue {conversation.id}` takes it up in another thread."
        )
        card = _explanation(app, place, f"The channel of “{conversation.title}”", advice)
    elif (own := await store.run(app.draw, showing.key)) and own.notify:
        for direct in await _fetch_direct_places(app, own.notify, place.platform):
            await store.run(show, showing.key, direct)
        return
    else:
        scope, people = place.channel_key, app.config.access.admins
        card = _explanation(app, Place(place.platform, place.channel), _A_CHANNEL)
    if not await store.run(_is_told, scope):
        places = await _fetch_direct_places(app, people, place.platform)
        if not places and conversation_id:
            # Admins may not be among its readers, so they are not told its title.
            card = _explanation(app, Place(place.platform, place.channel), _A_CHANNEL)
            places = await _fetch_direct_places(app, app.config.access.admins, place.platform)
        await store.run(_tell_once, scope, showing, places, card)


async def start(app: App) -> None:
    for outbox in app.outboxes.values():
        outbox.withholding.allowed.update(app.config.access.shared_channels)
    app.store.listen(WITHHELD, lambda showing: app.tasks.spawn(_tell(app, showing)))


FEATURE = Feature(
    cards={TURNED_AWAY: lambda db, config, notice_id: get_notice(db, notice_id)}, start=start
)
