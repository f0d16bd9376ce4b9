"""Making titles, prompts and finished replies searchable, a little at a time."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from core.conversations.transcript import entries_of
from core.store import Db, Store

PASSAGE_CHARS = 8_000
"""Short texts share a passage, so that a common word has a few hits in each conversation."""
REPLY_CHARS = 1_000_000
_BATCH = 20


@dataclass(frozen=True)
class _Text:
    table: str
    row_id: int | str
    conversation_id: str
    text: str


async def catch_up(store: Store, mask: Callable[[str], str]) -> bool:
    """Index all that waits, and say whether anything did.

    Secrets are masked first: a search must not even tell whether a guess at one is right.
    """
    indexed = False
    while waiting := await store.run(_waiting):
        indexed = True
        for each in waiting:
            masked = await asyncio.to_thread(mask, each.text)
            if each.table == "conversations":
                await store.run(_put_title, each, masked)
                continue
            *earlier, last = _pieces(masked)
            for piece in earlier:
                await store.run(add_passage, each.conversation_id, piece)
            await store.run(_finish, each, last)
    return indexed


def _waiting(db: Db) -> list[_Text]:
    sql = "SELECT id, title FROM conversations WHERE NOT searchable LIMIT ?"
    waiting = [_Text("conversations", row[0], *row) for row in db.all(sql, _BATCH)]
    sql = "SELECT id, conversation_id, text FROM turns WHERE NOT searchable AND state != 'queued'"
    waiting += [_Text("turns", *row) for row in db.all(f"{sql} LIMIT ?", _BATCH)]
    sql = "SELECT id, conversation_id FROM replies WHERE NOT searchable AND NOT open LIMIT 1"
    return waiting + [_Text("replies", row[0], row[1], _said(db, row[0])) for row in db.all(sql)]


def _said(db: Db, reply_id: int) -> str:
    """One message may be split over entries in the middle of a word."""
    parts, previous = [], None
    for entry in entries_of(db, reply_id, chars=REPLY_CHARS):
        if entry.kind in ("text", "tool"):
            parts += ["" if previous == (entry.kind, entry.ref) else "\n", entry.text]
        previous = entry.kind, entry.ref
    return "".join(parts)[:REPLY_CHARS].strip()


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > PASSAGE_CHARS:
        half, end = start + PASSAGE_CHARS // 2, start + PASSAGE_CHARS
        breaks = (text.rfind(gap, half, end) for gap in "\n ")
        end = next((at for at in breaks if at > 0), end)
        yield text[start:end]
        start = end
    yield text[start:]


def add_passage(db: Db, conversation_id: str, text: str) -> None:
    last = db.one(
        "SELECT id, text FROM passages WHERE conversation_id = ? AND is_title = 0"
        " ORDER BY id DESC LIMIT 1",
        conversation_id,
    )
    if last and len(last["text"]) + len(text) <= PASSAGE_CHARS:
        db.change("DELETE FROM passages WHERE id = ?", last["id"])
        text = f"{last['text']}\n{text}"
    sql = "INSERT INTO passages (conversation_id, text) SELECT id, ? FROM conversations"
    db.change(f"{sql} WHERE id = ?", text, conversation_id)


def _finish(db: Db, source: _Text, last_piece: str) -> None:
    add_passage(db, source.conversation_id, last_piece)
    db.update(source.table, source.row_id, searchable=True)


def _put_title(db: Db, title: _Text, masked: str) -> None:
    sql = "UPDATE conversations SET searchable = 1 WHERE id = ? AND title = ?"
    if db.change(sql, title.row_id, title.text):
        db.change("DELETE FROM passages WHERE conversation_id = ? AND is_title = 1", title.row_id)
        db.insert("passages", conversation_id=title.row_id, is_title=True, text=masked)
