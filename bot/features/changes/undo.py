"""Undo and its undo, and what follows any change of the files: checkpoints and overlaps."""

import json
from collections.abc import Sequence

from bot.framework.app import App
from bot.framework.calls import Press
from bot.framework.feature import Feature, Handler
from bot.framework.words import count
from core.changes.overlap import look_for_overlap
from core.changes.undoing import (
    FILES_REWOUND,
    LaterWork,
    Undo,
    get_undo,
    is_reversed,
    is_undone,
    last_undo,
    note_interrupted_undos,
    undo_turn,
)
from core.config import Config
from core.conversations.records import find_conversation
from core.conversations.turns import TURN_ENDED, Turn, get_turn
from core.delivery.cards import Block, Button, Card, Note, Text, act
from core.delivery.events import Replace, Reply
from core.delivery.notices import note_card
from core.errors import Refusal
from core.store import Db
from core.workspaces.checkpoints import checkpoint_in_advance
from core.worktrees.snapshots import Snapshot

_LISTED = 15


async def press_undo(press: Press) -> Reply:
    """Its arguments: the turn; for a way back, `redo` and the undo; then what was agreed to."""
    store = press.app.store
    turn = await store.run(get_turn, press.args[0])
    if turn is None:
        raise Refusal("That conversation has been deleted.")
    await press.conversation(turn.conversation_id)
    reverses = await store.run(_undo_to_reverse, turn, press.args[1:3])
    agreed = "".join(press.args[3:])
    try:
        await undo_turn(press.app.engine.services, turn, press.person.name, reverses, agreed)
    except LaterWork as later:
        assert reverses
        warning = _warning_card(reverses, later)
        return Replace(warning) if agreed else warning
    return Replace(note_card("The files are put back.")) if agreed else None


def _undo_to_reverse(db: Db, turn: Turn, args: Sequence[str]) -> Undo | None:
    if not args:
        return None
    # A Redo button of format 1 names no undo, and stands for the turn's last.
    undo = get_undo(db, args[1]) if args[1:] else last_undo(db, turn.id)
    if undo is None or undo.turn_id != turn.id or (undo.is_redo and not args[1:]):
        raise Refusal("That turn is not undone.")
    return undo


def _way_back(undo: Undo, *agreed: str) -> Button:
    label = "Undo" if undo.is_redo else "Redo"
    action = act("undo", undo.turn_id, "redo", undo.id, *agreed)
    return Button(f"{label} anyway", action, "danger") if agreed else Button(label, action)


def _warning_card(undo: Undo, later: LaterWork) -> Card:
    lead = f"Since that {'redo' if undo.is_redo else 'undo'}, these have changed:"
    then = "They would go back to how they were before it. The next card can bring them back."
    return Card(
        f"This would replace later work in {count(len(later.paths), 'file')}",
        (_file_list(lead, later.paths), Text(then)),
        (_way_back(undo, later.digest),),
        tone="attention",
    )


def _file_list(lead: str, paths: list[str]) -> Text:
    lines = [lead, *(f"`{path}`" for path in paths[:_LISTED])]
    if more := len(paths[_LISTED:]):
        lines.append(f"and {more:,} more")
    return Text("\n".join(lines))


def result_buttons(db: Db, config: Config, turn: Turn) -> list[Button]:
    offered = turn.may_have_changed_files and not is_undone(db, turn.id)
    return [Button("Undo", act("undo", turn.id))] if offered else []


def undo_card(db: Db, config: Config, undo_id: str) -> Card | None:
    undo = get_undo(db, undo_id)
    if undo is None or (turn := get_turn(db, undo.turn_id)) is None:
        return None
    title = f"{'Redone' if undo.is_redo else 'Undone'} by {undo.by_name}"
    if undo.paths is None:
        return Card(blocks=(Note("Putting the files back…"),), tone="working")
    blocks: list[Block]
    is_to_start = Snapshot.decode(undo.target).tree == turn.before_tree
    if (paths := json.loads(undo.paths)) is None:
        blocks, title = [Text("That was cut short: only some files were put back.")], "Unfinished"
    else:
        when = "the undo" if undo.is_redo else "that turn" if is_to_start else "the redo"
        blocks = [_file_list(f"{count(len(paths), 'file')} put back as before {when}.", paths)]
    source = Snapshot.decode(undo.source).tree
    if not undo.is_redo and is_to_start and turn.after_tree not in (None, source):
        blocks.append(Note("Changes made after that turn went with it. Redo brings them back too."))
    if undo.is_redo and source != turn.before_tree:
        blocks.append(Note("Changes made since the undo went with it. Undo brings them back."))
    if undo.committed and not undo.is_redo:
        differ = f"the last commit has another state of {count(undo.committed, 'file')}"
        blocks.append(Text(f"Commits stay, so {differ}. Committing now would reverse that work."))
    return Card(title, tuple(blocks), () if is_reversed(db, undo) else (_way_back(undo),))


async def _after_change(app: App, conversation_id: str, turn: Turn | None = None) -> None:
    conversation = await app.store.run(find_conversation, conversation_id)
    if conversation is None or conversation.worktree == "released":
        return
    await checkpoint_in_advance(conversation, turn.after_tree if turn else None)
    if not turn or turn.may_have_changed_files:
        await look_for_overlap(app.engine.services, conversation)


async def start(app: App) -> None:
    def after_turn(turn: Turn) -> None:
        if turn.before_tree:
            app.tasks.spawn(_after_change(app, turn.conversation_id, turn))

    await app.store.run(note_interrupted_undos)
    app.store.listen(TURN_ENDED, after_turn)
    app.store.listen(FILES_REWOUND, lambda changed: app.tasks.spawn(_after_change(app, changed)))


FEATURE = Feature(
    "Changes",
    handlers=(Handler("undo", press_undo),),
    cards={"undo": undo_card},
    start=start,
)
