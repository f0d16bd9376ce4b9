"""A Slack channel is shared with another organisation while the bot has work in it."""

import time

from tests.support.chat import eventually

WRITES = ("chat.postMessage", "chat.update", "files.completeUploadExternal")


async def share(platform, shared=True):
    channel, eve = platform.named("general"), platform.person("eve")
    channel.shared = shared
    kind = "member_joined_channel" if shared else "member_left_channel"
    await platform.space.emit({"type": kind, "user": eve.id, "channel": channel.id})


def writes(platform):
    channel = platform.named("general").id
    calls = [call for call in platform.server.calls if call.method in WRITES]
    return [c for c in calls if channel in (c.args.get("channel"), c.args.get("channel_id"))]


async def all_is_drawn(daemon):
    sql = "SELECT 1 FROM showings WHERE platform = 'slack' AND drawn < version"
    await eventually(lambda: not daemon.query(sql))


async def test_a_turn_goes_on_unseen_and_is_shown_when_the_outsiders_leave(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    thread = await mina.mention("[[run sed s/Shop/Secret/ README.md]] [[run touch second]]")
    card = await thread.wait_for(button="Allow once")
    await all_is_drawn(daemon)
    await share(platform)
    before = writes(platform)

    await mina.click(card, "Allow once")
    await mina.private.wait_for("That was done")
    await mina.private.wait_for("so I post nothing there")
    await mina.click(await mina.private.wait_for("touch second", "Allow once"), "Allow once")
    await eventually(lambda: daemon.query("SELECT 1 FROM turns WHERE outcome = 'done'"))
    await daemon.kill_and_restart()
    await (await mina.direct_message("!help")).wait_for("!stop")
    assert writes(platform) == before
    assert len(await mina.private.find("so I post nothing there")) == 1

    await share(platform, False)
    await thread.wait_for("1 file changed")


async def test_a_schedule_does_not_start_there_and_its_creator_is_told(platform, daemon):
    await daemon.start()
    mina = platform.person("mina")
    await (await mina.mention("!schedule every day at 9 [[say Secret.]]")).wait_for("Next run")
    await share(platform)
    before = writes(platform)
    daemon.query("UPDATE schedules SET next_at = ?", time.time())
    await daemon.kill_and_restart()

    told = await mina.private.wait_for("Schedule 1 could not start")
    assert "outside the organisation" in told.text
    await platform.person("ada").private.wait_for("so I post nothing there")
    assert writes(platform) == before and not daemon.query("SELECT 1 FROM turns")


async def test_a_mention_there_is_refused_where_it_can_be_seen(platform, daemon):
    await daemon.start()
    await share(platform)
    thread = await platform.person("mina").mention("[[say Secret.]]")
    await thread.wait_for("outside the organisation")


async def test_the_check_adds_no_call_to_a_usual_task(platform, daemon):
    await daemon.start()
    await (await platform.person("mina").mention("[[say Hello.]]")).wait_for("Hello.", count=2)
    asked = map(platform.server.calls_of, ("conversations.info", "users.conversations"))
    assert [len(calls) for calls in asked] == [1, 0]


async def test_admins_are_told_in_place_of_an_owner_who_was_removed(platform, daemon):
    await daemon.start()
    mina, ada = platform.person("mina"), platform.person("ada")
    thread = await mina.mention("[[run touch a]]")
    card = await thread.wait_for(button="Allow once")
    await all_is_drawn(daemon)
    await daemon.kill_and_restart(access={"members": []})
    await share(platform)

    await ada.click(card, "Allow once")
    await ada.private.wait_for("so I post nothing there")
    assert not await mina.private.messages()
