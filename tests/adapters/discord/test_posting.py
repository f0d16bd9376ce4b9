import time

import pytest

from core.delivery.cards import Button, Card, File, Markdown, Text, act
from core.delivery.places import Place
from core.delivery.surface import Gone, SlowDown, Unavailable, Unreachable
from tests.support.chat import eventually
from tests.support.discord.driver import ChannelFeed
from tests.support.discord.rates import Limited
from tests.support.discord.world import BOT, FORUM, OPEN_THREADS, text_in


def says(text, **more):
    return Card(blocks=(Text(text),), **more)


async def test_a_thread_is_opened_by_its_first_card_and_only_once(rig):
    thread, place = await rig.thread()
    assert thread.channel is None
    rig.server.fail("open_thread", "lose response")
    await rig.show(place, Card("A long title " * 20))
    assert thread.channel.name.startswith("A long title") and len(await thread.messages()) == 1

    rig.server.archive(thread.channel)
    await rig.stop()
    await rig.start()
    await rig.show(place, says("again"))
    assert len(await thread.messages()) == 2

    asking, place = await rig.thread("fix the total")
    await rig.show(place, says("Which repository?"))
    assert asking.channel.name == "fix the total"

    own = await rig.adapter.post(rig.place_of(rig.general), Card("Scheduled"), "p1")
    await rig.show(Place("discord", rig.general.id, own), says("under the bot's post"))
    await ChannelFeed(rig.server, own).wait_for("under the bot's post")


@pytest.mark.parametrize("fault", ["lose response", "drop", 503])
async def test_a_failed_post_ends_as_one_message(rig, fault):
    thread, place = await rig.thread()
    for card in (says("once"), Card(blocks=(File("my notes.txt", b"data"),))):
        rig.server.fail("post", fault)
        await rig.show(place, card)
    assert [(m.text, m.files) for m in await thread.messages()] == [
        ("once", {}),
        ("", {"my_notes.txt": b"data"}),
    ]


async def test_a_post_is_found_after_its_nonce_has_lapsed(rig):
    thread, place = await rig.thread()
    card, since = says("same"), time.time()
    assert await rig.adapter.find(place, card, "p1", since) is None
    first = await rig.adapter.post(place, card, "p1")
    assert await rig.adapter.post(place, card, "p1") == first
    for _ in range(150):
        await rig.noor.reply(thread, "chatter")
    second = await rig.adapter.post(place, card, "p2")
    rig.server.advance(3600)
    found = [await rig.adapter.find(place, card, post_id, since) for post_id in ("p1", "p2", "p3")]
    assert found == [first, second, None]


async def test_a_long_code_block_stays_code_and_whole_within_the_rates(rig):
    thread, place = await rig.thread()
    lines = [f"value_{number} = compute({number}) * other.thing" for number in range(300)]
    for _ in range(3):
        await rig.show(place, Card(blocks=(Markdown("\n".join(["~~~python", *lines, "~~~"])),)))
    parts = [text_in(message) for message in thread.raw()]
    assert len(parts) == 9
    assert all(part.startswith("```python\n") and part.endswith("\n```") for part in parts)
    assert (await thread.text()).split("\n") == lines * 3
    assert rig.server.rate_limited == 0


async def test_only_those_named_in_notify_are_pinged(rig):
    thread, place = await rig.thread()
    rig.server.add_role("devs", "42", ["7"])
    loud = f"@everyone @here <@&42> {rig.noor.mention_of()}"
    await rig.show(place, Card(loud, (Markdown(loud), Text(loud))))
    await rig.show(place, Card(blocks=(Markdown(loud),), notify=(rig.mina.key, "slack:9")))
    await rig.show(place, says("approve?", notify=("discord:role:42",)))
    messages = await thread.messages()
    assert messages[0].text == "\n".join([loud] * 3)
    assert [message.pinged for message in messages] == [set(), {"mina"}, {"ada"}]


async def test_cards_are_redrawn_when_archived_limited_or_deleted(rig):
    thread, place = await rig.thread()
    buttons = (Button("Stop", act("stop")),)
    key = await rig.show(place, says("one", buttons=buttons))
    rig.server.advance(7 * 86_400)
    assert thread.channel.archived
    rig.server.fail("edit", 429)
    await rig.change(key, says("two", buttons=buttons))
    assert await thread.text() == "two"

    (old,) = thread.raw()
    rig.server.delete(old)
    await eventually(thread.raw)
    with pytest.raises(Gone):
        await rig.adapter.edit(place, old["id"], says("three"))
    await rig.adapter.delete(place, thread.raw()[0]["id"])
    await eventually(lambda: len(rig.revisions) == 2)


async def test_failures_are_told_apart(rig):
    server, post = rig.server, rig.adapter.post
    thread, place = await rig.thread()
    server.overwrite(rig.general, BOT, deny=OPEN_THREADS)
    with pytest.raises(Unreachable, match="could not open a thread: Missing Permissions"):
        await post(place, says("a"), "p1")
    server.overwrite(rig.general, BOT)
    server.fail("post", Limited(0.01), times=5)
    with pytest.raises(SlowDown):
        await post(place, says("a"), "p2")
    server.fail("post", 503)
    with pytest.raises(Unavailable):
        await post(place, says("a"), "p3")
    server.archive(thread.channel, locked=True)
    with pytest.raises(Unreachable, match="locked"):
        await post(place, says("a"), "p4")
    server.world.closed_to_messages.add(rig.mina.id)
    with pytest.raises(Unreachable):
        await rig.adapter.whisper(place, rig.mina.key, says("a"))


async def test_a_card_for_a_forum_becomes_a_post(rig):
    forum = rig.server.add_channel("reports", kind=FORUM)
    rig.server.fail("open_forum_post", "lose response")
    key = await rig.show(rig.place_of(forum), Card("Digest"))
    await rig.change(key, Card("Digest, updated"))
    (post,) = await rig.driver.threads()
    await rig.show(rig.place_of(post.channel), says("reply"))
    assert await post.text() == "Digest, updated\nreply"
