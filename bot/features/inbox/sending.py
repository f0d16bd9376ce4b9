"""Getting an inbox or a digest to its reader, and keeping it true."""

import asyncio
import logging
import time

from bot.features.inbox.cards import listing_card
from bot.framework.app import App
from bot.framework.calls import Call
from bot.framework.scheduler import PATIENCE_SECONDS, RETRY_SECONDS
from core.access.people import Person
from core.agenda.days import Due, claim_day
from core.agenda.gathering import Gatherer
from core.agenda.listings import Listing, get_listing, latest_daily, save_listing, update_listing
from core.agenda.preferences import get_habits
from core.board.visibility import Viewer
from core.delivery.cards import Button, Card, Note
from core.delivery.places import Place
from core.delivery.showings import show
from core.delivery.surface import DeliveryError, SlowDown, Unavailable
from core.store import Db

log = logging.getLogger(__name__)
_ON_A_PAGE = 100


def gatherer(app: App, viewer: Viewer) -> Gatherer:
    return Gatherer(app.config, app.store, app.directory.noting_failures(), viewer)


async def answer_with(call: Call, listing: Listing) -> None:
    await call.incoming.commit(lambda db: None)
    if listing.is_empty:
        await call.whisper(await call.app.store.run(listing_card, call.app.config, listing))
        return
    try:
        shown_at = await hand_over(call.app, call.person, call.place, listing)
    except DeliveryError:
        await call.whisper(await call.app.store.run(listing_card, call.app.config, listing))
        return
    if shown_at.channel != call.place.channel:
        link = Button("Open", url=call.app.directory.link_to(shown_at))
        pointer = Card(
            blocks=(Note(f"Your {listing.kind} is in your direct messages."),), buttons=(link,)
        )
        await (call.say if call.place.thread else call.whisper)(pointer)


async def hand_over(app: App, person: Person, place: Place, listing: Listing) -> Place:
    """Show it to one person, and say where. Raises `DeliveryError` if that is closed to the bot.

    In chat that is a direct message, since other private messages cannot be changed later.
    """
    key = await app.store.run(save_listing, listing)
    if app.console and place.platform == app.console.name:
        card = await app.store.run(listing_card, app.config, listing, in_console=True)
        app.console.whisper_view(place, person.account.key, app.mask(card), str(key.id))
        return place
    direct = await app.directory.platforms[place.platform].fetch_direct_place(person.account.id)
    where = place if place.channel == direct.channel else direct
    showing = await app.store.run(show, key, where)
    if not await app.outboxes[where.platform].message_of(showing):
        raise DeliveryError(f"{person.id} takes no direct messages")
    return where


async def draw_view(app: App, person: Person, name: str) -> Card | None:
    """For the console: the `inbox` as it is now, the last `daily` digest, or a listing by id."""
    mine = gatherer(app, person)
    if name == "inbox":
        listing = await mine.inbox(time.time(), most=_ON_A_PAGE)
    else:
        find, key = (latest_daily, person.id) if name == "daily" else (get_listing, name)
        stored = await app.store.run(find, key)
        if stored is None or stored.reader != person.id:
            return None
        listing = await mine.recheck(stored)
    return app.mask(await app.store.run(listing_card, app.config, listing, in_console=True))


async def send_daily(app: App, due: Due, now: float) -> None:
    theirs = await _fetch_gatherer(app, due.reader)
    viewer = theirs.viewer
    if isinstance(viewer, Place):
        platforms = (
            [app.directory.platforms[viewer.platform]] if viewer.platform in app.outboxes else []
        )
    else:
        platforms = [platform for platform, _ in app.directory.accounts_on_platforms(due.reader)]
    if not all(platform.connected for platform in platforms):
        return  # What cannot be checked is hidden, so it would seem empty.
    listing = await theirs.digest(now)
    habits = await app.store.run(get_habits, app.config, due.reader)
    if listing.incomplete and now < habits.digest_moment(due.day) + PATIENCE_SECONDS:
        await asyncio.sleep(RETRY_SECONDS)
        return
    try:
        places = [] if listing.is_empty else await _fetch_places(app, viewer)
    except (SlowDown, Unavailable) as error:
        log.warning("Will try the digest of %s again: %r", due.reader, error)
        return

    def send(db: Db) -> None:
        if claim_day(db, due, now, sent=not listing.is_empty) and not listing.is_empty:
            key = save_listing(db, listing, daily=True)
            for place in places:
                show(db, key, place)

    await app.store.run(send)


async def _fetch_places(app: App, viewer: Viewer) -> list[Place]:
    """The first account that has direct messages. With none, the console alone shows it."""
    if isinstance(viewer, Place):
        return [viewer]
    for platform, account_id in app.directory.accounts_on_platforms(viewer.id):
        try:
            return [await platform.fetch_direct_place(account_id)]
        except (SlowDown, Unavailable):
            raise
        except DeliveryError as error:
            log.warning("No digest for %s on %s: %r", viewer.id, platform.name, error)
    return []


async def refresh_listing(app: App, listing_id: int, now: float) -> None:
    """Looks again at what its reader may see, since a new drawing tells them something new."""
    if listing := await app.store.run(get_listing, listing_id):
        theirs = await _fetch_gatherer(app, listing.reader)
        await app.store.run(update_listing, listing_id, await theirs.recheck(listing))


async def _fetch_gatherer(app: App, reader: str) -> Gatherer:
    if reader == app.config.digest.channel:
        return gatherer(app, Place.parse(reader))
    directory = app.directory.noting_failures()
    return Gatherer(app.config, app.store, directory, await directory.fetch_person_by_id(reader))
