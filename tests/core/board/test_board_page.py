from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.access.people import Account, Person, Role
from core.board import groups, marks
from core.board.choices import get_choices
from core.board.indexing import catch_up
from core.board.page import Lens, read_page
from core.board.rows import find_row
from core.board.search import clean_search, find
from core.board.visibility import fetch_readable
from core.config import Config
from core.conversations.turns import Prompt, queue_turn
from core.delivery.directory import Directory
from core.delivery.masking import Masker
from core.delivery.places import Place
from core.delivery.surface import Unavailable
from core.errors import Refusal
from core.store import Db, Store
from core.store.store import connect
from tests.support.seeding import DAY, seed

MINA = Person("slack:UMINA", Account("slack", "UMINA"), Role.MEMBER, frozenset({"slack:UMINA"}))


@pytest.fixture
def db():
    return connect(":memory:")


def page_of(db, size=50, now=None, zone=None, **chosen):
    audiences = frozenset(row[0] for row in db.all("SELECT audience FROM conversations"))
    choices = replace(get_choices(db, MINA.id), **chosen)
    return read_page(db, Lens(audiences - {"slack:CSECRET:"}, choices, MINA, zone), size, now)


def titles(db, **chosen):
    sections = page_of(db, **chosen).sections
    return {s.group.name: [row.conversation.title for row in s.rows] for s in sections}


def test_filters_never_hide_old_work_that_is_live_and_never_count_what_is_private(db):
    seed(db, "fresh", created_at=1, owner="slack:UNOOR")
    seed(db, "old", age=8 * DAY)
    seed(db, "old, running", age=9 * DAY, state="running")
    seed(db, "old, pinned", age=10 * DAY, extras={"pinned": True})
    waits = seed(db, "old, waiting", age=11 * DAY, state="running")
    db.insert("requests", conversation_id=waits, kind="plan", title="", body="{}", created_at=0)
    archived = seed(db, "archived", age=60, archived=True)
    seed(db, "spare", state="spare")
    seed(db, "secret", state="running", place="slack:CSECRET:1.2", known_audience="slack:CSECRET:")

    page = page_of(db)
    assert (page.running, page.waiting) == (1, 1)
    assert titles(db) == {
        "Pinned": ["old, pinned"],
        "shop": ["fresh", "old, running", "old, waiting"],
    }
    assert titles(db, sort="oldest", whose="mine")["shop"] == ["old, waiting", "old, running"]
    assert titles(db, sort="newest", span="all")["shop"][::3] == ["old", "fresh"]
    assert titles(db, only="waiting") == {"shop": ["old, waiting"]}
    assert "6 conversations are hidden" in page_of(db, search="secret").why_empty
    queue_turn(db, archived, Prompt(MINA.id, "mina", "More"), 0)
    assert "archived" in titles(db)["shop"]


def test_days_are_the_viewers_own_across_a_clock_change(db):
    zone = ZoneInfo("Europe/Berlin")
    for day, hour in ((29, 0), (28, 23), (28, 0), (27, 23)):
        seed(db, f"{day} {hour}", updated_at=datetime(2027, 3, day, hour, tzinfo=zone).timestamp())
    now = datetime(2027, 3, 29, 9, tzinfo=zone).timestamp()
    assert titles(db, group="time", now=now, zone=zone) == {
        "Today": ["29 0"],
        "Yesterday": ["28 23", "28 0"],
        "Previous 7 days": ["27 23"],
    }


def test_groups_are_arranged_collapsed_and_paged_without_losing_a_row(db):
    ids = [seed(db, f"{n}", age=n, repo=("api", "docs", "shop")[n % 3]) for n in range(12)]
    key, docs = groups.ensure_group(db, MINA.id, " Next  up "), groups.repository_group("docs").key
    assert groups.ensure_group(db, MINA.id, "NEXT UP") == key
    groups.put_in_group(db, MINA.id, ids[0], key)
    groups.put_in_group(db, "someone else", ids[1], key)
    groups.move_group(db, MINA.id, key, docs)
    groups.set_collapsed(db, MINA.id, docs, True)
    whole = {"api": ["3", "6", "9"], "docs": [], "Next up": ["0"], "shop": ["2", "5", "8", "11"]}
    assert list(titles(db).items()) == list(whole.items())
    assert titles(db, search="10") == {"docs": ["10"]}
    for size in (1, 3, 7):
        pages = [titles(db, size=size, offset=at) for at in range(0, 8, size)]
        assert [t for page in pages for rows in page.values() for t in rows] == [
            t for rows in whole.values() for t in rows
        ]
        assert any("docs" in page for page in pages)
    assert titles(db, size=2, offset=99) == {"shop": ["8", "11"]}
    groups.remove_group(db, MINA.id, key)
    assert titles(db)["api"][0] == "0"
    with pytest.raises(Refusal, match="20 groups"):
        for n in range(21):
            groups.ensure_group(db, MINA.id, str(n))


def test_what_is_new_to_a_person(db):
    def unseen(person):
        return {each for each in (done, failed, running) if find_row(db, person, each).mark}

    done, failed = seed(db, "a", updated_at=10), seed(db, "b", updated_at=10, state="failed")
    running = seed(db, "c", state="running")
    marks.mark_read(db, "mina", done, 11)
    marks.mark_unread(db, "mina", running, 11)
    assert unseen("mina") == {failed, running}
    assert unseen("noor") == {done, failed}
    marks.mark_all_read(db, "mina", 12)
    db.update("conversations", done, updated_at=13)
    assert unseen("mina") == {done}


async def test_search_follows_renames_and_deletions_and_knows_no_secret():
    store, mask = Store(":memory:"), Masker(["hunter2hunter2"]).text
    said = ["The key is hunter2hunter2.", "filler " * 3000, "Café first-run C++ notes"]
    first = await store.run(seed, "Cart totals 購物車 ???", said=said)
    second = await store.run(seed, "Other hunter2hunter2", said=["A run that came first"])
    await catch_up(store, mask)

    async def found(typed):
        return set(await store.run(find, clean_search(typed)))

    for typed in ("CART tot", "cafe", "first-run", "“first run”", "c++", "購物", "???", "-notes*"):
        assert await found(typed) == {first}, typed
    assert await found("first run") == {first, second}
    assert await found(second) == {second}
    for typed in ("hunter2", "cart OR other", "text:cart", "NEAR(", '"', "*", "-", "%", "ca*"):
        assert await found(typed) == set(), typed

    await store.run(Db.update, "conversations", first, title="Basket")
    await store.run(Db.change, "DELETE FROM conversations WHERE id = ?", second)
    await catch_up(store, mask)
    assert (await found("CART"), await found("basket")) == (set(), {first})
    await store.run(Db.change, "INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")
    store.close()


SEARCHED = connect(":memory:")
SEARCHED.insert("passages", conversation_id=seed(SEARCHED, "abc"), text='a "b" c* -abc é _ 1')


@settings(max_examples=300)
@given(st.text(st.sampled_from('abc é_1"“”*-+^:(){}\0\n\\\u0301²\ud800') | st.characters()))
def test_no_search_is_an_error(typed):
    page = page_of(SEARCHED, search=clean_search(typed[:200]))
    assert len(page.rows) + page.hidden == 1


async def test_a_place_whose_readers_cannot_be_checked_is_hidden():
    class Failing:
        name = "slack"

        async def fetch_can_read(self, account_id, place):
            if place.channel == "CDOWN":
                raise Unavailable
            return True

        async def fetch_audience(self, place):
            raise Unavailable

        fetch_readers = fetch_audience

    directory = Directory(Config(), None)
    directory.platforms["slack"] = Failing()
    keys = ["slack:CUP:", "slack:CDOWN:", "discord:1:"]
    assert await fetch_readable(directory, MINA, keys) == {"slack:CUP:"}
    assert await fetch_readable(directory, Place("slack", "CDOWN"), keys) == {"slack:CDOWN:"}
