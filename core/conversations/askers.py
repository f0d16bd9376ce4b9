"""Who asked for what an agent is doing: those whom a `second_person` rule does not accept."""

import json
from collections.abc import Iterable

from core.conversations.records import get_conversation, patch_conversation
from core.conversations.turns import get_turn
from core.store import Db


def add_askers(db: Db, turn_id: int | None, people: Iterable[str]) -> None:
    """They have put words into this turn, or set it going, without being its author."""
    if turn := get_turn(db, turn_id):
        askers = sorted({*turn.extras.get("askers", ()), *people})
        db.update("turns", turn.id, extras=json.dumps(turn.extras | {"askers": askers}))


def askers_in(db: Db, conversation_id: str) -> list[str]:
    """Of every turn so far, since an agent may act now on what it was told long ago."""
    rows = db.all(
        "SELECT DISTINCT author, extras ->> 'askers' AS others FROM turns"
        " WHERE conversation_id = ? AND state != 'queued'",
        conversation_id,
    )
    askers = {who for row in rows for who in (row["author"], *json.loads(row["others"] or "[]"))}
    conversation = get_conversation(db, conversation_id)
    return sorted({*(askers or [conversation.owner]), *conversation.extras.get("askers", ())})


def inherit_askers(db: Db, fork_id: str, source_id: str) -> None:
    patch_conversation(db, fork_id, "extras", askers=askers_in(db, source_id))
