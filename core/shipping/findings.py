"""Reports from outside the conversation, which reach its agent only when a person says so."""

import json
from dataclasses import dataclass, replace

from core.conversations.transcript import close_reply
from core.delivery.cards import Button, Card, Note, act
from core.delivery.notices import get_notice, replace_notice, tell_conversation
from core.delivery.showings import CardKey
from core.store import Db

_PROMPT_CHARS = 100_000


@dataclass(frozen=True)
class Finding:
    conversation_id: str
    subject: str
    """What a commit that deals with it would be called."""
    prompt: str
    jobs: tuple[tuple[str, int, str], ...] = ()
    """The repository, id and name of each GitHub Actions job whose log goes with it."""


def report_finding(db: Db, card: Card, finding: Finding) -> None:
    """Show the card, with Fix it."""
    close_reply(db, finding.conversation_id)
    key = tell_conversation(db, finding.conversation_id, card)
    fix = Button("Fix it", act("fix", key.id), "primary")
    replace_notice(db, key, replace(card, buttons=(fix, *card.buttons)))
    cut = "\n[The rest was too long to send.]" if len(finding.prompt) > _PROMPT_CHARS else ""
    db.insert(
        "findings",
        notice_id=key.id,
        conversation_id=finding.conversation_id,
        subject=finding.subject,
        prompt=finding.prompt[:_PROMPT_CHARS] + cut,
        jobs=json.dumps(finding.jobs),
    )


def get_finding(db: Db, notice_id: str) -> Finding | None:
    sql = "SELECT conversation_id, subject, prompt, jobs FROM findings WHERE notice_id = ?"
    row = db.one(sql, notice_id)
    return Finding(**{**row, "jobs": tuple(map(tuple, json.loads(row["jobs"])))}) if row else None


def close_finding(db: Db, notice_id: str, note: str) -> bool:
    """Put the note in the place of Fix it. False if that has been done."""
    closed = db.change("DELETE FROM findings WHERE notice_id = ?", notice_id)
    if closed and (card := get_notice(db, notice_id)):
        card = replace(card, blocks=(*card.blocks, Note(note)), buttons=card.buttons[1:], notify=())
        replace_notice(db, CardKey("notice", notice_id), card)
    return bool(closed)
