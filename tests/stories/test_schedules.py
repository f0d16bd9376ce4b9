"""Tasks that start by the clock."""

from tests.support.chat import eventually, everywhere, in_chat
from tests.support.clock import Clock

NO_DIGEST = {"timezone": "Europe/Berlin", "days": [], "remind_minutes": 0}


def runs(daemon):
    return daemon.query(
        "SELECT id, state, owner_name FROM listed_conversations ORDER BY created_at"
    )


async def thread_with(platform, text):
    async def look():
        return [thread for thread in await platform.threads() if await thread.find(text)]

    return (await eventually(look))[-1]


@everywhere
async def test_a_weekly_task_runs_once_a_slot_and_not_over_itself(platform, daemon):
    mina, noor = platform.person("mina"), platform.person("noor")
    clock = Clock(daemon, "2026-03-22T12:00+01:00")
    await daemon.start(digest=NO_DIGEST)
    thread = await mina.mention("!schedule tz=berlin 0 9 * * 1 Tidy up [[run touch tidy]]")
    card = await thread.wait_for("Next run Mon 23 Mar 2026, 09:00 CET", "Pause")
    await noor.click(card, "Remove")
    await noor.private.wait_for("for admins")

    clock.set("2026-03-23T09:00+01:00")
    run = await thread_with(platform, "Awaiting approval")
    approval = await run.wait_for("touch tidy", "Allow once")
    await thread.wait_for("Next run Mon 30 Mar 2026, 09:00 CEST")
    if platform.name != "web":
        await platform.channel_feed("general").wait_for("mina, by schedule 1: Tidy up")
    clock.set("2026-03-30T09:00+02:00")
    await thread.wait_for("Skipped Mon 30 Mar")
    assert [owner for _, _, owner in runs(daemon)] == ["mina"]

    # Two slots pass while the daemon is down, and one run makes up for them.
    await mina.click(approval, "Allow once")
    await run.wait_for("1 file changed")
    await daemon.kill()
    clock.set("2026-04-13T09:00+02:00")
    await daemon.start()
    await thread.wait_for("Next run Mon 20 Apr")
    assert len(runs(daemon)) == 2

    await mina.reply(thread, "!schedule", mention=True)
    await mina.click(await mina.private.wait_for("1. repo=shop", "Pause"), "Pause")
    await mina.private.wait_for("Paused", "Resume")
    await thread.wait_for("Paused", "Resume")
    clock.set("2026-04-20T09:00+02:00")
    await mina.reply(thread, "!Schedule Resume #1", mention=True)
    await thread.wait_for("Next run Mon 27 Apr")
    await mina.reply(thread, "!schedule remove 1", mention=True)
    assert (await thread.wait_for("Schedule 1 was removed")).buttons == []
    assert len(runs(daemon)) == 2

    await mina.reply(thread, "!schedule @daily agent=scripted:2 [[wait go]]", mention=True)
    await thread.wait_for("Next run Tue 21 Apr")
    clock.set("2026-04-21T09:00+02:00")
    await thread_with(platform, "0 of 2 finished")
    assert len(runs(daemon)) == 4


@in_chat
async def test_schedules_keep_to_their_channel_and_their_creators_rights(platform, daemon):
    ada, mina, noor = (platform.person(name) for name in ("ada", "mina", "noor"))
    platform.channel("vault", ["mina", "noor"])
    clock = Clock(daemon, "2026-03-22T12:00+01:00")
    await daemon.start(digest=NO_DIGEST)
    for typed, answer in {
        "0 25 * * * tidy": "!schedule 0 9 * * mon",
        "tz=Atlantis 9am tidy": "Europe/Berlin",
        "9am": "no task",
        "9am repo=nowhere tidy": "not one of the choices",
        "9am worktree=off tidy": "for admins",
    }.items():
        await (await mina.mention(f"!schedule {typed}")).wait_for(answer)

    secret = await mina.mention("!schedule in 2 hours Rotate the keys", "vault")
    await secret.wait_for("Schedule 1")
    direct = await noor.direct_message("!schedule in 1 hour Water the plants")
    await direct.wait_for("Schedule 2")
    await ada.mention("!schedule")
    await ada.private.wait_for("There are none")
    await (await ada.mention("!schedule pause 1")).wait_for("There is no schedule 1")

    platform.leave("mina", "vault")
    await daemon.kill()
    clock.set("2026-03-22T14:01+01:00")
    await daemon.start()
    await secret.wait_for("It is paused")
    await noor.private.wait_for("Completed")
    assert [owner for _, _, owner in runs(daemon)] == ["noor"]

    if platform.name == "slack":
        platform.space.add_channel("elsewhere", {noor.id}, "channel")
        await noor.slash("schedule 9am Tidy up", "elsewhere")
        await noor.private.wait_for("nothing was scheduled")
        assert not daemon.query("SELECT 1 FROM schedules WHERE id > 2")
