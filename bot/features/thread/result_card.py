"""The card that ends a turn."""

from collections.abc import Sequence

from bot.framework.feature import ResultButtons
from bot.framework.words import churn, count, duration, money
from core.access.people import accounts_of
from core.config import Config
from core.conversations.records import get_conversation
from core.conversations.stopping import can_be_retried
from core.conversations.turns import Outcome, Turn, get_turn
from core.delivery.cards import Block, Button, Card, Code, Note, Text, Tone, act
from core.store import Db

_NOTIFY_AFTER_SECONDS = 60
_LISTED_FILES = 15
_LOOKS: dict[Outcome, tuple[str, Tone]] = {
    "done": ("Done", "good"),
    "waiting": ("Waiting for an answer", "plain"),
    "stopped": ("Stopped", "plain"),
    "failed": ("Failed", "bad"),
    "unloadable": ("Failed", "bad"),
    "interrupted": ("Interrupted", "bad"),
}


def result_card(
    db: Db, config: Config, turn_id: str, makers: Sequence[ResultButtons] = ()
) -> Card | None:
    turn = get_turn(db, turn_id)
    if turn is None or turn.outcome is None:
        return None
    conversation = get_conversation(db, turn.conversation_id)
    title, tone = _LOOKS[turn.outcome]
    seconds = (turn.ended_at or 0) - (turn.started_at or 0)
    blocks: list[Block] = [Text(turn.detail)] if turn.detail else []
    if turn.output:
        blocks.append(Code(turn.output))
    if turn.changes:
        title += f" · {count(len(turn.changes), 'file')} changed"
        blocks.append(Text(_file_list(turn)))
    facts = ["No files changed"] if turn.after_tree and not turn.changes else []
    facts += [duration(seconds), *([money(turn.cost, conversation.currency)] if turn.cost else [])]
    blocks.append(Note(" · ".join(facts)))
    buttons = _ways_on(turn)
    for make in makers:
        buttons += make(db, config, turn)
    long = seconds > _NOTIFY_AFTER_SECONDS and turn.outcome != "stopped"
    notify = tuple(accounts_of(config, conversation.owner)) if long else ()
    return Card(title, tuple(blocks), tuple(buttons), tone=tone, notify=notify)


def _file_list(turn: Turn) -> str:
    lines = []
    for change in turn.changes[:_LISTED_FILES]:
        size = "binary" if change.added is None else churn(change.added, change.removed or 0)
        lines.append(f"`{change.path}` {size}".rstrip())
    if (more := len(turn.changes) - _LISTED_FILES) > 0:
        lines.append(f"and {more:,} more")
    return "\n".join(lines)


def _ways_on(turn: Turn) -> list[Button]:
    if not can_be_retried(turn):
        return []
    label = "Continue" if turn.outcome == "interrupted" else "Retry"
    buttons = [Button(label, act("retry", turn.id), "primary")]
    if turn.outcome == "unloadable":
        buttons.append(Button("Go on from a recap", act("retry", turn.id, "recap")))
    return buttons
