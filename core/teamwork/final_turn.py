"""What came of a prompt, for a script or an agent that waits for it."""

from core.conversations.stopping import is_waiting_on_people
from core.conversations.turns import Turn
from core.store import Db


def final_turn(db: Db, turn: Turn) -> Turn | None:
    """The turn that ends this prompt's work; None while it goes on.

    A request can end a turn, and the work then goes on in the turn that brings the answer.
    """
    if turn.state != "ended":
        return None
    rows = db.all(
        "SELECT * FROM turns WHERE conversation_id = ?1 AND id != ?2"
        " AND (started_at IS NULL OR started_at >= ?3)"
        " ORDER BY started_at IS NULL, started_at, position",
        *(turn.conversation_id, turn.id, turn.started_at),
    )
    for later in map(Turn.from_row, rows):
        if later.origin != "answer" and turn.outcome != "waiting":
            if later.state != "queued":
                return turn
            break
        if later.state != "ended":
            return None
        turn = later
    waits = turn.outcome in ("done", "waiting") and is_waiting_on_people(db, turn.conversation_id)
    return None if waits else turn
