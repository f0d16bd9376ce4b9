"""Changing the messages that wait for a conversation's agent."""

from core.conversations.turns import Turn, drop_queued_turn, get_turn, queued_turns
from core.delivery.showings import CardKey, Priority, redraw
from core.errors import Refusal
from core.store import Db


def waiting_messages(db: Db, conversation_id: str) -> list[Turn]:
    """An answer to a request is queued too, but nobody may move it."""
    return [turn for turn in queued_turns(db, conversation_id) if turn.origin != "answer"]


def get_waiting(db: Db, turn_id: int | str) -> Turn:
    turn = get_turn(db, turn_id)
    if turn is None or turn.state != "queued" or turn.origin == "answer":
        raise Refusal("That message is no longer queued.", fix="`!queue` shows what is.")
    return turn


def move_to(db: Db, turn: Turn, index: int) -> None:
    waiting = waiting_messages(db, turn.conversation_id)
    order = [each.id for each in waiting if each.id != turn.id]
    order.insert(max(index, 0), turn.id)
    for turn_id, slot in zip(order, waiting, strict=True):
        db.update("turns", turn_id, position=slot.position)


def move_up(db: Db, turn: Turn) -> None:
    ids = [each.id for each in waiting_messages(db, turn.conversation_id)]
    move_to(db, turn, ids.index(turn.id) - 1)


def reword(db: Db, turn_id: int, text: str | None) -> None:
    """No text takes the message out of the queue."""
    if not text:
        drop_queued_turn(db, turn_id)
    elif db.change("UPDATE turns SET text = ? WHERE id = ? AND state = 'queued'", text, turn_id):
        for kind in ("prompt", "queued"):
            redraw(db, CardKey(kind, turn_id), Priority.ANSWER)


def turns_queued_by(db: Db, message_key: str) -> list[int]:
    sql = "SELECT id FROM turns WHERE message_key = ? AND state = 'queued'"
    return [row["id"] for row in db.all(sql, message_key)]
