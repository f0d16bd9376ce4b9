import pytest

from core.access.people import Account
from core.delivery.cards import Card
from core.delivery.events import Message
from core.delivery.gaps import find_gap
from core.delivery.intake import Intake
from core.delivery.notices import post_notice, tell_conversation
from core.delivery.places import Place
from core.delivery.pruning import prune_delivery
from core.store import Db, Store
from tests.support.chat import eventually

NOW, DAY = 1_800_000_000, 86_400


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr("time.time", lambda: NOW)
    store = Store(tmp_path / "store.db")
    yield store
    store.close()


def mention(days_ago):
    at = NOW - days_ago * DAY
    return Message(str(at), Place("slack", "C1", str(at)), Account("slack", "U1"), "Hi", at, True)


async def count(store, table):
    return await store.run(Db.value, f"SELECT count(*) FROM {table}")


@pytest.mark.parametrize("clock", [NOW, NOW + 400 * DAY, NOW - 400 * DAY])
async def test_old_keys_go_and_a_repeat_still_runs_only_once(store, clock):
    handled = []

    async def handle(incoming):
        handled.append(incoming.message)

    intake, messages = Intake(store, handle), [mention(days) for days in (90, 40, 20)]
    intake.open()
    await intake.heard("slack", NOW)
    for message in messages:
        await intake.receive(message)
    await eventually(lambda: not intake.unhandled)

    await store.run(prune_delivery, clock)
    assert (await count(store, "intake"), await count(store, "threads")) == (1, 1)
    for message in (*messages, mention(35)):
        await intake.receive(message)
    await eventually(lambda: not intake.unhandled)
    assert handled == [*messages, mention(35)]


async def test_a_message_that_waits_is_kept_and_so_is_its_channel(store):
    intake = Intake(store, None)
    await intake.heard("slack", NOW)
    await intake.receive(mention(90))
    await store.run(prune_delivery, NOW)
    await intake.close()
    assert await count(store, "intake WHERE message NOT NULL") == 1
    assert (await store.run(find_gap, "slack", NOW)).channels == ("C1",)


async def test_old_notices_go_unless_they_are_unsent_a_board_or_part_of_a_transcript(store):
    def post(db):
        place = Place("slack", "C1")
        _, board, unsent = (post_notice(db, place, Card(title)) for title in "abc")
        db.insert("posted_boards", place=place.key, person=None, notice_id=board.id)
        db.change("UPDATE showings SET drawn = version WHERE key != ?", str(unsent))
        return [board.id, unsent.id, tell_conversation(db, "c1", Card("d")).id]

    kept = await store.run(post)
    await store.run(prune_delivery, NOW)
    await store.run(prune_delivery, NOW + 400 * DAY)
    assert await count(store, "notices") == 4

    await store.run(Db.change, "UPDATE notices SET seen_at = ?", NOW - 31 * DAY)
    await store.run(prune_delivery, NOW)
    assert [row[0] for row in await store.run(Db.all, "SELECT id FROM notices")] == kept
    assert await count(store, "showings") == 2
