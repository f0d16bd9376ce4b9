"""A conversation's first prompt, saved and not yet run."""

import json
from dataclasses import asdict, replace

from core.conversations.askers import add_askers
from core.conversations.turns import Prompt, queue_turn
from core.delivery.showings import CardKey, Priority, redraw, show_in_conversation
from core.store import Db


def save_draft(db: Db, conversation_id: str, prompt: Prompt) -> None:
    stored = json.dumps(asdict(replace(prompt, source=None)))
    db.insert("drafts", conversation_id=conversation_id, prompt=stored)
    show_in_conversation(db, CardKey("draft", conversation_id), conversation_id)


def get_draft(db: Db, conversation_id: str) -> Prompt | None:
    stored = db.value("SELECT prompt FROM drafts WHERE conversation_id = ?", conversation_id)
    return Prompt(**json.loads(stored)) if stored else None


def reword_draft(db: Db, conversation_id: str, text: str) -> bool:
    """False when there is none."""
    sql = "UPDATE drafts SET prompt = json_set(prompt, '$.text', ?) WHERE conversation_id = ?"
    redraw(db, CardKey("draft", conversation_id), Priority.ANSWER)
    return db.change(sql, text, conversation_id) == 1


def start_draft(db: Db, conversation_id: str, person_id: str, name: str, now: float) -> bool:
    """It runs as the person who starts it, whoever wrote it. False when there is none."""
    if draft := get_draft(db, conversation_id):
        db.change("DELETE FROM drafts WHERE conversation_id = ?", conversation_id)
        redraw(db, CardKey("draft", conversation_id), Priority.ANSWER)
        prompt = replace(draft, author=person_id, author_name=name)
        add_askers(db, queue_turn(db, conversation_id, prompt, now, first=True), [draft.author])
    return draft is not None
