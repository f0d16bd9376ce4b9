from hypothesis import given
from hypothesis import strategies as st

from core.delivery.budget import Meter
from core.delivery.showings import Priority
from core.delivery.surface import Rate

calls = st.lists(st.tuples(st.sampled_from(Priority), st.sampled_from([0, 0, 0, 0.3, 5])))


def spend(rate, wishes, growing=0):
    """Each call goes as soon as the meter lets it. Returns the meter and the times."""
    meter, now, times = Meter(rate), 1000.0, []
    for priority, pause in wishes:
        now += pause
        while (wait := meter.wait(priority, growing, now)) > 0:
            now += wait + 1e-9
        meter.spend(priority, now)
        times.append(now)
    return meter, times


@given(calls, st.integers(1, 60), st.integers(0, 40))
def test_no_period_holds_more_than_the_limit(wishes, count, growing):
    _, times = spend(Rate(("edit",), count, 60), wishes * 5, growing)
    assert all(later - at > 60 for at, later in zip(times, times[count:], strict=False))


@given(calls)
def test_a_burst_is_followed_by_the_average_rate(wishes):
    _, times = spend(Rate(("post",), 60, 60, "channel", burst=10), wishes * 3)
    for first, at in enumerate(times):
        assert all(n < 10 + later - at for n, later in enumerate(times[first:]))


@given(st.integers(1, 200), st.integers(0, 20))
def test_progress_leaves_room_for_requests_and_last_edits(edits, growing):
    meter, times = spend(Rate(("edit",), 50, 60), [(Priority.PROGRESS, 0)] * edits, growing)
    for priority in [Priority.ANSWER] * growing + [Priority.REQUEST] * 5:
        assert meter.wait(priority, growing, times[-1]) <= 0
        meter.spend(priority, times[-1])
