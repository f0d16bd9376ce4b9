"""Three people, their inboxes, their digests and their reminders."""

from tests.support.chat import eventually, everywhere, in_chat
from tests.support.clock import Clock
from tests.support.repos import git

BERLIN = {"timezone": "Europe/Berlin"}
DAILY = {"days": "daily", "remind_minutes": 0}
COST = '[[update {"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": 1.25, "currency": "USD"}} ]]'  # noqa: E501


def in_berlin(platform, *names):
    return {name: {"accounts": [platform.person(name).key]} | BERLIN for name in names}


def daily_of(person):
    return person.view("daily") if hasattr(person, "view") else person.private


async def gone(feed, text):
    async def look():
        return not await feed.find(text)

    await eventually(look, lambda: feed._describe(f"the last of {text!r}"))


@everywhere
async def test_requests_are_answered_from_the_inbox_and_the_digest(platform, daemon):
    ada, mina, noor = (platform.person(name) for name in ("ada", "mina", "noor"))
    clock = Clock(daemon, "2026-03-28T06:00+01:00")
    await daemon.start(digest=DAILY, people=in_berlin(platform, "ada", "mina"))
    first = await mina.mention("Older task\n[[run touch one]]")
    await first.wait_for("touch one", "Allow once")
    second = await mina.mention(f"Newer task\n{COST} [[run touch two]]")
    in_thread = await second.wait_for("touch two", "Allow once")
    await (await mina.mention("Doomed task\n[[crash Oh no]]")).wait_for("Failed")

    await noor.mention("inbox")
    await noor.private.wait_for("Nothing waits")
    await mina.mention("Inbox.")
    inbox = await mina.private.wait_for("touch two", "Allow once")
    assert inbox.text.index("Older task") < inbox.text.index("Newer task")
    await ada.mention("!inbox")
    await ada.private.wait_for("touch two", "Allow once")

    await mina.click(inbox, "Allow once", row="Newer task")
    await second.wait_for("1 file changed")
    assert (await second.wait_for("mina: Allow once")).id == in_thread.id
    for person in (mina, ada):
        assert (await person.private.wait_for("mina: Allow once")).buttons.count("Allow once") == 1

    # Someone whom the clock first meets after the digest's time gets none that day.
    await eventually(lambda: daemon.query("SELECT 1 FROM digest_days WHERE reader = 'ada'"))
    clock.set("2026-03-28T09:00+01:00")
    digest = await daily_of(mina).wait_for("Digest for Sat 28 Mar", "Allow once")
    parts = ("Older task", "waiting for 3 h", "Failed", "Doomed task", "Finished", "Newer task")
    places = [digest.text.index(part) for part in (*parts, "Unmerged", "$1.25")]
    assert places == sorted(places)
    admins = await daily_of(ada).wait_for("Digest for Sat 28 Mar", "Allow once")
    assert "Doomed" not in admins.text

    await daemon.kill_and_restart()
    await ada.click(admins, "Allow once", row="Older task")
    await first.wait_for("1 file changed")
    await gone(daily_of(mina), "waiting for 3 h")
    (digest,) = await daily_of(mina).find("Digest for")
    assert "ada: Allow once" in digest.text and "Allow once" not in digest.buttons
    assert not await daily_of(noor).find("Digest for")


@in_chat
async def test_a_private_channel_stays_private(platform, daemon):
    ada, mina, noor = (platform.person(name) for name in ("ada", "mina", "noor"))
    platform.channel("vault", ["mina", "noor"])
    clock = Clock(daemon, "2026-03-28T06:00+01:00")
    await daemon.start(
        digest=DAILY | BERLIN | {"channel": platform.channel("general")},
        people=in_berlin(platform, "ada", "mina", "noor"),
        repos={"shop": {"approvers": ["noor"]}},
    )
    secret = await mina.mention("Rotate the keys\n[[run touch keys]]", "vault")
    request = await secret.wait_for("touch keys", "Allow once")
    public = await mina.mention("Paint the shed\n[[run touch shed]]")
    await public.wait_for("touch shed", "Allow once")
    await noor.direct_message("inbox")
    await noor.private.wait_for("Rotate the keys")
    await ada.mention("!digest")
    await ada.private.wait_for("Paint the shed")

    platform.leave("noor", "vault")
    if platform.name == "discord":
        platform.server.world.closed_to_messages.add(ada.id)
        await (await ada.mention("inbox")).wait_for("Allow direct messages")
    await daemon.kill()
    clock.set("2026-03-28T09:00+01:00")
    await daemon.start()
    await mina.click(request, "Reject")
    await gone(noor.private, "Rotate the keys")
    assert "Rotate" in (await mina.private.wait_for("Digest for")).text
    await noor.private.wait_for("Digest for")
    shared = await platform.channel_feed("general").wait_for("Digest for", "Allow once")
    for text in (shared.text, await noor.private.text(), await ada.private.text()):
        assert "keys" not in text and "more" not in text

    await noor.click(shared, "Allow once", row="Paint the shed")
    await public.wait_for("1 file changed")
    await platform.channel_feed("general").wait_for("noor: Allow once")


@everywhere
async def test_the_owner_is_reminded_then_the_approvers(platform, daemon):
    mina, noor = platform.person("mina"), platform.person("noor")
    clock = Clock(daemon, "2026-03-25T21:30+01:00")
    await daemon.start(
        people=in_berlin(platform, "mina", "noor"),
        repos={"shop": {"approvers": ["noor"]}},
    )
    thread = await mina.mention("Ship it\n[[run touch shipped]]")
    await thread.wait_for("touch shipped", "Allow once")
    clock.set("2026-03-26T07:30+01:00")
    await mina.reply(thread, "!digest quiet 10pm to 7")
    await mina.private.wait_for("22:00 to 07:00")
    reminder = await thread.wait_for("Still waiting", "Allow once")
    assert reminder.pinged == {"mina"}

    await mina.click(reminder, "Snooze for an hour")
    await mina.private.wait_for("Snoozed until Thu 26 Mar 2026, 08:30")
    await gone(thread, "Still waiting")
    await mina.reply(thread, "inbox")
    await mina.click(await mina.private.wait_for("1 snoozed"), "Show snoozed")
    await mina.private.wait_for("touch shipped", "Allow once")
    clock.set("2026-03-26T08:31+01:00")
    await thread.wait_for("Still waiting")

    clock.set("2026-03-26T11:32+01:00")
    escalated = await thread.wait_for("Still waiting", count=2)
    assert escalated.pinged == {"noor"}
    await noor.click(escalated, "Allow once")
    await thread.wait_for("1 file changed")
    await gone(thread, "Still waiting")


async def test_moving_the_digest_and_what_counts_as_unmerged(platform, daemon):
    mina = platform.person("mina")
    clock = Clock(daemon, "2026-03-28T10:00+01:00")
    await daemon.start()
    thread = await mina.mention("Committed work\n[[unasked git commit -q --allow-empty -m Work]]")
    await thread.wait_for("Completed")
    await mina.reply(thread, "!digest 9 Atlantis")
    await thread.wait_for("Europe/Berlin")
    await mina.reply(thread, "!digest at 5.30pm on Sat, Sun in berlin")
    await mina.private.wait_for("Sat 28 Mar 2026, 17:30 CET")

    clock.set("2026-03-28T17:30+01:00")
    assert "Unmerged" in (await mina.private.wait_for("Digest for Sat")).text
    git(daemon.repo, "merge", "--ff-only", f"agent/{await daemon.id_of(thread)}")
    await mina.reply(thread, "!digest 18:00")
    await mina.private.wait_for("Sun 29 Mar 2026, 18:00 CEST")
    clock.set("2026-03-29T18:00+02:00")
    assert "Unmerged" not in (await mina.private.wait_for("Digest for Sun")).text
    await mina.reply(thread, "!digest Off")
    await mina.private.wait_for("Your digest and reminders", count=3)
    assert "Next" not in (await mina.private.messages())[-1].text


@in_chat
async def test_a_full_digest_keeps_its_buttons_and_pages(platform, daemon):
    mina = platform.person("mina")
    await daemon.start()
    thread = await mina.mention("The task\n[[run touch it]]")
    await thread.wait_for("touch it", "Allow once")
    await daemon.stop()
    for n in range(2, 11):
        daemon.query(
            "INSERT INTO requests (conversation_id, kind, title, body, created_at)"
            " SELECT conversation_id, kind, title, replace(body, 'touch it', ?), created_at"
            " FROM requests WHERE id = 1",
            f"touch {'x' * 250} {n}.",
        )
    await daemon.start()

    await mina.reply(thread, "!digest")
    last = await mina.private.wait_for("2 more", "Show more")
    assert sum(m.buttons.count("Allow once") for m in await mina.private.messages()) == 8
    await mina.click(last, "Show more")
    rest = await mina.private.wait_for("x 10.", "Allow once")
    assert "x 9." in rest.text and "x 8." not in rest.text
