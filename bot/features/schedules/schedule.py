"""Tasks that start at a time, or on a cron line."""

import asyncio
import math
import re
import time
from dataclasses import replace

from bot.features.schedules.cards import run_card, schedule_card, schedules_card
from bot.framework.app import App
from bot.framework.calls import Call, Press
from bot.framework.channels import check_channel
from bot.framework.feature import Command, Feature, Handler, Scope
from bot.framework.scheduler import PATIENCE_SECONDS, RETRY_SECONDS, keep_time
from bot.start.beside import holds_one_conversation
from bot.start.options import parse_task, write_options
from bot.start.races import resolve_rivals
from bot.start.resolve import WHOLE_REPO, resolve_start
from bot.start.work import Start, start_work
from core.access.people import Person, Role, accounts_of, require_role
from core.access.zones import zone_of
from core.agenda import schedules
from core.agenda.clock_changes import follow_clock_back, follow_clock_forward
from core.agenda.schedules import Schedule, discard_schedule, get_schedule, note_problem, spend_slot
from core.agenda.when import EXAMPLES, parse_when
from core.board.visibility import fetch_readable
from core.conversations.shared_extras import SCHEDULED
from core.conversations.start_keys import Started
from core.conversations.transcript import close_reply
from core.delivery.cards import Note
from core.delivery.events import Replace, Reply
from core.delivery.notices import post_notice, refusal_card
from core.delivery.places import Place
from core.delivery.plain import shorten
from core.delivery.showings import CardKey, Showing, place_of_card, show
from core.delivery.surface import DeliveryError
from core.delivery.threads import conversation_at
from core.errors import Refusal, as_refusal
from core.store import Db

_CHANGES = {
    "pause": (schedules.pause_schedule, "paused"),
    "resume": (schedules.resume_schedule, "on again"),
    "remove": (schedules.remove_schedule, "removed"),
}
_CHANGE = re.compile(r"(pause|resume|remove|delete)(?:\s+#?(\d{1,9}))?\.?", re.IGNORECASE)


async def schedule(call: Call) -> None:
    """Start a task on a cron line or at a time. Alone, list the schedules."""
    if call.text.casefold() in ("", "list"):
        await call.whisper(schedules_card(await _fetch_readable(call.app, call.person)))
    elif found := _CHANGE.fullmatch(call.text):
        if not found[2]:
            raise Refusal("Which schedule?", fix=f"Add its number: `!schedule {found[1]} 3`.")
        change, done = _CHANGES.get(found[1].casefold(), _CHANGES["remove"])
        chosen = await _fetch_changeable(call.app, call.person, found[2])
        await call.incoming.commit(change, chosen, time.time())
        await call.say(f"Schedule {chosen.id} is {done}.")
    else:
        await _create(call)


async def _create(call: Call) -> None:
    app, channel = call.app, Place(call.place.platform, call.place.channel)
    zone = await app.store.run(zone_of, app.config, call.person.id)
    when, typed = await asyncio.to_thread(parse_when, call.text, zone, time.time())
    task = parse_task(typed)
    if not task.text:
        raise Refusal("There is no task after the time.", fix=EXAMPLES)
    if call.message.attachments:
        raise Refusal("A schedule cannot keep files.", fix="Name one of the repository's instead.")
    await _check_place(app, call.place)
    rivals = await resolve_rivals(app, call.person, channel, task, remembered=True)
    spec = (
        rivals[0]
        if rivals
        else await resolve_start(app, call.person, channel, task.options, task.text)
    )
    if when.cron and "name" in task.options:
        raise Refusal("Every run needs a branch of its own.", fix="Leave out `name=`.")
    # Left out, these would follow whatever their creator chose last.
    chosen = {} if "in" in task.options else {"repo": spec.repo}
    if app.config.repos[spec.repo].projects:
        chosen["project"] = spec.project or WHOLE_REPO
    options = chosen | {"agent": spec.agent} | ({} if rivals else spec.choices) | task.options
    whole = f"{write_options(options)} {task.text}"

    def add(db: Db) -> Showing:
        new_id = schedules.add_schedule(db, call.person, channel, whole, when)
        if here := conversation_at(db, call.place):
            close_reply(db, here)
        return show(db, CardKey("schedule", new_id), call.place, conversation_id=here)

    showing = await call.incoming.commit(add)
    # A slash command also reaches the bot from channels that it is not in.
    if (outbox := app.outboxes.get(channel.platform)) and not await outbox.message_of(showing):
        await app.store.run(discard_schedule, showing.key.id)
        raise Refusal("The bot cannot post here, so nothing was scheduled.", fix="Invite it first.")


async def _check_place(app: App, place: Place) -> None:
    if place.platform not in app.outboxes:
        return
    try:
        audience = await app.directory.platforms[place.platform].fetch_audience(place)
    except DeliveryError:
        raise Refusal(
            "Who reads this place could not be checked, so nothing was scheduled.",
            fix="See that the bot is in the channel, and try again.",
        ) from None
    if audience.thread:
        raise Refusal(
            "Each run opens a thread in the channel, which more people read than this thread.",
            fix="Make the schedule in a channel.",
        )


async def press_change(press: Press) -> Reply:
    verb, number, *page = press.args
    chosen = await _fetch_changeable(press.app, press.person, number)
    await press.app.store.run(_CHANGES[verb][0], chosen, time.time())
    return await _page(press, page[0]) if page else None


async def press_page(press: Press) -> Reply:
    return await _page(press, press.args[0])


async def _page(press: Press, start: str) -> Replace:
    return Replace(schedules_card(await _fetch_readable(press.app, press.person), int(start)))


async def _fetch_readable(app: App, person: Person) -> list[Schedule]:
    every = await app.store.run(schedules.list_schedules)
    readable = await fetch_readable(app.directory, person, (each.place.key for each in every))
    return [each for each in every if each.place.key in readable]


async def _fetch_changeable(app: App, person: Person, number: str) -> Schedule:
    found = await app.store.run(get_schedule, number)
    if found and found.next_at:
        if found.creator == person.id:
            return found
        if await app.directory.fetch_can_read(person, found.place):
            require_role(person, Role.ADMIN, "Changing someone else's schedule")
            return found
    raise Refusal(f"There is no schedule {number}.", fix="`!schedule` lists them.")


async def run_due(app: App, due: Schedule, now: float) -> None:
    """The slot is spent in the transaction that makes the conversation."""
    platform = app.directory.platforms.get(due.place.platform)
    if not platform or not platform.connected:
        return
    if await app.store.run(schedules.is_still_going, due):
        await app.store.run(spend_slot, due, "skipped", now)
        return

    def spend(db: Db, started: Started) -> None:
        if started.number == 1 and not spend_slot(db, due, "started", now, started.id):
            raise Refusal("The schedule was paused or removed meanwhile.")
        SCHEDULED.set(db, started.id, True)

    # A slot comes round a second time if the clock is set back.
    key = f"schedule:{due.id}@{due.next_at} after {due.last_at}"
    place = due.place
    try:
        directory = app.directory.noting_failures()
        creator = await directory.fetch_person_by_id(due.creator)
        if not await directory.fetch_can_read(creator, due.place):
            if directory.may_know_later and now < (due.next_at or 0) + PATIENCE_SECONDS:
                await asyncio.sleep(RETRY_SECONDS)
                return
            raise Refusal(
                f"{due.creator_name} no longer has access here, or that cannot be checked."
            )
        await check_channel(app, place, patience=math.inf)
        place = await _open_run(app, due)
        task = parse_task(due.task)
        await start_work(app, Start(creator, place, task, key, on_created=spend, may_race=True))
    except Exception as error:
        await app.store.run(_fail, app, due, place, as_refusal(error), now)


async def _open_run(app: App, due: Schedule) -> Place:
    """The opening message is named for its slot, so a run that a crash cut short finds it again."""
    outbox = app.outboxes.get(due.place.platform)
    if outbox is None or await holds_one_conversation(app, due.place):
        return due.place
    key = CardKey("schedule_run", f"{due.id}@{due.next_at}")
    if message_id := await outbox.message_of(await app.store.run(show, key, due.place)):
        return replace(due.place, thread=message_id)
    raise Refusal("The bot cannot post in the schedule's channel.", fix="Invite it there first.")


def _fail(db: Db, app: App, due: Schedule, place: Place, refusal: Refusal, now: float) -> None:
    if not (failed := spend_slot(db, due, "failed", now)):
        return
    note_problem(db, due, shorten(refusal.reason, 200))
    paused = Note(f"It is paused. `!schedule resume {due.id}` starts it again.")
    card = refusal_card(refusal)
    card = replace(
        card,
        title=f"Schedule {due.id} could not start",
        blocks=(*card.blocks, paused) if failed.paused else card.blocks,
        notify=tuple(accounts_of(app.config, due.creator)),
    )
    # With no thread yet, beside the schedule's own card: the console has no channel to say it in.
    beside = place_of_card(db, due.key)
    post_notice(db, beside if beside and not place.thread else place, card)


async def start(app: App) -> None:
    looked_at = math.inf

    def find_due(db: Db, now: float) -> dict[str, Schedule]:
        nonlocal looked_at
        if now < looked_at:
            follow_clock_back(db, now)
        follow_clock_forward(db, now)
        looked_at = now
        return {str(each.id): each for each in schedules.schedules_due(db, now)}

    keep_time(app, find_due, run_due)


FEATURE = Feature(
    "Anywhere",
    commands=(
        Command(
            "schedule",
            schedule,
            "[[tz=ZONE] WHEN TASK | pause N | resume N | remove N]",
            scope=Scope.ANYWHERE,
        ),
    ),
    handlers=(Handler("schedule", press_change), Handler("schedules", press_page)),
    cards={"schedule": schedule_card, "schedule_run": run_card},
    start=start,
)
