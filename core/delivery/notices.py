"""Cards that are stored whole: a command's answer, a warning, a file."""

from functools import cache

from pydantic import ConfigDict, TypeAdapter

from core.delivery.cards import Block, Card, Code, Note, Text
from core.delivery.places import Place
from core.delivery.showings import CardKey, Priority, Showing, redraw, show, show_in_conversation
from core.errors import Refusal
from core.store import Db


@cache
def _codec() -> TypeAdapter[list[Card]]:
    # A dataclass takes no config of its own, so the card travels in a list.
    as_base64 = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    return TypeAdapter(list[Card], config=as_base64)


def add_notice(db: Db, card: Card, conversation_id: str | None = None) -> CardKey:
    stored = _codec().dump_json([card])
    return CardKey("notice", db.insert("notices", conversation_id=conversation_id, card=stored))


def post_notice(db: Db, place: Place, card: Card) -> CardKey:
    key = add_notice(db, card)
    show(db, key, place)
    return key


def post_opener(db: Db, place: Place, card: Card, cause: str | None) -> Showing:
    """Post the card that a new thread hangs from. The same cause gets the same message again."""
    notice_id = db.value("SELECT id FROM notices WHERE cause = ?", cause)
    key = CardKey("notice", notice_id) if notice_id else add_notice(db, card)
    db.update("notices", int(key.id), cause=cause, card=_codec().dump_json([card]))
    return show(db, key, place)


def tell_conversation(db: Db, conversation_id: str, card: Card) -> CardKey:
    """Post in all of a conversation's threads."""
    key = add_notice(db, card, conversation_id)
    show_in_conversation(db, key, conversation_id)
    return key


def replace_notice(db: Db, key: CardKey, card: Card, priority: Priority = Priority.ANSWER) -> None:
    db.update("notices", int(key.id), card=_codec().dump_json([card]))
    redraw(db, key, priority)


def get_notice(db: Db, notice_id: str) -> Card | None:
    stored = db.value("SELECT card FROM notices WHERE id = ?", notice_id)
    return _codec().validate_json(stored)[0] if stored else None


def note_card(text: str) -> Card:
    return Card(blocks=(Note(text),))


def refusal_card(refusal: Refusal) -> Card:
    blocks: list[Block] = [Text(f"{refusal.reason} {refusal.fix}".strip())]
    if refusal.output:
        blocks.append(Code(refusal.output))
    return Card(blocks=tuple(blocks), tone="bad")
