"""Approvals: their choices, the grants that they leave, and what the agent is told."""

from dataclasses import dataclass

from core.access.audit import AuditEntry, add_audit_entry
from core.agents.traffic import Json
from core.requests.actions import ToolAction
from core.requests.rows import Request
from core.store import Db

CANCELLED: Json = {"outcome": {"outcome": "cancelled"}}


@dataclass(frozen=True)
class ApprovalChoice:
    id: str
    label: str
    allows: bool
    option_id: str | None


def action_of(request: Request) -> ToolAction:
    return ToolAction(**request.body["action"])


def choices_for(options: list[Json]) -> list[ApprovalChoice]:
    """The agent's "always" options are left out: some agents save them for every conversation."""
    allow, reject = (
        [
            ApprovalChoice(str(index), option["name"], kind == "allow_once", option["optionId"])
            for index, option in enumerate(options)
            if option["kind"] == kind
        ]
        for kind in ("allow_once", "reject_once")
    )
    return [*allow, *(reject or [ApprovalChoice("reject", "Reject", False, None)])]


def chosen(request: Request) -> ApprovalChoice:
    assert request.answer
    choices = choices_for(request.body["options"])
    return next(choice for choice in choices if choice.id == request.answer.choice)


def response_for(choice: ApprovalChoice) -> Json:
    if choice.option_id is None:
        return CANCELLED
    return {"outcome": {"outcome": "selected", "optionId": choice.option_id}}


def add_grant(db: Db, conversation_id: str, action: ToolAction, person: str, *, once: bool) -> None:
    db.insert(
        "grants",
        conversation_id=conversation_id,
        fingerprint=action.fingerprint if once else action.scope,
        once=once,
        granted_by=person,
    )


def spend_grant(db: Db, conversation_id: str, action: ToolAction, now: float) -> bool:
    grant = db.one(
        "SELECT * FROM grants WHERE conversation_id = ? AND fingerprint = iif(once, ?, ?)"
        " ORDER BY once DESC",
        *(conversation_id, action.fingerprint, action.scope),
    )
    if grant is None:
        return False
    db.change("DELETE FROM grants WHERE id = ? AND once", grant["id"])
    decision = "Allowed by an earlier answer"
    add_audit_entry(
        db, AuditEntry(now, conversation_id, grant["granted_by"], decision, action.summary)
    )
    return True


def drop_unspent_grants(db: Db, conversation_id: str) -> None:
    db.change("DELETE FROM grants WHERE conversation_id = ? AND once", conversation_id)


def late_answer_text(request: Request) -> str:
    """For an agent whose process ended while the request was open."""
    assert request.answer
    asked = f"You were interrupted while asking permission for: {action_of(request).summary}\n"
    if chosen(request).allows:
        return f"{asked}{request.answer.name} allowed it. It has not run: do exactly that now."
    return f"{asked}{request.answer.name} rejected it. Do not do it."
