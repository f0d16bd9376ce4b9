"""Every decision, by person or by rule. It outlives the conversation it was made in."""

from dataclasses import dataclass

from core.store import Db


@dataclass(frozen=True)
class AuditEntry:
    at: float
    conversation_id: str | None
    decided_by: str
    decision: str
    subject: str


def add_audit_entry(db: Db, entry: AuditEntry) -> None:
    db.insert("audit", **vars(entry))


def list_audit(db: Db, conversation_id: str | None, limit: int) -> list[AuditEntry]:
    """The newest `limit` entries, oldest first."""
    rows = db.all(
        "SELECT at, conversation_id, decided_by, decision, subject FROM audit"
        " WHERE ?1 IS NULL OR conversation_id = ?1 ORDER BY id DESC LIMIT ?2",
        *(conversation_id, limit),
    )
    return [AuditEntry(*row) for row in reversed(rows)]
