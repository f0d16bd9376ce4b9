"""A request is a row: open, then settled, then delivered; or withdrawn."""

import json
from dataclasses import asdict, dataclass, field
from sqlite3 import Row
from typing import Any, Literal, Self

from core.access.audit import AuditEntry, add_audit_entry
from core.delivery.showings import CardKey, Priority, redraw, redraw_header, show_in_conversation
from core.store import Db

REQUEST_CLOSED = "request closed"
"""Signalled with a conversation's id when one of its requests is settled or withdrawn."""


@dataclass(frozen=True)
class Answer:
    person: str
    name: str
    choice: str
    label: str
    note: str = ""
    values: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    id: int
    conversation_id: str
    turn_id: int | None
    kind: str
    title: str
    """One line, for lists and the audit."""
    body: dict[str, Any]
    blocking: bool
    """Whether queued messages wait for it."""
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


def is_blocked(db: Db, conversation_id: str) -> bool:
    sql = "SELECT 1 FROM requests WHERE conversation_id = ? AND state = 'open' AND blocking"
    return bool(db.value(sql, conversation_id))


def open_request(
    db: Db,
    conversation_id: str,
    turn_id: int | None,
    kind: str,
    title: str,
    body: dict[str, Any],
    now: float,
    *,
    blocking: bool = True,
) -> int:
    request_id = db.insert(
        "requests",
        conversation_id=conversation_id,
        turn_id=turn_id,
        kind=kind,
        title=title,
        body=json.dumps(body),
        blocking=blocking,
        created_at=now,
    )
    db.update("conversations", conversation_id, updated_at=now)
    show_in_conversation(db, CardKey("request", request_id), conversation_id, Priority.REQUEST)
    redraw_header(db, conversation_id)
    return request_id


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
