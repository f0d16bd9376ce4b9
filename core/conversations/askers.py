"""Who asked for what an agent is doing: those whom a `second_person` rule does not accept."""

import json
from collections.abc import Iterable

from core.conversations.records import Extra, get_conversation
from core.conversations.turns import TurnExtra, get_turn
from core.store import Db

TURN_ASKERS = TurnExtra[list[str]]("askers")
"""Those besides its author who put words into a turn, or set it going."""
_INHERITED_ASKERS = Extra[list[str]]("askers")
"""Those of a fork's source."""


def add_askers(db: Db, turn_id: int | None, people: Iterable[str]) -> None:
    """They have put words into this turn, or set it going, without being its author."""
    if turn := get_turn(db, turn_id):
        askers = sorted({*TURN_ASKERS.get(turn, []), *people})
        TURN_ASKERS.set(db, turn.id, askers)


def askers_in(db: Db, conversation_id: str) -> list[str]:
    """Of every turn so far, since an agent may act now on what it was told long ago."""
    rows = db.all(
        f"SELECT DISTINCT author, {TURN_ASKERS.sql} AS others FROM turns"
        " WHERE conversation_id = ? AND state != 'queued'",
        conversation_id,
    )
    askers = {who for row in rows for who in (row["author"], *json.loads(row["others"] or "[]"))}
    conversation = get_conversation(db, conversation_id)
    return sorted({*(askers or [conversation.owner]), *_INHERITED_ASKERS.get(conversation, [])})


def inherit_askers(db: Db, fork_id: str, source_id: str) -> None:
    _INHERITED_ASKERS.set(db, fork_id, askers_in(db, source_id))
