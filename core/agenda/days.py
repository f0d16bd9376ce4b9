"""Whose daily digest is due. A reader is a person, by id, or a channel, by key."""

from dataclasses import dataclass
from datetime import date, timedelta

from core.access.people import OPERATOR, person_id_of
from core.agenda.preferences import Habits, get_habits
from core.config import Config
from core.store import Db

_DAY = timedelta(1)


@dataclass(frozen=True)
class Due:
    reader: str
    day: date
    """Their local day."""


def digests_due(db: Db, config: Config, now: float) -> list[Due]:
    """After downtime one digest stands for all that were missed, and never comes before its time.

    Sent earlier in the day, it would be followed by that day's own.
    """
    due = []
    for reader in _readers(db, config):
        habits = get_habits(db, config, reader)
        done, today = _done_day(db, reader, habits, now), habits.local(now).date()
        missed = (today - n * _DAY for n in range(min((today - done).days, 7)))
        if habits.latest_day(now) == today and any(day.weekday() in habits.days for day in missed):
            due.append(Due(reader, today))
    return due


def claim_day(db: Db, due: Due, now: float, *, sent: bool) -> bool:
    """Call this in the transaction that shows the digest. False: the day has had its own."""
    return (
        db.change(
            "UPDATE digest_days SET done_day = ?2, done_at = ?3, sent_day = iif(?4, ?2, sent_day)"
            " WHERE reader = ?1 AND done_day < ?2",
            *(due.reader, due.day.isoformat(), now, sent),
        )
        == 1
    )


def covered_until(db: Db, reader: str, now: float) -> float:
    """Where the next digest's period begins."""
    done_at: float | None = db.value("SELECT done_at FROM digest_days WHERE reader = ?", reader)
    return done_at if done_at and done_at <= now else now - 86_400


def start_afresh(db: Db, reader: str, habits: Habits, now: float) -> None:
    """After a change of habits: nothing is owed, and today gets a digest unless it has had one."""
    db.change(
        "INSERT INTO digest_days (reader, done_day) VALUES (?1, ?2)"
        " ON CONFLICT (reader) DO UPDATE SET done_day = max(?2, sent_day)",
        *(reader, habits.latest_day(now).isoformat()),
    )


def next_digest(db: Db, reader: str, habits: Habits, now: float) -> float | None:
    after = max(_done_day(db, reader, habits, now), habits.latest_day(now))
    days = (after + n * _DAY for n in range(1, 8))
    return next((habits.digest_moment(day) for day in days if day.weekday() in habits.days), None)


def _done_day(db: Db, reader: str, habits: Habits, now: float) -> date:
    """A day that no time zone has reached was written by another clock, and does not count."""
    latest, horizon = habits.latest_day(now), (habits.local(now).date() + 2 * _DAY).isoformat()
    row = db.one("SELECT done_day, sent_day FROM digest_days WHERE reader = ?", reader)
    if row is None:
        start_afresh(db, reader, habits, now)
        return latest
    if row["done_day"] > horizon:
        # `sent_day` stays: if this clock is the wrong one, that day must not get a second digest.
        sql = "UPDATE digest_days SET done_day = ? WHERE reader = ?"
        db.change(sql, latest.isoformat(), reader)
        return latest
    return date.fromisoformat(max(day for day in row if day <= horizon))


def _readers(db: Db, config: Config) -> list[str]:
    """Everyone who has used the bot, and the approvers who are named one by one."""
    known = [row["key"] for row in db.all("SELECT key FROM accounts")]
    known += [who for repo in config.repos.values() for who in repo.approvers if who.count(":") < 2]
    known += [OPERATOR.key] if config.web.enabled else []
    known += [config.digest.channel] if config.digest.channel else []
    return list(dict.fromkeys(person_id_of(config, who) for who in known))
