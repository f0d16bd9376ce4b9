"""Undo and its undo, and what follows any change of the files: checkpoints and overlaps."""

import json
import logging

from bot.app import App
from bot.calls import Press
from bot.cards.words import count
from bot.feature import Feature, Handler
from core.changes.overlap import look_for_overlap
from core.changes.undoing import (
    FILES_REWOUND,
    get_undo,
    is_undone,
    last_undo,
    note_interrupted_undos,
    undo_turn,
)
from core.config import Config
from core.conversations.checkpoints import checkpoint_in_advance, get_checkpoint, hold_snapshots
from core.conversations.git_access import git_access
from core.conversations.records import find_conversation
from core.conversations.turns import TURN_ENDED, Turn, get_turn
from core.delivery.cards import Block, Button, Card, Note, Text, act
from core.delivery.events import Reply
from core.errors import Refusal
from core.store import Db
from core.worktrees.snapshots import Snapshot

log = logging.getLogger(__name__)
_LISTED = 15


async def press_undo(press: Press) -> Reply:
    turn = await press.app.store.run(get_turn, press.args[0])
    if turn is None:
        raise Refusal("That conversation has been deleted.")
    await press.conversation(turn.conversation_id)
    services = press.app.engine.services
    await undo_turn(services, turn, press.person.name, is_redo="redo" in press.args)
    return None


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
    if (paths := json.loads(undo.paths)) is None:
        blocks, title = [Text("That was cut short: only some files were put back.")], "Unfinished"
    else:
        when = "the undo" if undo.is_redo else "that turn"
        lines = [f"{count(len(paths), 'file')} put back as before {when}."]
        lines += [f"`{path}`" for path in paths[:_LISTED]]
        lines += [f"and {len(paths) - _LISTED:,} more"] if paths[_LISTED:] else []
        blocks = [Text("\n".join(lines))]
    source = Snapshot.decode(undo.source).tree
    if not undo.is_redo and turn.after_tree not in (None, source):
        blocks.append(Note("Changes made after that turn went with it. Redo brings them back too."))
    if undo.committed and not undo.is_redo:
        differ = f"the last commit has another state of {count(undo.committed, 'file')}"
        blocks.append(Text(f"Commits stay, so {differ}. Committing now would reverse that work."))
    back = Button("Undo", act("undo", turn.id))
    button = back if undo.is_redo else Button("Redo", act("undo", turn.id, "redo"))
    return Card(title, tuple(blocks), (button,) if last_undo(db, turn.id) == undo else ())


async def _after_change(app: App, conversation_id: str, turn: Turn | None = None) -> None:
    conversation = await app.store.run(find_conversation, conversation_id)
    if conversation is None or conversation.worktree == "released":
        return
    await checkpoint_in_advance(conversation, turn.after_tree if turn else None)
    if turn and turn.may_have_changed_files:
        ends = [await app.store.run(get_checkpoint, turn.id)]
        ends += [Snapshot(turn.after_tree)] if turn.after_tree else []
        try:
            async with git_access(app.engine.services, conversation):
                await hold_snapshots(conversation, *filter(None, ends))
        except Refusal as error:
            log.warning("The checkpoints of %s have no ref: %s", conversation.id, error.output)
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
    result_buttons=result_buttons,
    start=start,
)
