"""What waits for a person's answer, and reminding them of it."""

import time
from contextlib import suppress
from datetime import timedelta
from functools import partial

from bot.features.inbox.cards import listing_card, reminder_card, stored_listing_card
from bot.features.inbox.sending import answer_with, draw_view, gatherer, hand_over, refresh_listing
from bot.framework.app import App
from bot.framework.calls import Call, Press
from bot.framework.feature import Command, Feature, Handler, Scope
from bot.framework.scheduler import keep_time
from bot.framework.words import moment
from core.agenda.listings import outdated_listings
from core.agenda.preferences import get_habits
from core.agenda.reminders import send_reminders, snooze
from core.delivery.events import Reply
from core.delivery.notices import note_card
from core.delivery.showings import CONVERSATION_CHANGED
from core.delivery.surface import DeliveryError
from core.errors import Refusal
from core.requests.answerers import check_may_answer, too_late
from core.requests.answers import find_request
from core.requests.rows import REQUEST_CLOSED
from core.store import Db


async def inbox(call: Call) -> None:
    """List what waits for your answer, oldest first. `all` includes what you snoozed."""
    if (typed := call.text.casefold().rstrip(".")) not in ("", "all"):
        raise Refusal("The inbox has no such view.", fix="Send `!inbox` or `!inbox all`.")
    listing = await gatherer(call.app, call.person).inbox(time.time(), with_snoozed=bool(typed))
    await answer_with(call, listing)


async def press_inbox(press: Press) -> Reply:
    app, place = press.app, press.click.place
    listing = await gatherer(app, press.person).inbox(
        time.time(), after=int(press.args[0]), with_snoozed="all" in press.args
    )
    if place and not listing.is_empty:
        with suppress(DeliveryError):
            if (await hand_over(app, press.person, place, listing)).channel == place.channel:
                return None
            return note_card("Your inbox is in your direct messages.")
    return await app.store.run(listing_card, app.config, listing)


async def press_snooze(press: Press) -> Reply:
    config, person, (request_id, length) = press.app.config, press.person, press.args
    request = await press.app.store.run(find_request, request_id)
    await press.conversation(request.conversation_id)

    def put_off(db: Db) -> str:
        check_may_answer(db, config, request, person, agrees=False)
        if request.state != "open":
            raise too_late(request)
        habits, now = get_habits(db, config, person.id), time.time()
        tomorrow = habits.digest_moment(habits.local(now).date() + timedelta(1))
        until = {"hour": now + 3600, "tomorrow": tomorrow, "week": now + 7 * 86_400}[length]
        snooze(db, request.id, person.id, until)
        db.signal(CONVERSATION_CHANGED, request.conversation_id)
        return moment(until, habits.zone)

    return note_card(f"Snoozed until {await press.app.store.run(put_off)}.")


async def start(app: App) -> None:
    async def remind(app: App, _: None, now: float) -> None:
        await app.store.run(send_reminders, app.config, now)

    keep_time(app, outdated_listings, refresh_listing, wake_on=[REQUEST_CLOSED])
    keep_time(app, lambda db, now: {"reminders": None}, remind, wake_on=[REQUEST_CLOSED])
    if app.console:
        app.console.draw_view = partial(draw_view, app)


FEATURE = Feature(
    "Anywhere",
    commands=(Command("inbox", inbox, "[all]", scope=Scope.ANYWHERE, bare=True),),
    handlers=(Handler("inbox", press_inbox), Handler("snooze", press_snooze)),
    cards={"listing": stored_listing_card, "reminder": reminder_card},
    start=start,
)
