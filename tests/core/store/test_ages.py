import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.store import Store
from core.store.ages import age_cutoff, note_time
from core.store.store import connect

START, MINUTE, HOUR, DAY = 1_800_000_000, 60, 3600, 86_400


def run_for(db, start, seconds):
    for now in range(start, start + seconds + 1, MINUTE):
        note_time(db, now)
    return start + seconds


def test_with_a_steady_clock_age_is_plain_subtraction():
    db = connect(":memory:")
    now = run_for(db, START, 3 * HOUR)
    assert age_cutoff(db, HOUR, now) == now - HOUR
    assert age_cutoff(db, 30 * DAY, now) == now - 30 * DAY


def test_a_laptops_nights_and_weekends_count_towards_a_month():
    db = connect(":memory:")
    for day in range(40):
        if day % 7 < 5:
            now = run_for(db, START + day * DAY, 10 * MINUTE)
    assert age_cutoff(db, 30 * DAY, now) == now - 30 * DAY


@pytest.mark.parametrize("error", [400 * DAY, -400 * DAY])
def test_things_age_again_once_the_clock_is_right(error):
    db = connect(":memory:")
    now = run_for(db, START, HOUR)
    run_for(db, now + error, MINUTE)
    now = run_for(db, now + MINUTE, HOUR)
    assert age_cutoff(db, HOUR, now) == now - HOUR


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0, 400, -400, 2, -2]), st.integers(1, 50)), max_size=6))
def test_nothing_is_taken_for_old_before_it_is(stretches):
    db, true_time, stamps = connect(":memory:"), START, {}
    for wrong_by_days, minutes in stretches:
        for _ in range(minutes):
            true_time += MINUTE
            now = stamps[true_time] = true_time + wrong_by_days * DAY
            note_time(db, now)
            cutoff = age_cutoff(db, HOUR, now)
            assert all(true_time - made >= HOUR for made, at in stamps.items() if at < cutoff)


async def test_the_store_sees_a_clock_that_was_wrong_for_one_transaction(tmp_path, monkeypatch):
    store = Store(tmp_path / "store.db")
    for now in (START, START - 400 * DAY, START + 1):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        cutoff = await store.run(age_cutoff, 30 * DAY, now)
    store.close()
    assert cutoff <= START - 400 * DAY
