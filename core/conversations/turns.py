"""A turn's row: queued, running, perhaps stopping, and ended."""

import json
from dataclasses import asdict, dataclass, field
from sqlite3 import Row
from typing import Any, Literal, Self, TypeVar

from core.conversations.records import update_conversation
from core.conversations.transcript import close_reply, fail_unfinished_tools
from core.delivery.places import Place
from core.delivery.showings import CardKey, Priority, redraw, show, show_in_conversation
from core.delivery.threads import threads_of
from core.requests.grants import drop_unspent_grants
from core.requests.rows import is_blocked
from core.store import Db, Signal
from core.store.keys import Key
from core.worktrees.snapshots import Change

T = TypeVar("T")
WAKE = Signal[str]("wake")
"""Signalled with the id of a conversation that may have something to do."""
TURN_STARTED = Signal["Turn"]("turn started")
"""Signalled with the `Turn`, before its folder and agent are ready."""
TURN_ENDED = Signal["Turn"]("turn ended")
"""Signalled with the ended `Turn`. For what a crash must not skip, use `turn_events.subscribe`."""

Origin = Literal["person", "answer", "bot"]
"""Typed by the author; an answer that came after the agent's process had gone; or a button's."""
Outcome = Literal["done", "stopped", "failed", "unloadable", "interrupted", "waiting"]
Failure = Literal["signed_out", "no_model", "no_effort", "no_mode"]
"""The causes of a failed turn that a feature acts on. `no_model`: it lacks the chosen one."""
NOT_OFFERED: dict[str, Failure] = {"model": "no_model", "effort": "no_effort", "mode": "no_mode"}
_STATES = {"done": "completed", "waiting": "completed", "stopped": "cancelled"}


@dataclass(frozen=True)
class Prompt:
    author: str
    author_name: str
    text: str
    origin: Origin = "person"
    message_key: str | None = None
    source: Place | None = None
    """The chat thread that already shows it, as a person's message."""
    extras: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Ending:
    outcome: Outcome
    detail: str = ""
    output: str = ""
    after_tree: str | None = None
    changes: tuple[Change, ...] = ()
    failure: Failure | None = None
    sign_in_url: str = ""


@dataclass(frozen=True)
class Turn:
    id: int
    conversation_id: str
    position: float
    author: str
    author_name: str
    origin: Origin
    text: str
    message_key: str | None
    extras: dict[str, Any]
    state: Literal["queued", "running", "stopping", "ended"]
    outcome: Outcome | None
    failure: Failure | None
    sign_in_url: str
    """The site of an agent that was signed out."""
    detail: str
    output: str
    before_tree: str | None
    after_tree: str | None
    changes: list[Change]
    cost: float | None
    created_at: float
    started_at: float | None
    ended_at: float | None

    @classmethod
    def from_row(cls, row: Row) -> Self:
        fields = {name: row[name] for name in cls.__dataclass_fields__}
        fields["extras"] = json.loads(row["extras"])
        fields["changes"] = [Change(**change) for change in json.loads(row["changes"])]
        return cls(**fields)

    @property
    def may_have_changed_files(self) -> bool:
        """What a turn did is not known if a crash cut it off."""
        return bool(self.changes or (self.before_tree and not self.after_tree))


class TurnExtra(Key[Turn | Prompt, T]):
    """A key of a turn's `extras`, which begin as its prompt's."""

    def set(self, db: Db, turn_id: int, value: T) -> None:
        sql = "UPDATE turns SET extras = json_set(extras, ?, json(?)) WHERE id = ?"
        db.change(sql, f"$.{self.name}", json.dumps(value), turn_id)


def _first(db: Db, where: str, *values: Any) -> Turn | None:
    row = db.one(f"SELECT * FROM turns WHERE {where} LIMIT 1", *values)
    return Turn.from_row(row) if row else None


def get_turn(db: Db, turn_id: int | str | None) -> Turn | None:
    return _first(db, "id = ?", turn_id)


def running_turn(db: Db, conversation_id: str) -> Turn | None:
    return _first(db, "conversation_id = ? AND state IN ('running', 'stopping')", conversation_id)


def last_turn(db: Db, conversation_id: str) -> Turn | None:
    """The one that started last."""
    where = "conversation_id = ? AND state != 'queued' ORDER BY started_at DESC, id DESC"
    return _first(db, where, conversation_id)


def queued_turns(db: Db, conversation_id: str) -> list[Turn]:
    sql = "SELECT * FROM turns WHERE conversation_id = ? AND state = 'queued' ORDER BY position"
    return [Turn.from_row(row) for row in db.all(sql, conversation_id)]


def queue_turn(
    db: Db, conversation_id: str, prompt: Prompt, now: float, *, first: bool = False
) -> int:
    positions = [turn.position for turn in queued_turns(db, conversation_id)]
    waits = positions or running_turn(db, conversation_id) or is_blocked(db, conversation_id)
    turn_id = db.insert(
        "turns",
        conversation_id=conversation_id,
        position=min(positions, default=0) - 1 if first else max(positions, default=0) + 1,
        author=prompt.author,
        author_name=prompt.author_name,
        origin=prompt.origin,
        text=prompt.text,
        message_key=prompt.message_key,
        extras=json.dumps(prompt.extras),
        created_at=now,
    )
    if prompt.origin == "person":
        for place in set(threads_of(db, conversation_id)) - {prompt.source}:
            show(db, CardKey("prompt", turn_id), place, conversation_id=conversation_id)
        if waits:
            show_in_conversation(db, CardKey("queued", turn_id), conversation_id)
    db.signal(WAKE, conversation_id)
    return turn_id


def drop_queued_turn(db: Db, turn_id: int) -> bool:
    dropped = db.change("DELETE FROM turns WHERE id = ? AND state = 'queued'", turn_id)
    for kind in ("prompt", "queued") if dropped else ():
        redraw(db, CardKey(kind, turn_id), Priority.ANSWER)
    return dropped == 1


def start_next_turn(db: Db, conversation_id: str, now: float) -> Turn | None:
    turn = _first(db, "conversation_id = ? AND state = 'queued' ORDER BY position", conversation_id)
    if turn is None or is_blocked(db, conversation_id):
        return None
    close_reply(db, conversation_id)
    db.update("turns", turn.id, state="running", started_at=now)
    redraw(db, CardKey("queued", turn.id))
    update_conversation(db, conversation_id, state="running", updated_at=now)
    started = get_turn(db, turn.id)
    assert started
    db.signal(TURN_STARTED, started)
    return started


def end_turn(db: Db, turn: Turn, ending: Ending, now: float) -> Turn | None:
    db.update(
        "turns",
        turn.id,
        state="ended",
        outcome=ending.outcome,
        failure=ending.failure,
        sign_in_url=ending.sign_in_url,
        detail=ending.detail,
        output=ending.output,
        after_tree=ending.after_tree,
        changes=json.dumps([asdict(change) for change in ending.changes]),
        ended_at=now,
    )
    conversation_id = turn.conversation_id
    if ending.outcome not in ("done", "waiting"):
        fail_unfinished_tools(db, turn.id)
    if ending.outcome in ("done", "stopped"):
        drop_unspent_grants(db, conversation_id)
    close_reply(db, conversation_id)
    if ending.outcome != "waiting" or ending.changes:
        show_in_conversation(db, CardKey("result", turn.id), conversation_id)
    state = _STATES.get(ending.outcome, "failed")
    update_conversation(
        db, conversation_id, Priority.STATUS, state=state, activity="", updated_at=now
    )
    ended = get_turn(db, turn.id)
    if ended:
        # A turn that waited for an answer can end a second time.
        sql = "REPLACE INTO turn_events (turn_id, subscriber) SELECT ?, name FROM turn_subscribers"
        db.change(sql, turn.id)
        db.signal(TURN_ENDED, ended)
    return ended
