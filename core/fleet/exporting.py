"""A conversation's transcript as one Markdown file."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby

from core.conversations.records import Conversation
from core.conversations.transcript import Entry, entries_of
from core.conversations.turns import Turn
from core.delivery.plain import fenced
from core.store import Db


def transcript_text(db: Db, conversation: Conversation) -> str:
    """Not masked: do that to the whole, since a secret may span the rows of a streamed reply."""
    sql = "SELECT * FROM turns WHERE conversation_id = ? AND state != 'queued'"
    turns = [
        Turn.from_row(row) for row in db.all(f"{sql} ORDER BY started_at, id", conversation.id)
    ]
    said: defaultdict[int | None, list[Entry]] = defaultdict(list)
    current = None
    sql = "SELECT id, turn_id FROM replies WHERE conversation_id = ? ORDER BY id"
    for reply_id, turn_id in db.all(sql, conversation.id):
        current = turn_id or current  # What it says between turns goes with the one before.
        said[current] += entries_of(db, reply_id)
    facts = [conversation.id, conversation.repo, conversation.branch, conversation.agent]
    parts = [f"# {conversation.title}", " · ".join(filter(None, facts)), *_written(said[None])]
    for turn in turns:
        when = datetime.fromtimestamp(turn.started_at or turn.created_at, UTC)
        parts += [f"## {turn.author_name}, {when:%Y-%m-%d %H:%M} UTC", turn.text]
        parts += ["## The agent", *_written(said[turn.id]), *_ending(turn)]
    return "\n\n".join(parts) + "\n"


def _written(entries: list[Entry]) -> Iterator[str]:
    for kind, of_kind in groupby(entries, lambda entry: entry.kind):
        if kind == "tool":
            yield "\n".join(f"- {entry.text} ({entry.status})" for entry in of_kind)
        elif kind == "todo":
            items = (item for entry in of_kind for item in json.loads(entry.text))
            yield "\n".join(f"- [{' x'[state == 'completed']}] {text}" for text, state in items)
        elif kind != "thought":
            for _, message in groupby(of_kind, lambda entry: entry.ref):
                yield "".join(entry.text for entry in message)


def _ending(turn: Turn) -> Iterator[str]:
    yield f"*Turn: {turn.outcome or turn.state}.* {turn.detail}".strip()
    if turn.output:
        yield fenced(turn.output)
    if turn.changes:
        yield "Changed: " + ", ".join(f"`{change.path}`" for change in turn.changes)
