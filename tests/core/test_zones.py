from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.access.people import Account, remember_account
from core.access.zones import first_zone, zone_of
from core.agenda.preferences import choose_habits, get_habits
from core.board.choices import Choices
from core.board.page import lens_of
from core.config.limits import LimitsConfig
from core.engine.gates import admit_by_budget
from tests.support.in_memory import Desk

OWNER = "slack:OWNER"


def utc(day, hour):
    return datetime(2031, 3, day, hour, tzinfo=UTC).timestamp()


@pytest.fixture
def desk(tmp_path):
    """Its owner, whose profile says UTC, spent a whole day's budget at 10:00 UTC on the 4th."""
    desk = Desk(tmp_path)
    desk.config = desk.config.model_copy(update={"limits": LimitsConfig(daily_budget=5)})
    remember_account(desk.db, Account("slack", "OWNER", "Owner", "UTC"))
    desk.prompt()
    desk.turn = desk.next_turn()
    desk.db.update("turns", desk.turn.id, started_at=utc(4, 10), cost=5, state="ended")
    return desk


def may_spend(desk, now):
    return admit_by_budget(desk.db, desk.config, desk.turn, now)


def test_a_chosen_zone_holds_for_the_digest_the_board_and_the_budget(desk):
    choose_habits(desk.db, OWNER, {"zone": "Asia/Tokyo"})
    lens = lens_of(desk.db, desk.config, desk.person("OWNER"), frozenset(), Choices())
    assert lens.zone == get_habits(desk.db, desk.config, OWNER).zone == ZoneInfo("Asia/Tokyo")
    assert not may_spend(desk, utc(4, 14))
    assert may_spend(desk, utc(4, 16))


def test_a_change_of_zone_does_not_bring_tomorrows_budget_forward(desk):
    assert not may_spend(desk, utc(4, 11))
    choose_habits(desk.db, OWNER, {"zone": "Asia/Tokyo"})
    assert not may_spend(desk, utc(4, 16))
    assert may_spend(desk, utc(5, 16))


@pytest.mark.parametrize("unknown", ["Mars/Olympus", "Europe", "../etc/passwd", "/UTC", "a\0b"])
def test_a_profiles_unknown_zone_gives_way_to_the_configs(desk, unknown):
    digest = desk.config.digest.model_copy(update={"timezone": "Asia/Tokyo"})
    desk.config = desk.config.model_copy(update={"digest": digest})
    remember_account(desk.db, Account("slack", "OWNER", "Owner", unknown))
    assert zone_of(desk.db, desk.config, OWNER) == ZoneInfo("Asia/Tokyo")
    assert may_spend(desk, utc(4, 16))


@given(st.text(max_size=300))
def test_no_name_of_a_zone_raises(name):
    assert isinstance(first_zone(name, "UTC"), ZoneInfo)
