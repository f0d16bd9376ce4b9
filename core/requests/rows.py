"""A request is a row: open, then settled, then delivered; or withdrawn."""

import json
import re
from dataclasses import asdict, dataclass, field
from sqlite3 import Row
from typing import Any, Literal, Self

from core.access.audit import AuditEntry, add_audit_entry
from core.delivery.plain import shorten
from core.delivery.showings import CardKey, Priority, redraw, redraw_header, show_in_conversation
from core.requests.bodies import Body, HasBody, Kind
from core.store import Db, Signal

REQUEST_CLOSED = Signal[str]("request closed")
"""Signalled with a conversation's id when one of its requests is settled or withdrawn."""


_UNSEEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2060-\u2069\ud800-\udfff]|\r(?!\n)"
)


@dataclass(frozen=True)
class NewRequest(HasBody):
    """A request that has not been opened, and may not need to be."""

    kind: Kind
    subject: str
    body: Body


@dataclass(frozen=True)
class Answer:
    person: str
    name: str
    choice: str
    label: str
    """What was chosen or filled in, as people read it."""
    agrees: bool
    note: str = ""
    values: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Request(HasBody):
    id: int
    conversation_id: str
    turn_id: int | None
    kind: Kind
    title: str
    """One line, for lists and the audit."""
    body: Body
    state: Literal["open", "settled", "delivered", "withdrawn"]
    answer: Answer | None
    created_at: float
    settled_at: float | None

    @property
    def key(self) -> CardKey:
        return CardKey("request", self.id)

    @classmethod
    def from_row(cls, row: Row) -> Self:
        answer = Answer(**json.loads(row["answer"])) if row["answer"] else None
        return cls(**{**dict(row), "body": json.loads(row["body"]), "answer": answer})


def get_request(db: Db, request_id: int | str) -> Request | None:
    row = db.one("SELECT * FROM requests WHERE id = ?", request_id)
    return Request.from_row(row) if row else None


def requests_in_state(db: Db, conversation_id: str, state: str) -> list[Request]:
    sql = "SELECT * FROM requests WHERE conversation_id = ? AND state = ? ORDER BY id"
    return [Request.from_row(row) for row in db.all(sql, conversation_id, state)]


def open_requests(db: Db) -> list[Request]:
    rows = db.all("SELECT * FROM requests WHERE state = 'open' ORDER BY created_at, id")
    return [Request.from_row(row) for row in rows]


def newest_open_ids(db: Db, most: int) -> list[int]:
    sql = "SELECT id FROM requests WHERE state = 'open' ORDER BY id DESC LIMIT ?"
    return [row["id"] for row in db.all(sql, most)]


def count_open(db: Db) -> tuple[int, float | None]:
    """How many are open, and when the oldest of them was opened."""
    (row,) = db.all("SELECT count(*), min(created_at) FROM requests WHERE state = 'open'")
    return row[0], row[1]


def is_blocked(db: Db, conversation_id: str) -> bool:
    """Queued messages wait while any request is open."""
    sql = "SELECT 1 FROM requests WHERE conversation_id = ? AND state = 'open'"
    return bool(db.value(sql, conversation_id))


def open_request(
    db: Db, conversation_id: str, turn_id: int | None, draft: NewRequest, now: float
) -> int:
    # The conversation may have another agent by the time that the card is last drawn.
    agent = db.value("SELECT agent FROM conversations WHERE id = ?", conversation_id)
    request_id = db.insert(
        "requests",
        conversation_id=conversation_id,
        turn_id=turn_id,
        kind=draft.kind,
        title=shorten(visible(draft.subject[:1000]), 120) or draft.kind.capitalize(),
        body=json.dumps(draft.body | {"agent": agent}),
        created_at=now,
    )
    db.update("conversations", conversation_id, updated_at=now)
    # A heap of them from one agent takes turns with the answers of other threads.
    sql = "SELECT count(*) FROM requests WHERE conversation_id = ? AND state = 'open'"
    priority = Priority.REQUEST if db.value(sql, conversation_id) <= 3 else Priority.ANSWER
    show_in_conversation(db, CardKey("request", request_id), conversation_id, priority)
    redraw_header(db, conversation_id)
    return request_id


def visible(text: str) -> str:
    """Spell out the characters that could make a command look like another."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def detach_requests(db: Db, request_ids: list[int]) -> None:
    """Their turn has ended of its own accord, so an answer has nothing to resume."""
    sql = "UPDATE requests SET body = json_set(body, '$.detached', 1) WHERE id = ?"
    db.executemany(sql, [(request_id,) for request_id in request_ids])


def settle_request(db: Db, request: Request, answer: Answer, subject: str, now: float) -> bool:
    """Record an authorised answer. False means that the request was no longer open."""
    if not db.change(
        "UPDATE requests SET state = 'settled', answer = ?, settled_at = ?"
        " WHERE id = ? AND state = 'open'",
        *(json.dumps(asdict(answer)), now, request.id),
    ):
        return False
    decision = f"{answer.label}: {answer.note}" if answer.note else answer.label
    add_audit_entry(db, AuditEntry(now, request.conversation_id, answer.person, decision, subject))
    _closed(db, request)
    return True


def mark_delivered(db: Db, request_id: int) -> bool:
    """Comes before the agent hears the answer, so that a crash cannot deliver it twice."""
    sql = "UPDATE requests SET state = 'delivered' WHERE id = ? AND state = 'settled'"
    return db.change(sql, request_id) == 1


def withdraw_request(db: Db, request_id: int) -> None:
    """Also takes back an answer that the agent has not yet heard."""
    for row in db.all(
        "UPDATE requests SET state = 'withdrawn' WHERE id = ? AND state IN ('open', 'settled')"
        " RETURNING *",
        request_id,
    ):
        _closed(db, Request.from_row(row))


def _closed(db: Db, request: Request) -> None:
    redraw(db, request.key, Priority.REQUEST)
    redraw_header(db, request.conversation_id)
    db.signal(REQUEST_CLOSED, request.conversation_id)
