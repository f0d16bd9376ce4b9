"""The daily digest: showing it now, and choosing when it comes."""

import asyncio
import re
import time
from typing import Any

from bot.features.inbox.sending import answer_with, gatherer, send_daily
from bot.framework.app import App
from bot.framework.calls import Call
from bot.framework.feature import Command, Feature, Scope
from bot.framework.scheduler import keep_time
from bot.framework.words import moment
from core.agenda.days import Due, digests_due, next_digest, start_afresh
from core.agenda.preferences import choose_habits, get_habits
from core.config import Config
from core.config.times import DAYS, TIME, parse_days, parse_span, parse_time, parse_zone
from core.delivery.cards import Card, Fields, Note
from core.errors import Refusal
from core.store import Db

_EXAMPLES = (
    "`!digest 8.30 weekdays Europe/Berlin` moves it, with any of the three."
    " Also `!digest off`, `!digest quiet 22-8` and `!digest reset`."
)
_FILLERS = re.compile(r"\b(?:at|in|tz|timezone|time zone|zone)\b=?|[`'\"“”]|\.$", re.IGNORECASE)
_MOST_CHARS = 200


async def digest(call: Call) -> None:
    """Show your digest now, move it, turn it off, or set your time zone and quiet hours."""
    app, typed = call.app, " ".join(_FILLERS.sub(" ", call.text).casefold().split())
    if typed in ("", "now"):
        await answer_with(call, await gatherer(app, call.person).digest(time.time()))
        return
    try:
        choices = await asyncio.to_thread(read_choices, typed)
    except ValueError as error:
        raise Refusal(f"{error}.", fix=_EXAMPLES) from None
    await call.whisper(await call.incoming.commit(_choose, app.config, call.person.id, choices))


def read_choices(typed: str) -> dict[str, Any] | None:
    """What `choose_habits` takes; None to change nothing."""
    if len(typed) > _MOST_CHARS:
        raise ValueError("That is too long for a time, days and a time zone")
    words: dict[str, dict[str, Any] | None] = {
        "settings": None,
        "reset": {},
        "on": {"on": True},
        "off": {"on": False},
    }
    if typed in words:
        return words[typed]
    if found := re.fullmatch(r"quiet(?: hours)?(?: from)? ?(.*)", typed):
        parse_span(found[1])
        return {"quiet": found[1]}
    choices: dict[str, Any] = {}
    if found := re.search(rf"(?<![\w/+:.-]){TIME}", typed):
        choices |= {"on": True, "at": f"{parse_time(found[0]):%H:%M}"}
        typed = f"{typed[: found.start()]} {typed[found.end() :]}"
    rest = typed.split()
    # The days are the longest run of words, at either end, that reads as days.
    for size in range(len(rest), 0, -1):
        for part, other in ((rest[:size], rest[size:]), (rest[-size:], rest[:-size])):
            if "days" not in choices and (days := _days_in(part)):
                choices |= {"on": True, "days": days}
                typed = " ".join(other)
    if typed := typed.strip(" ,"):
        if typed[0].isdecimal():
            parse_time(typed)
        choices["zone"] = parse_zone(typed)
    return choices or None


def _days_in(words: list[str]) -> list[int]:
    try:
        return parse_days(" ".join(words))
    except ValueError:
        return []


def _choose(db: Db, config: Config, person_id: str, choices: dict[str, Any] | None) -> Card:
    now = time.time()
    if choices is not None:
        choose_habits(db, person_id, choices)
    habits = get_habits(db, config, person_id)
    if choices is not None and "quiet" not in choices:
        start_afresh(db, person_id, habits, now)
    coming = next_digest(db, person_id, habits, now)
    days = ", ".join(DAYS[day][:3].title() for day in habits.days)
    timing = f"{habits.at:%H:%M}, {'every day' if len(habits.days) == len(DAYS) else days}"
    quiet = habits.quiet and f"{habits.quiet[0]:%H:%M} to {habits.quiet[1]:%H:%M}"
    facts = [("Digest", timing if coming else "off"), ("Time zone", str(habits.zone))]
    facts += [("Next", moment(coming, habits.zone))] if coming else []
    facts.append(("Quiet hours", quiet or "off"))
    return Card("Your digest and reminders", (Fields(tuple(facts)), Note(_EXAMPLES)))


async def start(app: App) -> None:
    def find_due(db: Db, now: float) -> dict[str, Due]:
        return {due.reader: due for due in digests_due(db, app.config, now)}

    keep_time(app, find_due, send_daily)


FEATURE = Feature(
    "Anywhere",
    commands=(
        Command(
            "digest",
            digest,
            "[TIME DAYS ZONE | on | off | quiet FROM-TO | settings | reset]",
            scope=Scope.ANYWHERE,
        ),
    ),
    start=start,
)
