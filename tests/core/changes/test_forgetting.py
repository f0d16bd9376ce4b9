import json
from contextlib import closing

from hypothesis import given, settings
from hypothesis import strategies as st

from core.board.indexing import add_passage
from core.changes.forgetting import forget_words
from core.conversations.records import get_conversation
from core.delivery.notices import note_card, post_notice
from core.delivery.places import Place
from core.delivery.showings import showings_at
from core.delivery.threads import bind_thread
from core.store.erasing import erase_deleted_text, is_erasure_due
from core.store.store import connect
from tests.support.seeding import seed


def delete(db, conversation_id):
    forget_words(db, get_conversation(db, conversation_id))
    db.change("DELETE FROM conversations WHERE id = ?", conversation_id)


@settings(max_examples=10)
@given(st.randoms(), st.integers(0, 2))
def test_no_byte_of_deleted_text_is_left_however_rows_were_moved(tmp_path_factory, rng, gone):
    folder = tmp_path_factory.mktemp("store")
    with closing(connect(folder / "threadhand.db")) as db:
        ids = [seed(db, "Title") for _ in range(3)]
        for number in range(150):
            writer = rng.randrange(3)
            add_passage(db, ids[writer], f"zq{writer}word{number} " * rng.choice([1, 20, 300]))
        delete(db, ids[gone])
        erase_deleted_text(db)
        assert not is_erasure_due(db)
        assert not any(f"q{gone}word".encode() in file.read_bytes() for file in folder.iterdir())


def test_what_lies_beside_a_conversation_goes_with_it_and_nothing_of_another():
    with closing(connect(":memory:")) as db:
        own, other = seed(db, "Own"), seed(db, "Other")
        for conversation_id, channel in ((own, "C1"), (other, "C2")):
            top, thread = Place("slack", channel), Place("slack", channel, "1.0")
            bind_thread(db, thread, conversation_id, 0)
            for place in (top, thread):
                post_notice(db, place, note_card("mina: the task"))
            [opening] = showings_at(db, top)
            db.change("INSERT INTO posts VALUES (?, 'page 0', '', '', 0, '1.0')", opening.id)
            db.insert("held_tasks", place=thread.key, person="", message="", task="", problem="")
        for conversation_id, files in ((own, ["sole", "shared"]), (other, ["shared"])):
            turn = dict.fromkeys(("position", "author", "author_name", "origin", "text"), "")
            extras = json.dumps({"context": {"attachments": files}})
            db.insert("turns", conversation_id=conversation_id, extras=extras, created_at=0, **turn)
        for upload in ("sole", "shared"):
            db.insert("console_uploads", id=upload, expires_at=0, data=b"")

        delete(db, own)
        left = db.all("SELECT place FROM showings UNION ALL SELECT place FROM held_tasks")
        assert [Place.parse(place).channel for (place,) in left] == ["C2"] * 3
        assert db.value("SELECT count(*) FROM notices") == 2
        assert [row[0] for row in db.all("SELECT id FROM console_uploads")] == ["shared"]
