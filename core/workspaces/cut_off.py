"""The files of a turn that a restart cut off, and of the turn that carries its work on."""

import asyncio
import logging
import time

from core.conversations.creating import title_from
from core.conversations.services import Services
from core.conversations.shared_extras import MOVE, SUBJECT
from core.conversations.stopping import CONTINUES, cut_off_ending, cut_off_turns
from core.conversations.turns import Turn, end_turn, get_turn
from core.errors import Refusal
from core.store import Db
from core.workspaces.checkpoints import with_changes

log = logging.getLogger(__name__)
_LOOK_SECONDS = 10
"""Start-up waits no longer for a folder. The card then lists no files, but still has Undo."""


async def end_cut_off_turns(services: Services) -> None:
    """Call it once the last daemon's processes have ended, and before any new ones start."""

    async def end(turn: Turn) -> None:
        ending = await services.store.run(cut_off_ending, turn)
        try:
            async with asyncio.timeout(_LOOK_SECONDS):
                ending = await with_changes(services, turn, ending)
        except (Refusal, OSError) as error:
            log.warning("No changes listed for %s: %r", turn.conversation_id, error)
        await services.store.run(end_turn, turn, ending, time.time())

    await asyncio.gather(*map(end, await services.store.run(cut_off_turns)))


def carry_on_from_last(db: Db, turn_id: int) -> None:
    """A turn that goes on with the last one's work takes over its checkpoint.

    Its card then lists, and its Undo takes back, all of that work. That is not done if the files
    have changed in between, as they have after an Undo.
    """
    turn = get_turn(db, turn_id)
    if turn is None or not (last := _carried_on_by(db, turn)):
        return
    subject = SUBJECT.get(last) or title_from(last.text)
    SUBJECT.set(db, turn.id, subject)
    if last.changes and last.after_tree == turn.before_tree and not MOVE.get(turn):
        db.update("turns", turn.id, before_tree=last.before_tree)
        sql = "REPLACE INTO checkpoints SELECT ?, files FROM checkpoints WHERE turn_id = ?"
        db.change(sql, turn.id, last.id)


def _carried_on_by(db: Db, turn: Turn) -> Turn | None:
    sql = (
        "SELECT id FROM turns WHERE conversation_id = ? AND state = 'ended'"
        " ORDER BY started_at DESC, id DESC LIMIT 1"
    )
    last = get_turn(db, db.value(sql, turn.conversation_id))
    if last is None:
        return None
    is_answer = turn.origin == "answer" and last.outcome == "waiting"
    return last if is_answer or CONTINUES.get(turn) == last.id else None
