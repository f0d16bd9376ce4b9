from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from core.agenda.cron import next_fire
from core.agenda.when import parse_when
from core.config.digest import DigestConfig
from core.config.times import parse_days, parse_span, parse_time, parse_zone
from core.errors import Refusal

BERLIN = ZoneInfo("Europe/Berlin")
MONDAY = datetime(2027, 1, 4, 12, tzinfo=BERLIN).timestamp()


def shown(moment):
    return f"{datetime.fromtimestamp(moment, BERLIN):%a %d %H:%M}"


def fires(line, start, count):
    moments = [datetime.fromisoformat(start).replace(tzinfo=BERLIN).timestamp()]
    for _ in range(count):
        moments.append(next_fire(line, BERLIN, moments[-1]))
    return [shown(moment) for moment in moments[1:]]


def test_times_days_and_zones_as_people_type_them():
    for typed, meant in {
        "9|9am|09:00|9 A.M.|0900|9h|09:00:00": time(9),
        "9.30|9:30am|930|9h30": time(9, 30),
        "12am|midnight|0": time(0),
        "12pm|Noon|12": time(12),
        "5 PM|17": time(17),
    }.items():
        assert {parse_time(each) for each in typed.split("|")} == {meant}
    for bad in ("", "24", "9:60", "13pm", "0am", "9.5", "nine"):
        with pytest.raises(ValueError, match="9am"):
            parse_time(bad)
    assert parse_days("Mon \u2013 Wed, and Fridays") == [0, 1, 2, 4]
    assert parse_days("sat-mon") == [0, 5, 6]
    assert parse_span("10pm to 7.30") == (time(22), time(7, 30))
    assert parse_zone("new york") == parse_zone("AMERICA/NEW_YORK") == "America/New_York"
    for bad in ("Mars/Olympus", "EST", "../etc/passwd", "GMT+2"):
        with pytest.raises(ValueError, match="Europe/Berlin"):
            parse_zone(bad)


def test_the_config_takes_them_too():
    assert [DigestConfig(at=at).at for at in (9, 9.30, "5pm", time(7))] == [
        *("09:00", "09:30", "17:00", "07:00")
    ]
    for bad in ({"at": "25"}, {"days": ["funday"]}, {"quiet_hours": "22"}):
        with pytest.raises(ValidationError, match="Write it like"):
            DigestConfig(**bad)


@pytest.mark.parametrize(
    ("typed", "first", "cron"),
    [
        ("0 9 * * 1", "Mon 11 09:00", "0 9 * * 1"),
        ("`0 9 * * 0`:", "Sun 10 09:00", "0 9 * * 0"),
        ("“0  9 * JAN Fri-Sun”\n", "Fri 08 09:00", "0 9 * jan fri-sun"),
        ("*/15 * * * *", "Mon 04 12:15", "*/15 * * * *"),
        ("@weekly", "Sun 10 00:00", "0 0 * * 0"),
        ("Every day at 9", "Tue 05 09:00", "0 9 * * *"),
        ("every weekday 9.30 -", "Tue 05 09:30", "30 9 * * mon,tue,wed,thu,fri"),
        ("every Mon, Wednesday and thurs at 5 p.m.", "Mon 04 17:00", "0 17 * * mon,wed,thu"),
        ("at 9am on Fridays", "Fri 08 09:00", "0 9 * * fri"),
        ("every 6 hours", "Mon 04 18:00", "0 */6 * * *"),
        ("9", "Tue 05 09:00", None),
        ("at 17:00:", "Mon 04 17:00", None),
        ("at 5pm tomorrow", "Tue 05 17:00", None),
        ("Tomorrow at noon,", "Tue 05 12:00", None),
        ("on monday 9am", "Mon 11 09:00", None),
        ("2027-02-01 08:15", "Mon 01 08:15", None),
        ("in 1.5 hours", "Mon 04 13:30", None),
        ("in a day", "Tue 05 12:00", None),
    ],
)
def test_a_schedule_is_told_from_its_task(typed, first, cron):
    for task in ("amend the *docs*\nat 9", "monitor the build"):
        when, rest = parse_when(f"{typed} {task}", BERLIN, MONDAY)
        assert (shown(when.first), when.cron, rest) == (first, cron, task)


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("0 9 * *", "does not begin"),
        ("0 9 * * * *", "five"),
        ("soon", "does not begin"),
        ("61 9 * * *", "minute, from 0 to 59"),
        ("0 9 * * 8", "weekday"),
        ("*/0 9 * * *", "minute"),
        ("0 9 30 2 *", "never comes"),
        ("every 7 minutes", "divide"),
        ("today 9am", "has passed"),
        ("2027-02-30 9", "not a date"),
        ("at 25", "not a time"),
        ("9am every month", "repeat"),
    ],
)
def test_a_wrong_one_gets_an_example(typed, reason):
    with pytest.raises(Refusal, match=f"{reason}.*`!schedule 0 9"):
        parse_when(f"{typed} tidy up", BERLIN, MONDAY)


@given(st.lists(st.sampled_from([*"09*/-,:.` \n", "every ", "at ", "in ", "mon", "day", "9999-"])))
def test_any_text_is_read_or_refused(pieces):
    text = "".join(pieces)
    try:
        when, rest = parse_when(text, BERLIN, MONDAY)
    except Refusal as refusal:
        assert "`!schedule" in refusal.fix
    else:
        assert when.first >= MONDAY and text.endswith(rest)


def test_a_time_of_day_fires_once_when_the_clocks_change():
    assert fires("30 2 * * *", "2027-03-27", 3) == ["Sat 27 02:30", "Sun 28 03:30", "Mon 29 02:30"]
    assert fires("30 2 * * *", "2027-10-30", 3) == ["Sat 30 02:30", "Sun 31 02:30", "Mon 01 02:30"]
    assert fires("0 * * * *", "2027-10-31 01:30", 3) == ["Sun 31 02:00"] * 2 + ["Sun 31 03:00"]


@settings(max_examples=60)
@given(
    st.sampled_from([("*", range(1, 32)), ("13", [13]), ("*/10", [1, 11, 21, 31])]),
    st.one_of(st.none(), st.tuples(st.integers(0, 7), st.integers(0, 7)).map(sorted)),
    st.dates(datetime(2027, 1, 1).date(), datetime(2028, 12, 31).date()),
)
def test_days_are_those_that_cron_would_pick(day, weekdays, start):
    def matches(date):
        low, high = weekdays or (0, 7)
        hits = date.day in day[1], any(n % 7 == date.isoweekday() % 7 for n in range(low, high + 1))
        return any(hits) if weekdays and day[0][0] != "*" else all(hits)

    line = f"0 9 {day[0]} * {'-'.join(map(str, weekdays)) if weekdays else '*'}"
    expected = next(filter(matches, (start + timedelta(n) for n in range(999))))
    fired = next_fire(line, BERLIN, datetime.combine(start, time(), BERLIN).timestamp())
    assert datetime.fromtimestamp(fired, BERLIN) == datetime.combine(expected, time(9), BERLIN)
