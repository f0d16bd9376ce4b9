"""Answers that hold for a request yet to come: once after a reload, or for the conversation."""

from core.access.audit import AuditEntry, add_audit_entry
from core.requests.actions import ToolAction, digest
from core.requests.rows import Answer, Draft, Request, get_request
from core.store import Db


def fingerprint_of(draft: Draft | Request) -> str:
    if draft.kind == "approval":
        return ToolAction(**draft.body["action"]).fingerprint
    return digest(draft.kind, *(draft.body.get(k) for k in ("plan", "message", "schema", "url")))


def add_grant(db: Db, request: Request, *, once: bool) -> None:
    """It covers what the request's paths led to when it was shown, wherever they lead now."""
    db.insert(
        "grants",
        conversation_id=request.conversation_id,
        request_id=request.id,
        fingerprint=request.body["fingerprint" if once else "scope"],
        once=once,
    )


def spend_grant(db: Db, conversation_id: str, draft: Draft, now: float) -> Answer | None:
    """The earlier answer that covers this. A second person is asked each time."""
    scope = None if draft.body.get("askers") else draft.body.get("scope")
    grant = db.one(
        "SELECT * FROM grants WHERE conversation_id = ? AND fingerprint = iif(once, ?, ?)"
        " ORDER BY once DESC",
        *(conversation_id, draft.body["fingerprint"], scope),
    )
    earlier = get_request(db, grant["request_id"]) if grant else None
    answer = earlier.answer if earlier else None
    if not grant or not answer:
        return None
    db.change("DELETE FROM grants WHERE id = ? AND once", grant["id"])
    if answer.agrees and answer.person in draft.body.get("askers", ()):
        return None
    decision = f"{answer.label} (an earlier answer)"
    add_audit_entry(db, AuditEntry(now, conversation_id, answer.person, decision, draft.subject))
    return answer


def drop_unspent_grants(db: Db, conversation_id: str) -> None:
    db.change("DELETE FROM grants WHERE conversation_id = ? AND once", conversation_id)
