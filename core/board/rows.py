"""One conversation as the board shows it, and what can be set on it there."""

import os
from dataclasses import dataclass
from typing import Literal

from core.board.marks import MARK
from core.conversations.pins import PINNED
from core.conversations.records import STATUS_LABELS, Conversation
from core.conversations.shared_extras import BACKGROUND
from core.delivery.showings import redraw_header
from core.requests.rows import Request, requests_in_state
from core.starting.drafts import get_draft
from core.store import Db

TAGS = ("red", "orange", "yellow", "green", "blue", "purple")
CheckoutKind = Literal["worktree", "repository", "folder", "released", "missing", "planned"]


@dataclass(frozen=True)
class BoardRow:
    conversation: Conversation
    mark: Literal["new", "unread", ""]
    tag: str
    archived: bool
    branch: str
    """The one it is on now. Empty where there is none."""
    checkout: CheckoutKind
    request: Request | None
    """The oldest that is open."""
    draft: bool
    snippet: str

    @property
    def status(self) -> str:
        return STATUS_LABELS[self.conversation.status]

    @property
    def background(self) -> bool:
        return bool(BACKGROUND.get(self.conversation))

    @property
    def pinned(self) -> bool:
        return bool(PINNED.get(self.conversation))

    @property
    def churn(self) -> tuple[int, int]:
        """Lines added and removed that are not committed."""
        has_files = self.checkout in ("worktree", "repository")
        return (self.conversation.added, self.conversation.removed) if has_files else (0, 0)

    @property
    def where(self) -> str:
        """What is worth saying of the checkout. A worktree is the usual case."""
        return {
            "repository": "main checkout",
            "folder": "plain folder",
            "released": "worktree released",
            "missing": f"{'folder' if self.conversation.worktree == 'off' else 'worktree'} missing",
        }.get(self.checkout, "")


def find_row(db: Db, person_id: str, conversation_id: str, snippet: str = "") -> BoardRow | None:
    sql = f"SELECT *, {MARK} AS mark FROM listed_conversations AS c WHERE id = :id"
    row = db.execute(sql, {"person": person_id, "id": conversation_id}).fetchone()
    if row is None:
        return None
    conversation = Conversation.from_row(row)
    waits = conversation.status in ("approval", "question")
    looked_at = row["branch_now"] is not None and conversation.worktree in ("ready", "off")
    return BoardRow(
        conversation,
        row["mark"] if not waits or row["mark"] == "unread" else "",
        row["tag"],
        bool(row["archived"]),
        (row["branch_now"] or "detached HEAD") if looked_at else conversation.branch or "",
        _checkout_of(conversation),
        requests_in_state(db, conversation_id, "open")[0] if waits else None,
        conversation.status == "ready" and get_draft(db, conversation_id) is not None,
        snippet,
    )


def _checkout_of(conversation: Conversation) -> CheckoutKind:
    if conversation.worktree in ("planned", "released"):
        return conversation.worktree
    if not os.path.isdir(conversation.folder):
        return "missing"
    if conversation.worktree == "ready":
        return "worktree"
    return "repository" if os.path.exists(conversation.folder / ".git") else "folder"


def set_on_row(db: Db, /, conversation_id: str, **columns: object) -> None:
    """Everyone sees the change, and it does not count as activity."""
    db.update("conversations", conversation_id, **columns)
    redraw_header(db, conversation_id)
