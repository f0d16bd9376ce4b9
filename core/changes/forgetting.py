"""What a conversation said or was sent that lies outside its own rows."""

import asyncio
from contextlib import suppress
from pathlib import Path

from core.conversations.records import Conversation
from core.delivery.places import Place
from core.delivery.showings import CardKey, redraw
from core.delivery.threads import threads_of
from core.processes.untrusted import UntrustedFolder
from core.store import Db, Store
from core.store.erasing import ask_for_erasure

ATTACHMENTS = Path(".threadhand-attachments")
"""In a conversation's folder. Each file lies in a folder named `TURN-NUMBER`."""


def forget_words(db: Db, conversation: Conversation) -> None:
    """Call it in the transaction that deletes the conversation, before its rows go."""
    for place in threads_of(db, conversation.id):
        _forget_thread(db, place)
    _forget_uploads(db, conversation.id)
    db.change("DELETE FROM saved_sessions WHERE session_id = ?", conversation.session_id)
    sql = "DELETE FROM schedules WHERE conversation_id = ? AND next_at IS NULL"
    db.change(sql, conversation.id)
    ask_for_erasure(db)


def _forget_thread(db: Db, place: Place) -> None:
    """Tasks that were kept there, notices from before it began, and the one that opened it."""
    for held in db.all("DELETE FROM held_tasks WHERE place = ? RETURNING id", place.key):
        redraw(db, CardKey("held", held["id"]))
    notices = db.all(
        "WITH shown AS (SELECT key FROM showings WHERE place = ?1 UNION"
        "  SELECT key FROM posts JOIN showings ON showings.id = showing_id"
        "  WHERE message_id = ?2 AND place = ?3)"
        " SELECT id, key FROM shown JOIN notices ON id = substr(key, 8)"
        " WHERE key GLOB 'notice:*' AND conversation_id IS NULL"
        " AND id NOT IN (SELECT notice_id FROM posted_boards)",
        place.key,
        place.thread or None,
        Place(place.platform, place.channel).key,
    )
    for notice in notices:
        db.change("DELETE FROM showings WHERE key = ?", notice["key"])
        db.change("DELETE FROM notices WHERE id = ?", notice["id"])


def _forget_uploads(db: Db, conversation_id: str) -> None:
    """A file is stored once, so it stays while a task elsewhere has yet to fetch it."""
    db.change(
        "WITH own AS (SELECT extras AS text FROM turns WHERE conversation_id = ?1"
        "  UNION ALL SELECT prompt FROM drafts WHERE conversation_id = ?1),"
        " waiting AS (SELECT extras AS text FROM turns WHERE conversation_id != ?1"
        "  AND state != 'ended' UNION ALL SELECT prompt FROM drafts WHERE conversation_id != ?1"
        "  UNION ALL SELECT message FROM held_tasks"
        "  UNION ALL SELECT message FROM intake WHERE message IS NOT NULL)"
        " DELETE FROM console_uploads"
        " WHERE EXISTS (SELECT 1 FROM own WHERE instr(text, console_uploads.id))"
        " AND NOT EXISTS (SELECT 1 FROM waiting WHERE instr(text, console_uploads.id))",
        conversation_id,
    )


async def remove_attachments(store: Store, conversation: Conversation) -> None:
    """From its folder and from what a release set aside. Those of other conversations stay."""

    def find(db: Db) -> tuple[set[str], list[Path]]:
        turns = db.all("SELECT id FROM turns WHERE conversation_id = ?", conversation.id)
        sql = "SELECT shelf_files FROM recoveries WHERE folder = ?"
        shelves = [Path(row[0]) for row in db.all(sql, str(conversation.folder))]
        return {str(turn["id"]) for turn in turns}, shelves

    turn_ids, shelves = await store.run(find)
    for folder in (conversation.folder, *shelves):
        await asyncio.to_thread(_remove_from, folder, turn_ids)


def _remove_from(folder: Path, turn_ids: set[str]) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        names = {each.name for each in (folder / ATTACHMENTS).iterdir()}
        own = {name for name in names if name.partition("-")[0] in turn_ids}
        for name in own:
            UntrustedFolder(folder).remove(ATTACHMENTS / name)
        if names - own == {".gitignore"}:
            UntrustedFolder(folder).remove(ATTACHMENTS)
