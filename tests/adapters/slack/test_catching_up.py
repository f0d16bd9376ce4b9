import time
from email.utils import formatdate

import pytest

from adapters.slack import connection
from core.delivery.events import Gap
from core.delivery.places import Place
from tests.support.chat import eventually

DAY = 86_400


@pytest.fixture(autouse=True)
def often(monkeypatch):
    monkeypatch.setattr(connection, "_HEARD_SECONDS", 0.05)
    monkeypatch.setattr(connection, "_TOKEN_SECONDS", 0.2)


def old_threads(slack, count, talk_between=0):
    """Newest first."""
    channel, places = slack.named("general"), []
    for number in range(count * (talk_between + 1)):
        ts = f"{time.time() - DAY - number * 10:.6f}"
        channel.messages[ts] = {"type": "message", "user": "UMINA", "ts": ts, "text": "Old"}
        if number % (talk_between + 1) == 0:
            places.append(Place("slack", channel.id, ts))
    return tuple(places)


async def reply_in_a_gap(slack, place, text):
    slack.server.sockets.cut()
    await slack.person("mina").reply(slack.thread(slack.named("general"), place.thread), text)


@pytest.mark.parametrize("count", [40, 400])
async def test_only_the_thread_with_a_missed_reply_is_read(slack, adapter, bot, count):
    threads = old_threads(slack, count)
    bot.next_gap = Gap(time.time(), threads, (threads[0].channel,))
    await reply_in_a_gap(slack, threads[-1], "missed")
    await eventually(lambda: bot.texts == ["missed"])
    assert len(slack.server.calls_of("conversations.replies")) == 1
    assert not slack.server.rate_limited


async def test_a_quiet_thread_is_read_without_the_talk_before_it(slack, adapter, bot):
    threads = old_threads(slack, 3, talk_between=300)
    bot.next_gap = Gap(time.time(), (), (threads[0].channel,), quiet_threads=threads)
    await reply_in_a_gap(slack, threads[-1], "missed")
    await eventually(lambda: bot.texts == ["missed"])
    assert len(slack.server.calls_of("conversations.history")) == 1 + len(threads)


async def test_a_second_gap_does_not_start_the_reading_over(slack, adapter, bot):
    threads, sockets = old_threads(slack, 10), slack.server.sockets
    bot.next_gap = Gap(time.time(), threads, (threads[0].channel,))
    sockets.refusing, slack.server.delay = True, 0.05
    for place in threads:
        await reply_in_a_gap(slack, place, "first gap")
    sockets.refusing = False
    await eventually(lambda: bot.texts)
    sockets.cut()
    cut_at = time.time()
    await eventually(lambda: sockets.connections == 3 and bot.heard_until > cut_at)
    assert len(bot.texts) == len(slack.server.calls_of("conversations.replies")) == 10


async def test_a_refresh_with_no_gap_reads_nothing(slack, adapter, bot, thread):
    bot.next_gap = Gap(time.time(), (thread.place,), (thread.place.channel,))
    sockets = slack.server.sockets
    await sockets.refresh()
    await eventually(lambda: sockets.connections == 2 and len(sockets.open) == 1)
    heard = bot.times_heard
    await eventually(lambda: bot.times_heard > heard + 1)
    assert not slack.server.calls_of("conversations.history")


async def test_a_dead_socket_that_looks_open_is_not_taken_for_silence(slack, adapter, bot):
    await eventually(lambda: bot.times_heard > 1)
    for transport in slack.server.sockets.open.values():
        transport.pause_reading()
    died_at, checks = time.time(), len(slack.server.calls_of("auth.test"))
    await eventually(lambda: len(slack.server.calls_of("auth.test")) > checks + 7)
    assert adapter.connected and bot.heard_until <= died_at


async def test_what_was_heard_is_dated_by_slack(slack, adapter, bot, monkeypatch):
    now, heard = time.time(), bot.times_heard
    with monkeypatch.context() as wrong:
        wrong.setattr(connection.time, "time", lambda: time.monotonic() + now + 400 * DAY)
        wrong.setattr(
            "aiohttp.web_response.rfc822_formatted_time", lambda: formatdate(now, usegmt=True)
        )
        await eventually(lambda: bot.times_heard > heard + 5)
    assert bot.heard_until <= time.time()


async def test_a_revoked_token_is_noticed_by_an_idle_bot(slack, adapter):
    slack.server.fail("auth.test", "token_revoked", times=3)
    await eventually(lambda: not adapter.connected)
    await eventually(lambda: adapter.connected)
