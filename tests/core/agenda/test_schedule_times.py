"""A schedule's time is read whole, or refused."""

from contextlib import suppress
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.agenda.when import parse_when
from core.errors import Refusal

TOKYO = ZoneInfo("Asia/Tokyo")
TUESDAY = datetime(2027, 1, 5, 12, tzinfo=TOKYO)
NOW = TUESDAY.timestamp()
TASK = "repo=shop run the tests"
READABLE = (
    *("9am", "at 17:30", "at 9 and 17", "tomorrow", "next monday", "on friday", "2027-03-01"),
    *("daily", "every weekday", "on mondays", "every 6 hours", "hourly", "0 9 * * 1", "in 2 days"),
    *("in 1 hour 30 minutes", "in the evening", "UTC", "Europe/Berlin", "tz=Asia/Seoul"),
)
UNREADABLE = (
    *("PST", "cet", "AEDT", "+02:00", "-0500", "UTC+2", "(ET)", "Berlin", "in New York"),
    *("Pacific time", "my time", "Europe/Nowhere", "o'clock", "at night", "tonight", "next week"),
    *("and a half", "until friday", "except on holidays", "for 3 weeks", "between 9 and 17"),
    *("every other monday", "every month", "monthly", "on March 3rd", "on the 1st", "in June"),
    *("on the last friday", "starting tomorrow", "to 5pm", "or 10am", "on 3/4", "twice a day"),
    *("excluding weekends", "skip weekends", "on business days", "during work hours", "tmrw"),
    *("for two weeks", "and thirty minutes", "thirty", "São Paulo", "aest", "SGT", "India time"),
)


@pytest.mark.parametrize(
    ("typed", "first", "cron"),
    [
        ("daily at 9am UTC", "Tue 05 09:00 UTC", "0 9 * * *"),
        ("tz=berlin every weekday at 9:00", "Tue 05 09:00 CET", "0 9 * * mon,tue,wed,thu,fri"),
        ("`0 9 * * 1` (Europe/Berlin)", "Mon 11 09:00 CET", "0 9 * * 1"),
        ("every day at 9am, 1pm and at 5pm", "Tue 05 13:00 JST", "0 9,13,17 * * *"),
        ("at 9 and 17 on mondays and fridays", "Fri 08 09:00 JST", "0 9,17 * * mon,fri"),
        ("every 6 hours on weekends", "Sat 09 00:00 JST", "0 */6 * * sat,sun"),
        ("in 1 hour 30 minutes", "Tue 05 13:30 JST", None),
        ("every 6 hours daily", "Tue 05 18:00 JST", "0 */6 * * *"),
        ("in 1h30m", "Tue 05 13:30 JST", None),
        ("in a day and an hour", "Wed 06 13:00 JST", None),
        ("in 2 days at 9am", "Thu 07 09:00 JST", None),
        ("9am next monday", "Mon 11 09:00 JST", None),
        ("next tuesday at 5pm", "Tue 12 17:00 JST", None),
        ("tomorrow at 7 in the evening", "Wed 06 19:00 JST", None),
        ("tomorrow 9\uff1a30", "Wed 06 09:30 JST", None),
        ("2027-01-08T09:00 UTC", "Fri 08 09:00 UTC", None),
    ],
)
def test_all_of_a_time_is_read(typed, first, cron):
    when, task = parse_when(f"{typed} {TASK}", TOKYO, NOW)
    shown = f"{datetime.fromtimestamp(when.first, when.zone):%a %d %H:%M %Z}"
    assert (shown, when.cron, task) == (first, cron, TASK)


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("at 9 and 17 tidy up", "need days to repeat on"),
        ("daily at 9 and 17:30 tidy up", "same minute"),
        ("daily at 3 and 5pm tidy up", "`am` or `pm` for each"),
        ("in 2 hours at 9am tidy up", "no whole number of days"),
        ("tomorrow 9am in the evening tidy up", "not in the evening"),
        ("every monday at 9 tomorrow tidy up", "do not make one time"),
        ("9am repo=shop tz=UTC tidy up", "`tz=UTC` is not"),
        ("every monday tidy up", "no time of day"),
        ("at 9am tidy up every day.", "`every day` is not"),
    ],
)
def test_a_time_that_cannot_be_meant_so_is_refused(typed, reason):
    with pytest.raises(Refusal, match=reason):
        parse_when(typed, TOKYO, NOW)


@pytest.mark.parametrize("time_words", ["9am", "daily at 9", "in 2 hours", "0 9 * * 1"])
def test_words_about_time_that_cannot_be_read_are_refused(time_words):
    for words in UNREADABLE:
        with pytest.raises(Refusal):
            parse_when(f"{time_words} {words} {TASK}", TOKYO, NOW)


@pytest.mark.parametrize(
    "task",
    [
        *("today's failures, please", "in flask, bump werkzeug", "on=feature go on", "2fa audit"),
        *("for each service, run its tests", "mark old issues", "sat-solver: profile it"),
        *("`make test` and report", "may I have a summary", "after the build, tidy up"),
        *("TEST the checkout", "AUDIT the packages", "GET /health", "Check time limits"),
        *("wake the staging database", "center the logo", "skip flaky tests", "two tests fail"),
    ],
)
def test_a_task_that_only_resembles_a_time_is_kept_whole(task):
    assert parse_when(f"daily at 9 {task}", TOKYO, NOW)[1] == task


@pytest.mark.parametrize(
    ("typed", "task"),
    [
        ("0 9 * * mon", "weekly dependency update"),
        ("0 9 * * 1-5", "daily summary"),
        ("0 2 * * *", "Nightly build"),
        ("0 9 1 * *", "monthly report"),
        ("@weekly", "weekly report"),
        ("every weekday 8:30", "morning triage"),
        ("every hour", "hourly check"),
    ],
)
def test_a_task_may_be_named_for_how_often_it_runs(typed, task):
    alone, _ = parse_when(f"{typed} {TASK}", TOKYO, NOW)
    assert parse_when(f"{typed} {task}", TOKYO, NOW) == (alone, task)


@pytest.mark.parametrize(
    "typed", ["daily at 9 weekly", "0 9 * * 1 daily", "daily at 9 evening", "daily at 9 daily UTC"]
)
def test_a_name_that_says_otherwise_is_refused(typed):
    with pytest.raises(Refusal, match="colon"):
        parse_when(f"{typed} report", TOKYO, NOW)


@pytest.mark.parametrize("typed", ["in 2 hours", "mondays at 9", "0 9 * * 1"])
@pytest.mark.parametrize("task", ["1. test\r\n2. fix", "* test\n* fix", "- test\n- fix"])
def test_a_list_on_the_next_line_is_the_task(typed, task):
    assert parse_when(f"{typed}\r\n{task}", TOKYO, NOW)[1] == task


@given(st.lists(st.sampled_from(READABLE + UNREADABLE), min_size=1, max_size=4))
@settings(max_examples=300)
def test_no_word_about_time_ends_up_in_the_task(words):
    with suppress(Refusal):
        assert parse_when(f"{' '.join(words)} {TASK}", TOKYO, NOW)[1] == TASK


@given(st.sampled_from(READABLE + UNREADABLE))
def test_after_a_colon_all_is_the_task(words):
    when, task = parse_when(f"daily at 9: {words} report", TOKYO, NOW)
    assert (when.cron, when.zone, task) == ("0 9 * * *", TOKYO, f"{words} report")


@given(st.integers(2, 400), st.times(), st.sampled_from(["UTC", "America/Lima"]), st.data())
def test_a_date_a_time_and_a_zone_are_read_in_any_order(days, clock, zone, data):
    day, at = TUESDAY.date() + timedelta(days), time(clock.hour, clock.minute)
    words = data.draw(st.permutations([f"on {day}", f"at {at:%H:%M}", zone]))
    when, task = parse_when(f"{' '.join(words)} {TASK}", TOKYO, NOW)
    assert (when.first, task) == (datetime.combine(day, at, ZoneInfo(zone)).timestamp(), TASK)
