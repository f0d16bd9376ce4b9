"""The comparison of a race's rivals."""

import time

from bot.framework.words import STATUS_TONES, churn, count, duration, money
from core.config import Config
from core.conversations.lookups import seconds_worked
from core.conversations.records import STATUS_LABELS
from core.delivery.cards import Button, Card, Note, Row, act
from core.runs.runs import latest_checks
from core.shipping.races import Rival, rivals_in
from core.store import Db


def race_card(db: Db, config: Config, race_id: str) -> Card | None:
    if not (rivals := rivals_in(db, race_id)):
        return None
    kept = next((rival for rival in rivals if rival.kept_by), None)
    rows = tuple(_row(db, rival, decided=bool(kept)) for rival in rivals)
    title = f"Race: {rivals[0].conversation.title}"
    if kept:
        return Card(title, (*rows, Note(f"{kept.kept_by} kept {kept.name}.")), tone="good")
    ended = sum(r.conversation.status in ("completed", "failed", "cancelled") for r in rivals)
    note = Note(f"{ended} of {len(rivals)} finished. Keeping one stops the others.")
    return Card(title, (*rows, note), tone="attention" if ended == len(rivals) else "working")


def _row(db: Db, rival: Rival, *, decided: bool) -> Row:
    conversation = rival.conversation
    checks = latest_checks(db, conversation.id)
    seconds = seconds_worked(db, conversation.id, time.time())
    facts = [
        "Kept" if rival.kept_by else "",
        STATUS_LABELS[conversation.status],
        _size(rival),
        f"checks {checks.state}" if checks else "",
        duration(seconds) if seconds else "",
        f"cost {money(conversation.cost, conversation.currency)}",
        "worktree released" if conversation.worktree == "released" else "",
        f"`{conversation.id}`",
    ]
    buttons = []
    if not decided:
        buttons.append(Button("Keep this one", act("keep", conversation.id)))
    elif not rival.kept_by and conversation.worktree == "ready":
        buttons.append(Button("Clean up", act("release", conversation.id)))
    return Row(
        " · ".join(filter(None, [rival.name, conversation.model])),
        " · ".join(filter(None, facts)),
        tuple(buttons),
        tone="bad" if checks and checks.state == "failed" else STATUS_TONES[conversation.status],
        url=rival.url,
    )


def _size(rival: Rival) -> str:
    if rival.files is None:
        return churn(rival.conversation.added, rival.conversation.removed)
    if not rival.files:
        return "no changes"
    return f"{count(rival.files, 'file')} {churn(rival.added or 0, rival.removed or 0)}".strip()
