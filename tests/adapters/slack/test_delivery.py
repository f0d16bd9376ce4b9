"""The adapter under the real outbox and intake."""

import pytest

from core.delivery.cards import Card, File, Markdown, Text
from core.delivery.intake import Intake
from core.delivery.notices import get_notice, post_notice, replace_notice
from core.delivery.outbox import Outbox
from core.delivery.places import Place
from core.delivery.showings import CardKey
from core.delivery.surface import Gone, SlowDown, Unavailable, Unreachable
from core.store import Store
from tests.support.chat import eventually


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "store.db")
    yield store
    store.close()


@pytest.fixture
async def send(store, adapter):
    """Show a card, and wait until the outbox is done with it."""
    outbox = Outbox(store, adapter, lambda db, key: get_notice(db, key.id))
    await outbox.start()

    async def send(place, *blocks):
        await store.run(post_notice, place, Card(blocks=blocks))
        await eventually(lambda: outbox.backlog == 0)

    yield send
    await outbox.close()


async def test_a_mention_is_handled_once_in_either_order(store, adapter, bot, mina):
    handled = []

    async def handle(incoming):
        handled.append(incoming.message.text)

    intake = Intake(store, handle)
    intake.open()
    bot.receive = intake.receive
    for text in ("one", "two"):
        await mina.reply(await mina.mention(text), f"after {text}")
    await eventually(lambda: "after two" in handled)
    await intake.close()
    assert handled == ["one", "after one", "two", "after two"]


@pytest.mark.parametrize("fault", ["lose_response", "lose_request", 503, "internal_error", 429])
async def test_a_failed_post_ends_as_one_message(slack, send, mina, thread, fault):
    for n in range(20):
        await mina.reply(thread, f"enough for a second page {n}")
    slack.server.fail("chat.postMessage", fault)
    await send(thread.place, Text("once"))
    assert await thread.text() == "once"


async def test_a_lost_response_doubles_no_channel_post_or_file(slack, send, thread):
    slack.server.fail("chat.postMessage", "lose_response")
    await send(Place.parse(slack.channel("general")), Text("once"))
    assert await slack.channel_feed("general").text() == "once"

    await send(thread.place, File("a.png", b"one", "image/png"))
    slack.server.fail("files.getUploadURLExternal", "lose_response")
    slack.server.fail("files.completeUploadExternal", "lose_response")
    await send(thread.place, File("a.png", b"two", "image/png"))
    assert [m.files for m in await thread.messages()] == [{"a.png": b"one"}, {"a.png": b"two"}]


async def test_a_refused_upload_is_explained(slack, send, thread):
    slack.server.fail("files.getUploadURLExternal", "file_uploads_disabled")
    await send(thread.place, File("a.png", b"one", "image/png"))
    assert "file_uploads_disabled" in await thread.text()


async def test_a_long_code_block_stays_code_and_pings_nobody(slack, send, mina, thread):
    lines = [f"# {n} <!channel> @everyone {mina.mention_of()} {'x' * 40}" for n in range(300)]
    await send(thread.place, Markdown("\n".join(["```python", *lines, "```"])))
    parts = await thread.messages()
    assert len(parts) == 3
    assert [line for part in parts for line in part.text.splitlines()] == lines
    assert all(part.raw[1][0]["text"].count("```") == 2 for part in parts)
    assert slack.server.pinged == set()


@pytest.mark.parametrize("deletable", [True, False])
async def test_a_message_that_can_no_longer_be_edited_loses_no_text(
    slack, store, send, thread, monkeypatch, deletable
):
    monkeypatch.setattr("core.delivery.sending._COPY_SECONDS", 0.2)
    await send(thread.place, Markdown("one"))
    slack.server.fail("chat.update", "edit_window_closed", times=99)
    slack.server.fail("chat.delete", "cant_delete_message", times=0 if deletable else 99)
    await store.run(replace_notice, CardKey("notice", 1), Card(blocks=(Markdown("one two"),)))
    await thread.wait_for("one two")
    assert await thread.text() == ("one two" if deletable else "one\none two")


async def test_failures_become_the_contracts_errors(slack, adapter, thread):
    slack.server.clock = lambda: 0
    posted = [await adapter.post(thread.place, Card("Hello"), f"p{n}") for n in range(10)]
    with pytest.raises(SlowDown):
        await adapter.post(thread.place, Card("Hello"), "p10")
    await adapter.delete(thread.place, posted[0])
    with pytest.raises(Gone):
        await adapter.edit(thread.place, posted[0], Card("Again"))
    slack.server.fail("chat.update", "token_revoked")
    with pytest.raises(Unavailable):
        await adapter.edit(thread.place, posted[1], Card("Again"))
    thread.channel.archived = True
    with pytest.raises(Unreachable):
        await adapter.edit(thread.place, posted[1], Card("Again"))
