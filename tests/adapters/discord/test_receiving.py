import pytest

from core.delivery.cards import Card, Text
from core.delivery.events import Quote
from core.delivery.places import Place
from core.delivery.surface import Channel, Unreachable
from core.errors import Refusal
from tests.support.chat import eventually
from tests.support.discord.world import BOT, BOT_ROLE, FORUM, OWNER, PRIVATE_THREAD

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


async def test_messages_arrive_as_typed_and_in_their_place(rig):
    server, general, mina = rig.server, rig.general, rig.mina.id
    server.add_role("devs", "42")
    server.world.add_user("alerts", "99", bot=True)
    server.say(general, mina, "not for the bot")
    server.say(general, "99", f"<@{BOT}> from a bot")
    server.say(general, mina, f"<@{BOT}> pinned", type=6)
    typed = f"a < b && c &lt; <@{rig.noor.id}> <@&42> <#{general.id}> <:ok:5> `<@{BOT}>`"
    for mention in (f"<@{BOT}>", f"<@!{BOT}>", f"<@&{BOT_ROLE}>"):
        sent = server.say(general, mina, f"{mention} {typed}")
    await eventually(lambda: len(rig.messages) == 3)
    assert {m.text for m in rig.messages} == {
        f"a < b && c &lt; @noor @devs #general :ok: `<@{BOT}>`"
    }
    last = rig.messages[-1]
    assert last.place == Place("discord", general.id, sent["id"])
    assert (last.author.key, last.author.name, last.addressed) == ("discord:8", "mina", True)
    assert [account.key for account in last.mentions] == [rig.noor.key]

    direct = await rig.mina.direct_message("psst")
    whispered = await rig.received("psst")
    assert whispered.direct and whispered.place == Place("discord", direct.id)

    post = server.add_forum_post(server.add_channel("help", kind=FORUM), mina, "Bug", f"<@{BOT}> p")
    assert (await rig.received("p")).place == rig.place_of(post)
    assert len(rig.messages) == 5


async def test_only_real_edits_are_reported_and_deletions_too(rig):
    thread, place = await rig.thread()
    await rig.show(place, Card("Opening a thread updates its starter"))
    first, second, third = [await rig.mina.reply(thread, text) for text in "abc"]
    rig.server.update(first, embeds=[{"title": "A link's preview"}])
    await rig.mina.edit(first, "changed")
    rig.server.update(first, embeds=[])
    await rig.mina.delete(first)
    rig.server.delete(second, third)
    await eventually(lambda: len(rig.revisions) >= 4)
    ids = [message["id"] for message in (first, first, second, third)]
    assert [(r.message_id, r.text) for r in rig.revisions] == list(
        zip(ids, ["changed", None, None, None], strict=True)
    )
    assert {revision.place for revision in rig.revisions} == {place}


async def test_the_thread_so_far_forwards_and_replies_are_quoted(rig):
    server, noor = rig.server, rig.noor.id
    alert = server.say(rig.general, noor, "It broke", embeds=[{"title": "KeyError"}])
    thread = server.add_thread(rig.general, "Broken", alert, owner=noor)
    for number in range(120):
        server.say(thread, noor, str(number))
    server.say(thread, rig.mina.id, f"<@{BOT}> fix it")
    asked = await rig.received("fix it")
    quotes = await rig.adapter.fetch_thread(asked.place, asked.id)
    assert quotes == [Quote("noor", text) for text in ("It broke\nKeyError", *map(str, range(120)))]

    with_file = server.say(rig.general, noor, "see", attachments=[server.attach("a.log", b"log")])
    server.forward(thread, rig.mina.id, with_file)
    forward = await rig.received("")
    assert forward.quotes == (Quote("Forwarded message", "see\n[file: a.log]"),)
    assert await rig.adapter.download(forward.attachments[0], 100) == b"log"

    pointer = {"message_id": alert["id"], "channel_id": rig.general.id}
    reply = {"type": 19, "message_reference": pointer, "referenced_message": alert}
    server.say(rig.general, rig.mina.id, f"<@{BOT}> why?", **reply)
    assert (await rig.received("why?")).quotes == (quotes[0],)

    pointer = {"message_id": with_file["id"], "channel_id": rig.general.id}
    reply = {"type": 19, "message_reference": pointer, "referenced_message": with_file}
    server.say(rig.general, rig.mina.id, f"<@{BOT}>, and this?", **reply)
    assert [file.name for file in (await rig.received("and this?")).attachments] == ["a.log"]

    server.forward(rig.general, noor, alert)
    server.forward(rig.general, rig.mina.id, with_file)
    server.say(rig.general, rig.mina.id, f"<@{BOT}> : my comment")
    comment = await rig.received("my comment")
    assert comment.quotes == forward.quotes
    assert await rig.adapter.download(comment.attachments[0], 100) == b"log"


async def test_attachments_are_fetched_or_refused_by_name(rig):
    thread = await rig.mina.mention("look", files={"a.png": (PNG, "image/png")})
    (image,) = (await rig.received("look")).attachments
    assert await rig.adapter.download(image, 100) == PNG
    with pytest.raises(Refusal, match=r"`a\.png` is over the limit"):
        await rig.adapter.download(image, 10)

    rig.server.advance(2 * 86_400)
    assert await rig.adapter.download(image, 100) == PNG
    rig.server.delete(thread.starter)
    with pytest.raises(Refusal, match=r"`a\.png` could not be fetched"):
        await rig.adapter.download(image, 100)


async def test_roles_are_known_for_someone_who_writes_directly(rig):
    rig.server.add_role("devs", "42", [rig.mina.id])
    await rig.mina.direct_message("hello")
    await rig.received("hello")
    assert "discord:role:42" in await rig.adapter.fetch_groups(rig.mina.id)
    assert await rig.adapter.fetch_groups("555") == frozenset()

    rig.server.world.roles_of[rig.mina.id].clear()
    await rig.thread()
    assert "discord:role:42" not in await rig.adapter.fetch_groups(rig.mina.id)


async def test_who_can_read_what(rig):
    server, adapter, mina, noor = rig.server, rig.adapter, rig.mina.id, rig.noor.id

    async def readers(place):
        people = (mina, noor, OWNER, "555")
        return {person for person in people if await adapter.fetch_can_read(person, place)}

    secret = rig.driver.named("secret", ["mina"])
    hidden = server.add_thread(rig.general, "Hidden", kind=PRIVATE_THREAD, members=[mina])
    _, unopened = await rig.thread()
    direct = await adapter.fetch_direct_place(mina)
    assert await readers(unopened) == {mina, noor, OWNER}
    assert await readers(rig.place_of(secret)) == {mina, OWNER}
    assert await readers(rig.place_of(hidden)) == {mina, OWNER}
    assert await readers(direct) == await adapter.fetch_readers(direct) == {mina}
    assert await adapter.fetch_readers(unopened) is None
    assert await adapter.fetch_audience(unopened) == rig.place_of(rig.general)
    assert await adapter.fetch_audience(rig.place_of(hidden)) == rig.place_of(hidden)
    assert await adapter.fetch_open_to(rig.general.id, secret.id)
    assert not await adapter.fetch_open_to(secret.id, rig.general.id)
    assert await adapter.fetch_channel(rig.general.id) == Channel("general", public=True)
    assert await adapter.fetch_channel(secret.id) == Channel("secret")
    assert (await adapter.fetch_channel(direct.channel)).direct
    with pytest.raises(Unreachable):
        await adapter.fetch_channel("general")

    rig.driver.leave("mina", "secret")
    server.archive(hidden)
    await rig.thread("after those events")
    assert await readers(rig.place_of(secret)) == {OWNER}
    assert await readers(rig.place_of(hidden)) == {mina, OWNER}
    assert await readers(Place("discord", rig.general.id, "12345")) == {OWNER}

    assert adapter.link_to(unopened) == f"https://discord.com/channels/1000/{unopened.thread}"
    assert adapter.link_to(direct) == f"https://discord.com/channels/@me/{direct.channel}"
    await adapter.whisper(unopened, rig.mina.key, Card(blocks=(Text("only you"),)))
    await rig.mina.private.wait_for("only you")
