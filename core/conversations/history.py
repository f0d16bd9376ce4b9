"""What was asked and answered in a conversation, and for a fork, before it.

A fork holds its own copy. Those are not turns: they have no cost, no checkpoint and no buttons.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import groupby

from core.conversations.transcript import Entry, entries_of
from core.conversations.turns import Turn
from core.delivery.plain import fenced
from core.store import Db


@dataclass(frozen=True)
class Exchange:
    author_name: str
    """Empty for what the agent said before any turn."""
    text: str
    started_at: float
    entries: list[Entry]
    ending: str
    """In Markdown."""

    @property
    def said(self) -> str:
        texts = (entry for entry in self.entries if entry.kind == "text")
        messages = groupby(texts, lambda entry: entry.ref)
        return "\n\n".join("".join(entry.text for entry in message) for _, message in messages)


def own_exchanges(db: Db, conversation_id: str) -> dict[int | None, Exchange]:
    """By the turn's id, oldest first. Thoughts are left out."""
    said: defaultdict[int | None, list[Entry]] = defaultdict(list)
    current = None
    sql = "SELECT id, turn_id FROM replies WHERE conversation_id = ? ORDER BY id"
    for reply_id, turn_id in db.all(sql, conversation_id):
        current = turn_id or current  # What it says between turns goes with the one before.
        said[current] += [entry for entry in entries_of(db, reply_id) if entry.kind != "thought"]
    exchanges: dict[int | None, Exchange] = {}
    if said[None]:
        exchanges[None] = Exchange("", "", 0, said[None], "")
    sql = "SELECT * FROM turns WHERE conversation_id = ? AND state != 'queued'"
    for turn in map(Turn.from_row, db.all(f"{sql} ORDER BY started_at, id", conversation_id)):
        began = turn.started_at or turn.created_at
        author = turn.author_name or turn.author
        exchanges[turn.id] = Exchange(author, turn.text, began, said[turn.id], _ending(turn))
    return exchanges


def _ending(turn: Turn) -> str:
    parts = [f"*Turn: {turn.outcome or turn.state}.* {turn.detail}".strip()]
    if turn.output:
        parts.append(fenced(turn.output))
    if turn.changes:
        parts.append("Changed: " + ", ".join(f"`{change.path}`" for change in turn.changes))
    return "\n\n".join(parts)


def inherited_exchanges(db: Db, conversation_id: str, last: int = -1) -> list[Exchange]:
    """Oldest first; with `last`, only that many of the newest."""
    rows = db.all(
        "SELECT author_name, text, started_at, entries, ending FROM inherited_turns"
        " WHERE conversation_id = ? ORDER BY id DESC LIMIT ?",
        conversation_id,
        last,
    )
    return [
        Exchange(author, text, began, [Entry(**entry) for entry in json.loads(entries)], ending)
        for author, text, began, entries, ending in reversed(rows)
    ]


def add_inherited(db: Db, conversation_id: str, exchanges: Iterable[Exchange]) -> None:
    for exchange in exchanges:
        columns = asdict(exchange)
        columns["entries"] = json.dumps(columns["entries"])
        db.insert("inherited_turns", conversation_id=conversation_id, **columns)
