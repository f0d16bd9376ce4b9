import asyncio
import sqlite3

import pytest

from core.errors import Refusal
from core.store import Signal, Store
from core.store.settings import Setting
from tests.support.chat import eventually

CHANGED = Signal[int]("changed")


@pytest.fixture
def store(tmp_path):
    yield (store := Store(tmp_path / "store.db"))
    store.close()


async def test_a_failed_transaction_leaves_no_row_and_no_signal(store):
    heard = []
    store.listen(CHANGED, heard.append)

    def change(db, value):
        Setting("value").set(db, "test", value)
        db.signal(CHANGED, value)
        if value == 2:
            raise Refusal("No.")

    await store.run(change, 1)
    with pytest.raises(Refusal):
        await store.run(change, 2)
    assert (await store.run(Setting("value").get, "test"), heard) == (1, [1])


async def test_work_waits_while_the_disk_is_full(store):
    pages = await store.run(lambda db: db.value("PRAGMA page_count"))
    room = [pages]

    def write(db):
        db.execute(f"PRAGMA max_page_count = {room[0]}")
        Setting("big").set(db, "test", "x" * 100_000)

    writing = asyncio.create_task(store.run(write))
    await eventually(lambda: store.is_full)
    room[0] += 1000
    await writing
    assert len(await store.run(Setting("big").get, "test")) == 100_000


def test_a_newer_or_damaged_store_is_refused_and_left_alone(tmp_path):
    newer, damaged = tmp_path / "newer.db", tmp_path / "damaged.db"
    sqlite3.connect(newer).execute("PRAGMA user_version = 9999").connection.close()
    damaged.write_text("not a store" * 100)
    with pytest.raises(Refusal, match="newer Threadhand"):
        Store(newer)
    with pytest.raises(Refusal, match="restore a backup"):
        Store(damaged)
    assert damaged.read_text() == "not a store" * 100
