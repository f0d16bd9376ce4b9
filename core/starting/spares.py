"""A spare's row: a conversation made in advance, which the next matching task takes over."""

import time
from dataclasses import asdict, dataclass
from typing import Self

from core.config import Config
from core.config.isolation import Level
from core.conversations.creating import StartSpec, insert_conversation
from core.conversations.records import Conversation
from core.conversations.shared_extras import SPARE
from core.store import Db, Signal

SPARE_WANTED = Signal[None]("spare wanted")
"""Signalled when a task has looked for a spare, whether or not there was one."""
_REMEMBERED = 50


@dataclass(frozen=True)
class Kind:
    """All that has to match."""

    repo: str
    project: str | None
    agent: str
    isolation: Level
    image: str | None

    @classmethod
    def of(cls, source: StartSpec | Conversation) -> Self:
        return cls(source.repo, source.project, source.agent, source.isolation, source.image)


def list_spares(db: Db) -> list[Conversation]:
    rows = db.all(
        "SELECT * FROM conversation_rows WHERE owner = '' AND state = 'spare' ORDER BY created_at"
    )
    return [Conversation.from_row(row) for row in rows]


def recent_kinds(db: Db) -> list[Kind]:
    """Newest first."""
    rows = db.all(
        "SELECT repo, project, agent, isolation, image FROM (SELECT * FROM listed_conversations"
        " ORDER BY updated_at DESC LIMIT ?) WHERE worktree != 'off' ORDER BY created_at DESC",
        _REMEMBERED,
    )
    return list(dict.fromkeys(Kind(*row) for row in rows))


def spare_ids(db: Db) -> set[str]:
    return {row["id"] for row in db.all("SELECT id FROM conversations WHERE state = 'spare'")}


def add_spare(db: Db, config: Config, kind: Kind) -> str:
    return insert_conversation(db, config, StartSpec(**asdict(kind)), time.time())


def take_spare(db: Db, spec: StartSpec) -> str | None:
    """Its worktree is checked against the base before anything runs in it."""
    if not spec.worktree or spec.base or spec.branch or spec.host:
        return None
    db.signal(SPARE_WANTED, None)
    for spare in list_spares(db):
        if Kind.of(spare) == Kind.of(spec) and SPARE.get(spare):
            return spare.id
    return None


def withdraw_spare(db: Db, spare_id: str) -> bool:
    """False when a task has taken it."""
    sql = "UPDATE conversations SET extras = '{}' WHERE id = ? AND state = 'spare'"
    return db.change(sql, spare_id) == 1
