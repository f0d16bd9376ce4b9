"""A platform cannot be asked for a while. Nothing that was said meanwhile is dropped or refused."""

import time
from datetime import UTC, datetime

import pytest

from tests.support.chat import eventually, in_chat
from tests.support.clock import Clock
from tests.support.web.client import Client


def texts(daemon):
    return [text for (text,) in daemon.query("SELECT text FROM turns ORDER BY id")]


async def start_with_group(platform, daemon):
    mina = platform.person("mina")
    platform.space.groups["S1"] = [mina.id]
    await daemon.start(access={"members": ["slack:group:S1"]})
    return mina


async def test_replies_wait_in_order_for_a_group_to_be_looked_up(platform, daemon):
    mina = await start_with_group(platform, daemon)
    thread = await mina.mention("[[say First.]]")
    await thread.wait_for("No files changed")
    await platform.space.set_group("S1", [mina.id])
    platform.server.fail("usergroups.list", 503, times=2)
    await mina.reply(thread, "[[say Second.]]")
    await mina.reply(thread, "[[say Third.]]")
    await eventually(lambda: len(texts(daemon)) == 3)
    assert texts(daemon)[1:] == ["[[say Second.]]", "[[say Third.]]"]
    assert not await mina.private.messages()


@pytest.mark.parametrize("platform", ["discord"], indirect=True)
async def test_a_direct_message_waits_for_a_role_to_be_looked_up(platform, daemon):
    mina = platform.person("mina")
    platform.server.add_role("builders", "42", [mina.id])
    await daemon.start(access={"members": ["discord:role:42"]})
    platform.server.fail("member", 503, times=2)
    thread = await mina.direct_message("[[say Hello.]]")
    await thread.wait_for("No files changed")
    assert "do not have access" not in await thread.text()


async def test_a_click_that_cannot_be_checked_is_to_be_tried_again(platform, daemon):
    mina = await start_with_group(platform, daemon)
    thread = await mina.mention("[[run touch x]]")
    card = await thread.wait_for(button="Allow once")
    await platform.space.set_group("S1", [mina.id])
    platform.server.fail("usergroups.list", 503, times=1_000)
    await mina.click(card, "Allow once")
    assert "do not have access" not in (await mina.private.wait_for("Try again")).text
    platform.server.recover()
    await mina.click(card, "Allow once")
    await thread.wait_for("1 file changed")


async def test_a_reply_outlasts_an_outage_of_the_web_api_and_a_restart(platform, daemon):
    await daemon.start()
    mina, server = platform.person("mina"), platform.server
    thread = await mina.mention("[[say First.]]")
    await thread.wait_for("No files changed")
    await platform.space.leave(platform.named("general"), platform.person("eve").id)
    server.fail("conversations.info", 503, times=1_000)
    await mina.reply(thread, "[[say Second.]]")
    await eventually(lambda: sum(call.error == "503" for call in server.calls) > 2)
    await daemon.kill()
    server.recover()
    await daemon.start()
    await thread.wait_for("No files changed", count=2)
    assert not await mina.private.messages()


async def test_a_private_answer_waits_for_the_platform(platform, daemon):
    await daemon.start()
    platform.server.fail("chat.postEphemeral", 503)
    thread = await platform.person("mina").mention("!schedule")
    await platform.person("mina").private.wait_for("chedule")
    assert not await thread.messages()


@in_chat
async def test_an_answer_to_an_old_question_is_read_after_a_restart(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention('[[tool ask_person {"question": "Which colour?"}]]')
    await thread.wait_for("Waiting on your answer")
    await daemon.stop()
    daemon.query("UPDATE threads SET active_at = active_at - 15 * 86400")
    # So that the mention is from before the gap, as one of 15 days ago would be.
    marks = "UPDATE settings SET value = ? WHERE name IN ('first_heard_at', 'heard_at')"
    daemon.query(marks, str(time.time()))
    await mina.reply(thread, "blue")
    if platform.name == "discord":
        platform.server.archive(thread.channel)
    await daemon.start()
    await eventually(lambda: daemon.query("SELECT 1 FROM requests WHERE state != 'open'"))


@in_chat
async def test_a_clock_that_was_400_days_ahead_hides_no_mention_or_slot(platform, daemon):
    def days_ahead(days):
        return datetime.fromtimestamp(time.time() + days * 86_400, UTC).isoformat()

    clock, mina = Clock(daemon, days_ahead(400)), platform.person("mina")
    await daemon.start()
    await (await mina.mention("!schedule @daily Hello")).wait_for("Next run")
    await daemon.stop()
    clock.set(days_ahead(0))
    thread = await mina.mention("[[say Caught up.]]")
    await daemon.start()
    await thread.wait_for("No files changed")
    assert daemon.query("SELECT 1 FROM schedules WHERE next_at < ?", time.time() + 86_400)


async def test_health_fails_while_the_bot_token_is_revoked(platform, daemon):
    await daemon.start(web={"enabled": True})
    web = Client(daemon.console_url)

    async def health_is(status):
        return (await web.get("/healthz")).status == status

    for method in platform.server.rates.keys() - {"apps.connections.open"}:
        platform.server.fail(method, "token_revoked", times=1_000)
    thread = await platform.person("mina").mention("[[say Hello.]]")
    await eventually(lambda: health_is(503))
    platform.server.recover()
    await thread.wait_for("No files changed")
    assert await health_is(200)
    await web.close()
