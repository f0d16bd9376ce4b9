"""Answers that hold for a request yet to come: once after a reload, or for the conversation."""

from collections.abc import Container

from core.access.audit import AuditEntry, add_audit_entry
from core.requests.actions import ToolAction, digest
from core.requests.rows import Answer, NewRequest, Request, get_request
from core.store import Db


def fingerprint_of(draft: NewRequest | Request) -> str:
    if draft.kind == "approval":
        return ToolAction(**draft.as_approval["action"]).fingerprint
    return digest(draft.kind, *(draft.body.get(k) for k in ("plan", "message", "schema", "url")))


def add_grant(db: Db, request: Request, *, once: bool) -> None:
    """It covers what the request's paths led to when it was shown, wherever they lead now."""
    db.insert(
        "grants",
        conversation_id=request.conversation_id,
        request_id=request.id,
        fingerprint=request.body["fingerprint"] if once else request.as_approval["scope"],
        once=once,
    )


def granters_in(db: Db, conversation_id: str) -> set[str]:
    """Those whose earlier answers could allow something."""
    rows = db.all(
        "SELECT DISTINCT request_id FROM grants WHERE conversation_id = ?", conversation_id
    )
    answers = (_answer_to(db, row["request_id"]) for row in rows)
    return {answer.person for answer in answers if answer and answer.agrees}


def _answer_to(db: Db, request_id: int) -> Answer | None:
    request = get_request(db, request_id)
    return request.answer if request else None


def spend_grant(
    db: Db, conversation_id: str, draft: NewRequest, lapsed: Container[str], now: float
) -> Answer | None:
    """The earlier answer that covers this. A second person is asked each time.

    A yes does not count if it is by someone in `lapsed`.
    """
    scope = draft.as_approval["scope"] if draft.kind == "approval" and not draft.askers else None
    for grant in db.all(
        "SELECT * FROM grants WHERE conversation_id = ? AND fingerprint = iif(once, ?, ?)"
        " ORDER BY once DESC",
        *(conversation_id, draft.body["fingerprint"], scope),
    ):
        answer = _answer_to(db, grant["request_id"])
        if answer and not (answer.agrees and answer.person in lapsed):
            break
    else:
        return None
    db.change("DELETE FROM grants WHERE id = ? AND once", grant["id"])
    if answer.agrees and answer.person in draft.askers:
        return None
    decision = f"{answer.label} (an earlier answer)"
    add_audit_entry(db, AuditEntry(now, conversation_id, answer.person, decision, draft.subject))
    return answer


def drop_unspent_grants(db: Db, conversation_id: str) -> None:
    db.change("DELETE FROM grants WHERE conversation_id = ? AND once", conversation_id)
