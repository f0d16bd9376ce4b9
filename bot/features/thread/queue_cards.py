"""Messages that wait for the agent."""

from core.config import Config
from core.conversations.queueing import waiting_messages
from core.conversations.turns import Turn, get_turn
from core.delivery.cards import Button, Card, Note, Row, act
from core.delivery.notices import note_card
from core.delivery.plain import shorten
from core.store import Db

_LISTED = 8


def queued_card(db: Db, config: Config, turn_id: str) -> Card | None:
    turn = get_turn(db, turn_id)
    if turn is None or turn.state != "queued":
        return None
    note = Note(f"Queued for the agent: {shorten(turn.text, 80)}")
    return Card(blocks=(note,), menu=_controls(turn, "Send next", "Edit", "Remove"))


def queue_card(db: Db, conversation_id: str) -> Card:
    waiting = waiting_messages(db, conversation_id)
    if not waiting:
        return note_card("Nothing is queued.")
    rows = [
        Row(
            f"{number}. {shorten(turn.text, 100)}",
            turn.author_name,
            menu=_controls(turn, *("Send next", "Move up") * (number > 1), "Remove", listed=True),
        )
        for number, turn in enumerate(waiting[:_LISTED], start=1)
    ]
    more = f"{len(waiting) - _LISTED} more follow. " if len(waiting) > _LISTED else ""
    return Card("Queue", (*rows, Note(f"{more}You can also type `!queue next 2`.")))


def _controls(turn: Turn, *labels: str, listed: bool = False) -> tuple[Button, ...]:
    verbs = {"Send next": "next", "Move up": "up", "Edit": "edit", "Remove": "remove"}
    where = ("list",) * listed
    return tuple(Button(label, act("queue", verbs[label], turn.id, *where)) for label in labels)
