"""Drawing the board for a person or a place, and keeping what it reads up to date."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import cast

from bot.features.board.cards import Extras, own_board, posted_board
from bot.framework.app import App
from bot.framework.calls import Press
from core.access.people import Person
from core.access.zones import zone_of
from core.board.choices import Choices, get_choices
from core.board.controls import request_key
from core.board.indexing import catch_up
from core.board.marks import BOARD_CHANGED
from core.board.page import LOOKED_AT, Lens, Page, lens_of, read_page
from core.board.posted import PostedBoard, is_still_posted, posted_boards
from core.board.rows import BoardRow
from core.board.taken_up import let_go_of_unreadable
from core.board.visibility import fetch_audiences, learn_audiences
from core.board.watching import Watcher
from core.delivery.cards import Card
from core.delivery.events import Replace, Reply
from core.delivery.notices import get_notice, replace_notice
from core.delivery.places import Place
from core.delivery.showings import CONVERSATION_CHANGED, CardKey, Priority
from core.delivery.surface import Surface
from core.store import Db
from core.tasks import wait_for_event

log = logging.getLogger(__name__)


async def fetch_lens(app: App, person: Person) -> Lens:
    audiences = await fetch_audiences(app.store, app.directory, person)
    choices = await app.store.run(get_choices, person.id)
    return await app.store.run(lens_of, app.config, person, audiences, choices)


async def fetch_board(app: App, person: Person, place: Place | None = None) -> Card:
    """As one message for that place, or else as a home page."""
    return own_board(*await _fetch_fitted(app, await fetch_lens(app, person), place, own_board))


async def fetch_offset_before(app: App, person: Person, place: Place | None, end: int) -> int:
    """Pages differ in length, so going back takes the one that reaches that far."""
    lens, start = await fetch_lens(app, person), max(0, end - _most_rows(place))
    while True:
        earlier = replace(lens, choices=replace(lens.choices, offset=start))
        shown = len((await _fetch_fitted(app, earlier, place, own_board))[0].rows)
        if not shown or start + shown >= end:
            return start
        start = end - shown


async def back_to_board(press: Press) -> Reply:
    """A home page is drawn again after any click. A private card has to be replaced."""
    place = press.click.place
    return Replace(await fetch_board(press.app, press.person, place)) if place else None


async def fetch_posted(app: App, place: Place, person_id: str | None) -> Card:
    choices = Choices(group="time")
    if person_id:
        lens = await fetch_lens(app, await app.directory.fetch_person_by_id(person_id))
        lens = replace(lens, choices=choices)
    else:
        zone = await app.store.run(zone_of, app.config, place.channel_key)
        lens = Lens(await fetch_audiences(app.store, app.directory, place), choices, zone=zone)
    return posted_board(*await _fetch_fitted(app, lens, place, posted_board))


async def fetch_extras(app: App, rows: list[BoardRow], place: Place | None) -> Extras:
    def draw_requests(db: Db) -> dict[str, Card | None]:
        keys = {row.conversation.id: request_key(row) for row in rows}
        return {each: app.draw(db, key) for each, key in keys.items() if key}

    def link(row: BoardRow) -> str:
        began, console = row.conversation.place, row.conversation.console
        in_console = place and place.platform == console.platform
        return app.directory.link_to(console if in_console else began)

    links = {row.conversation.id: link(row) for row in rows}
    return Extras(links, await app.store.run(draw_requests), time.time())


def _most_rows(place: Place | None) -> int:
    """A home page has to stay within the hundred blocks of Slack's."""
    return 12 if place else 24


async def _fetch_fitted(
    app: App, lens: Lens, place: Place | None, lay_out: Callable[[Page, Extras], Card]
) -> tuple[Page, Extras]:
    page = await app.store.run(read_page, lens, _most_rows(place))
    extras = await fetch_extras(app, page.rows, place)
    if place and place.platform in app.outboxes:
        surface = cast(Surface, app.directory.platforms[place.platform])
        while len(page.rows) > 1 and not surface.fits(lay_out(page, extras)):
            page = page.first(len(page.rows) - 1)
    return page, extras


async def _redraw_posted(app: App) -> None:
    def put(db: Db, board: PostedBoard, card: Card) -> None:
        if is_still_posted(db, board) and get_notice(db, str(board.notice_id)) != card:
            replace_notice(db, CardKey("notice", board.notice_id), card, Priority.PROGRESS)

    for board in await app.store.run(posted_boards):
        card = await fetch_posted(app, board.place, board.person)
        await app.store.run(put, board, card)


async def start(app: App) -> None:
    async def index() -> None:
        if await catch_up(app.store, app.mask.text):
            await app.store.signal(BOARD_CHANGED, "")

    async def follow_readers() -> None:
        await let_go_of_unreadable(app.store, app.directory, time.time())
        await _redraw_posted(app)

    async def watch() -> None:
        await app.started.wait()
        await watcher.run()

    watcher = Watcher(app.engine.services)
    app.store.listen(LOOKED_AT, watcher.note_shown)
    app.tasks.spawn(watch())
    app.tasks.spawn(_after_changes(app, index))
    app.tasks.spawn(_after_changes(app, lambda: learn_audiences(app.store, app.directory), rest=5))
    # Nothing signals that someone has left a channel, so this one also goes by the clock.
    app.tasks.spawn(_after_changes(app, follow_readers, rest=2, longest=30))


async def _after_changes(
    app: App, work: Callable[[], Awaitable[None]], rest: float = 0.5, longest: float | None = None
) -> None:
    """Do the work at the start, and once more for each burst of changes."""
    changed = asyncio.Event()
    app.store.listen(CONVERSATION_CHANGED, lambda _: changed.set())
    await app.started.wait()
    while True:
        await asyncio.sleep(rest)
        changed.clear()
        try:
            await work()
        except Exception:
            log.exception("The board could not be brought up to date")
        await wait_for_event(changed, longest)
