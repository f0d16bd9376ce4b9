"""What the agent said and did, and what people asked of it."""

import json
from collections.abc import Iterator
from itertools import groupby

from bot.framework.words import count
from core.config import Config
from core.conversations.transcript import Entry, entries_of, get_reply
from core.conversations.turns import get_turn
from core.delivery.cards import Block, Card, Markdown, Note, Step, Steps, StepStatus, Text
from core.delivery.plain import shorten
from core.store import Db

_STATUSES: dict[str, StepStatus] = {
    "in_progress": "in_progress",
    "completed": "completed",
    "failed": "failed",
}
_LIVE_ENTRIES = 3000
_LIVE_CHARS = 200_000
"""A growing reply is drawn again and again, so until it ends only its start is."""


def reply_card(db: Db, config: Config, reply_id: str) -> Card | None:
    reply = get_reply(db, reply_id)
    if reply is None:
        return None
    live = reply.is_open
    entries = entries_of(db, reply_id, *((_LIVE_ENTRIES, _LIVE_CHARS) if live else ()))
    blocks = list(entry_blocks([e for e in entries if reply.is_verbose or e.kind != "thought"]))
    if live and (len(entries) == _LIVE_ENTRIES or reply.size > _LIVE_CHARS):
        blocks.append(Note("The rest is shown when the agent has finished."))
    return Card(blocks=tuple(blocks), live=live) if blocks else None


def entry_blocks(entries: list[Entry]) -> Iterator[Block]:
    for (kind, _), group in groupby(entries, lambda e: (e.kind, e.kind != "tool" and e.ref)):
        run = list(group)
        if kind == "tool":
            yield Steps(tuple(_tool_lines(run)), foldable=True)
        elif kind == "todo":
            if items := json.loads(run[-1].text):
                yield Note(f"To do: {sum(s == 'completed' for _, s in items)} of {len(items)} done")
                yield Steps(tuple(_step(shorten(text, 200), status) for text, status in items))
        elif text := "".join(entry.text for entry in run).strip("\n").rstrip():
            yield Markdown(text) if kind == "text" else Note(text)


def _step(text: str, status: str, depth: int = 0) -> Step:
    return Step(text, _STATUSES.get(status, "pending"), depth)


def _tool_lines(calls: list[Entry]) -> Iterator[Step]:
    """A sub-agent's calls fold under their parent, as a count and the latest of them."""
    children: dict[str, list[Entry]] = {call.ref: [] for call in calls if not call.parent}
    for call in calls:
        if call.parent in children:
            children[call.parent].append(call)
    for call in calls:
        if call.parent not in children:
            yield _step(call.text, call.status, depth=bool(call.parent))
            if own := children.get(call.ref):
                earlier = f" (after {count(len(own) - 1, 'call')})" if len(own) > 1 else ""
                yield _step(own[-1].text + earlier, own[-1].status, depth=1)


def prompt_card(db: Db, config: Config, turn_id: str) -> Card | None:
    turn = get_turn(db, turn_id)
    return Card(turn.author_name, (Text(turn.text),)) if turn else None
