"""What the agent said and did, as replies made of entries."""

import json
import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from core.agents.traffic import Json
from core.conversations.records import Extra
from core.delivery.plain import shorten
from core.delivery.showings import CardKey, Priority, redraw, show_in_conversation
from core.store import Db

EntryKind = Literal["text", "thought", "tool", "todo", "notice"]
VERBOSE = Extra[bool]("verbose")
"""Whether replies show the agent's thinking."""
_ROW_CHARS = 4000
"""Streamed text goes on in a new row past this, so appending never rewrites a long one."""


@dataclass(frozen=True)
class Entry:
    kind: EntryKind
    ref: str
    """A message's or a tool call's id."""
    status: str
    parent: str | None
    text: str


@dataclass(frozen=True)
class AgentReply:
    is_open: bool
    size: int
    is_verbose: bool


class TranscriptWriter:
    """Writes one batch of an agent's updates, inside one transaction."""

    def __init__(self, db: Db, conversation_id: str, turn_id: int | None) -> None:
        self._db = db
        self._conversation_id = conversation_id
        self._turn_id = turn_id
        self._touched: set[int] = set()

    def add_text(self, kind: EntryKind, text: str, message_id: str = "") -> None:
        reply_id = self._open_reply()
        last = self._db.one(
            "SELECT id, kind, ref, length(text) AS size FROM entries WHERE reply_id = ?"
            " ORDER BY id DESC LIMIT 1",
            reply_id,
        )
        if last and (last["kind"], last["ref"]) == (kind, message_id) and last["size"] < _ROW_CHARS:
            self._db.change("UPDATE entries SET text = text || ? WHERE id = ?", text, last["id"])
        else:
            self._add(reply_id, kind=kind, ref=message_id, text=text)
        self._db.change("UPDATE replies SET size = size + ? WHERE id = ?", len(text), reply_id)

    def put_tool_call(self, update: Json, *, is_new: bool = False) -> Json:
        """Merge an update into its call, and return all that is known of the call."""
        ref = update["toolCallId"]
        known = self._find("tool", ref, this_turn_only=is_new)
        call: Json = (json.loads(known[2]) if known else {}) | update
        meta = call.get("_meta", {}).get("claudeCode")
        self._put(
            known,
            kind="tool",
            ref=ref,
            status=call.get("status", "pending"),
            parent=meta.get("parentToolUseId") if isinstance(meta, dict) else None,
            text=shorten(call.get("title") or call.get("name") or "Tool call", 160),
            data=json.dumps({key: call[key] for key in call.keys() - {"rawOutput"}}),
        )
        return call

    def put_todo(self, items: list[Json]) -> None:
        text = json.dumps([[item["content"], item["status"]] for item in items])
        self._put(self._find("todo", "", this_turn_only=True), kind="todo", text=text)

    def finish(self) -> None:
        for reply_id in self._touched:
            is_open = self._db.value("SELECT open FROM replies WHERE id = ?", reply_id)
            priority = Priority.PROGRESS if is_open else Priority.STATUS
            redraw(self._db, CardKey("reply", reply_id), priority)

    def _find(self, kind: str, ref: str, *, this_turn_only: bool) -> tuple[int, int, str] | None:
        row = self._db.one(
            "SELECT entries.id, reply_id, data, turn_id FROM entries INDEXED BY entries_by_ref"
            " JOIN replies ON replies.id = reply_id WHERE entries.conversation_id = ? AND ref = ?"
            " AND kind IN ('tool', 'todo') AND kind = ? ORDER BY entries.id DESC LIMIT 1",
            *(self._conversation_id, ref, kind),
        )
        if row is None or (this_turn_only and row["turn_id"] != self._turn_id):
            return None
        return row["id"], row["reply_id"], row["data"]

    def _put(self, known: tuple[int, int, str] | None, **columns: str | None) -> None:
        if known:
            self._db.update("entries", known[0], **columns)
            self._touched.add(known[1])
        else:
            self._add(self._open_reply(), **columns)

    def _add(self, reply_id: int, **columns: str | None) -> None:
        self._db.insert(
            "entries", reply_id=reply_id, conversation_id=self._conversation_id, **columns
        )

    def _open_reply(self) -> int:
        db, conversation_id = self._db, self._conversation_id
        sql = "SELECT id FROM replies WHERE conversation_id = ? AND open = 1"
        reply_id: int | None = db.value(sql, conversation_id)
        if reply_id is None:
            reply_id = db.insert("replies", conversation_id=conversation_id, turn_id=self._turn_id)
            show_in_conversation(db, CardKey("reply", reply_id), conversation_id)
        self._touched.add(reply_id)
        return reply_id


def close_reply(db: Db, conversation_id: str) -> None:
    """Whatever the agent says next goes in a new message, below the cards posted meanwhile."""
    sql = "UPDATE replies SET open = 0 WHERE conversation_id = ? AND open = 1 RETURNING id"
    for row in db.all(sql, conversation_id):
        redraw(db, CardKey("reply", row["id"]), Priority.ANSWER)


def fail_unfinished_tools(db: Db, turn_id: int) -> None:
    rows = db.all(
        "UPDATE entries SET status = 'failed' WHERE status IN ('pending', 'in_progress')"
        " AND reply_id IN (SELECT id FROM replies WHERE turn_id = ?) RETURNING reply_id",
        turn_id,
    )
    for reply_id in {row["reply_id"] for row in rows}:
        redraw(db, CardKey("reply", reply_id))


def get_reply(db: Db, reply_id: int | str) -> AgentReply | None:
    row = db.one(
        f"SELECT open, size, {VERBOSE.sql} AS verbose FROM replies"
        " JOIN conversations ON conversations.id = conversation_id WHERE replies.id = ?",
        reply_id,
    )
    return AgentReply(bool(row["open"]), row["size"], bool(row["verbose"])) if row else None


def entries_of(db: Db, reply_id: int | str, most: int = -1, chars: float = math.inf) -> list[Entry]:
    """The reply's entries; at most that many, and no more once they hold that much text."""
    entries = []
    for row in db.execute(
        "SELECT kind, ref, status, parent, text FROM entries WHERE reply_id = ?"
        " ORDER BY id LIMIT ?",
        (reply_id, most),
    ):
        entries.append(Entry(*row))
        chars -= len(row["text"]) * (row["kind"] in ("text", "thought"))
        if chars < 0:
            break
    return entries


def said_in_turn(db: Db, turn_id: int) -> str:
    rows = db.all(
        "SELECT ref, text FROM replies JOIN entries ON reply_id = replies.id"
        " WHERE turn_id = ? AND kind = 'text' ORDER BY entries.id",
        turn_id,
    )
    breaks = ["\n\n" * (a["ref"] != b["ref"]) for a, b in pairwise(rows)]
    return "".join(gap + row["text"] for gap, row in zip(["", *breaks], rows, strict=False))


def size_of_turn(db: Db, turn_id: int) -> int | None:
    """Characters of text; None when the agent gave nothing at all."""
    size: int | None = db.value("SELECT sum(size) FROM replies WHERE turn_id = ?", turn_id)
    return size
