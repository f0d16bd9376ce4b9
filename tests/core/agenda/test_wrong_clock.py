"""The clock is wrong once, either way, and then right again."""

from datetime import UTC, datetime

import pytest

from adapters.web.tokens import Signer, add_link, exchange_link, holder_of
from core.access.people import OPERATOR
from core.agenda.clock_changes import follow_clock_back, follow_clock_forward
from core.agenda.days import claim_day, digests_due
from core.agenda.reminders import send_reminders, snooze
from core.agenda.schedules import schedules_due, spend_slot
from core.config import Config
from core.conversations.stopping import expire_requests
from core.delivery.gaps import find_gap, set_heard
from core.delivery.places import Place
from core.delivery.threads import bind_thread, listen_in
from core.store.ages import note_time
from tests.support.in_memory import Desk

HOUR, DAY = 3600, 86_400
NOON = datetime(2030, 3, 4, 12, tzinfo=UTC).timestamp()
either_way = pytest.mark.parametrize("error", [400 * DAY, -400 * DAY, -4 * HOUR])


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def moments(error):
    """A morning, one wrong reading at noon, and then three more days by the hour."""
    yield from (NOON - hours * HOUR for hours in range(6, 0, -1))
    yield NOON + error
    yield from (NOON + hours * HOUR for hours in range(72))


@either_way
def test_a_daily_schedule_keeps_its_slots(desk, error):
    db, runs = desk.db, []
    made = {"creator": "a", "creator_name": "a", "place": "web:console:", "task": "Tidy up"}
    db.insert("schedules", cron="0 9 * * *", zone="UTC", next_at=NOON - 3 * HOUR, **made)
    for now in moments(error):
        follow_clock_back(db, now)
        follow_clock_forward(db, now)
        runs += [now for due in schedules_due(db, now) if spend_slot(db, due, "skipped", now)]
    assert [at for at in runs if at != NOON + error] == [
        NOON - 3 * HOUR + n * DAY for n in range(4)
    ]


@either_way
def test_a_digest_comes_once_a_day(desk, error):
    days = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
    config, sent = Config(digest={"timezone": "UTC", "at": "09:00", "days": days}), []
    for now in moments(error):
        for due in digests_due(desk.db, config, now):
            if due.reader == OPERATOR.key and claim_day(desk.db, due, now, sent=True):
                sent.append(now)
    assert [at for at in sent if at != NOON + error] == [
        NOON - 3 * HOUR + n * DAY for n in range(4)
    ]


@pytest.mark.parametrize("snoozed", [False, True])
def test_a_request_from_the_future_is_still_reminded_of(desk, snoozed):
    request_id = desk.ask("touch x")
    desk.db.update("requests", request_id, created_at=NOON + 400 * DAY)
    if snoozed:
        snooze(desk.db, request_id, "slack:OWNER", NOON + 400 * DAY + HOUR)
    send_reminders(desk.db, desk.config, NOON)
    assert desk.db.value("SELECT who FROM reminders WHERE sent_at") == "slack:OWNER"


def test_a_jump_of_the_clock_expires_no_request(desk):
    request_id = desk.ask("touch x")
    desk.db.update("requests", request_id, created_at=NOON)
    note_time(desk.db, NOON)
    expire_requests(desk.db, HOUR, NOON + 400 * DAY)
    assert desk.db.value("SELECT state FROM requests WHERE id = ?", request_id) == "open"


def test_sign_ins_neither_end_early_nor_last_a_year(desk):
    def sign_in(now):
        note_time(desk.db, now)
        return exchange_link(desk.db, add_link(desk.db, OPERATOR, now).partition("=")[2], now)

    before, meanwhile = sign_in(NOON), sign_in(NOON + 400 * DAY)
    assert holder_of(desk.db, "session", before, NOON + HOUR) == OPERATOR
    assert holder_of(desk.db, "session", meanwhile, NOON + HOUR) is None
    signer = Signer("secret")
    assert signer.read_pass(signer.make_pass("c1", NOON + 400 * DAY), NOON) is None


def test_a_mark_from_the_future_does_not_hide_a_gap(desk):
    listen_in(desk.db, Place("slack", "C1", "1.0"), NOON - HOUR)
    set_heard(desk.db, "slack", NOON + 400 * DAY)
    assert NOON - 2 * HOUR < find_gap(desk.db, "slack", NOON).since <= NOON - HOUR


def test_a_thread_that_the_bot_opened_hears_its_replies(desk):
    set_heard(desk.db, "slack", NOON)
    bind_thread(desk.db, Place("slack", "C1", "1.0"), desk.id, NOON + 400 * DAY)
    assert desk.db.value("SELECT since FROM threads WHERE platform = 'slack'") == NOON
