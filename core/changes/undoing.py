"""Taking the files back to before a turn, and forward again."""

import json
import time
from dataclasses import dataclass

from core.conversations.prompt_notes import add_memo, quoted
from core.conversations.records import Conversation, get_conversation, update_conversation
from core.conversations.services import Services
from core.conversations.shared_extras import BACKGROUND
from core.conversations.transcript import close_reply
from core.conversations.turns import Turn, running_turn
from core.delivery.showings import CardKey, Priority, redraw, show_in_conversation
from core.errors import Refusal
from core.store import Db, Signal
from core.workspaces.checkpoints import get_checkpoint, note_churn
from core.workspaces.git_access import git_access
from core.workspaces.recoveries import others_in_folder, restore_worktree, worktree_lock
from core.worktrees.git import Checkout
from core.worktrees.rewinding import prepare_rewind, rewind
from core.worktrees.snapshot_store import with_snapshots
from core.worktrees.snapshots import Snapshot, changes_between, files_lock, scan

FILES_REWOUND = Signal[str]("files rewound")
"""Signalled with the id of a conversation whose files an undo has changed."""
_QUOTED_CHARS = 300
_DIGEST_CHARS = 16


@dataclass(frozen=True)
class Undo:
    id: int
    turn_id: int
    is_redo: bool
    by_name: str
    source: str
    target: str
    paths: str | None
    """A JSON list of the files that it changed, or `null` if it was cut short. None meanwhile."""
    committed: int
    """How many of them were as HEAD has them, so that committing now would reverse a commit."""


class LaterWork(Exception):
    """Files have changed since an undo or a redo, and reversing it would replace them."""

    def __init__(self, paths: list[str], digest: str) -> None:
        self.paths, self.digest = paths, digest


def get_undo(db: Db, undo_id: int | str) -> Undo | None:
    row = db.one("SELECT * FROM undos WHERE id = ?", undo_id)
    return Undo(**row) if row else None


def last_undo(db: Db, turn_id: int) -> Undo | None:
    return get_undo(db, db.value("SELECT max(id) FROM undos WHERE turn_id = ?", turn_id))


def is_undone(db: Db, turn_id: int) -> bool:
    last = last_undo(db, turn_id)
    return bool(last and not last.is_redo)


def is_reversed(db: Db, undo: Undo) -> bool:
    """Whether what it replaced has been put back since."""
    sql = "SELECT 1 FROM undos WHERE turn_id = ? AND id > ? AND target = ?"
    return bool(db.value(sql, undo.turn_id, undo.id, undo.source))


def _check_at_rest(db: Db, conversation: Conversation) -> None:
    for each in (conversation, *others_in_folder(db, conversation)):
        where = "" if each is conversation else " in another conversation that shares this folder"
        if running_turn(db, each.id):
            raise Refusal(
                f"A turn is running{where}, so no file was changed.",
                fix="Wait for it to end, or press Stop.",
            )
        if running := BACKGROUND.get(each):
            what = f": `{running}`" if each is conversation else where
            raise Refusal(
                f"No file was changed, since a command that may write here is running{what}.",
                fix="Wait for it to end, or press Stop on its card.",
            )


def _find_target(db: Db, turn: Turn, reverses: Undo | None) -> Snapshot:
    _check_at_rest(db, get_conversation(db, turn.conversation_id))
    if reverses:
        if is_reversed(db, reverses):
            raise Refusal("Those files have already been put back.")
        return Snapshot.decode(reverses.source)
    if is_undone(db, turn.id):
        raise Refusal("That turn has already been undone.")
    if (target := get_checkpoint(db, turn.id)) is None:
        raise Refusal("That turn has no checkpoint, so it cannot be undone.")
    return target


async def undo_turn(
    services: Services, turn: Turn, by_name: str, reverses: Undo | None = None, agreed: str = ""
) -> None:
    """Put back the files from before the turn, or those that an undo or a redo replaced.

    Raises `LaterWork` before it reverses one, unless `agreed` is that exception's digest.
    """
    store = services.store
    target = await store.run(_find_target, turn, reverses)
    await restore_worktree(services, await store.run(get_conversation, turn.conversation_id))
    conversation = await store.run(get_conversation, turn.conversation_id)
    # A turn that starts from here on waits at its checkpoint.
    async with (
        worktree_lock(conversation.folder),
        git_access(services, conversation) as checkout,
        files_lock(checkout.folder),
    ):
        if await with_snapshots(checkout).ask("cat-file", "-e", target.tree) is None:
            raise Refusal("That checkpoint is no longer kept, so no file was changed.")
        source = await prepare_rewind(checkout, target)
        if reverses and agreed != source.tree[:_DIGEST_CHARS]:
            await _check_for_later_work(checkout, Snapshot.decode(reverses.target), source, target)
        undo_id = await store.run(_begin, turn, reverses, by_name, source)
        await _carry_out(services, conversation, undo_id, source, target)


async def _check_for_later_work(
    checkout: Checkout, then: Snapshot, now: Snapshot, target: Snapshot
) -> None:
    since = {change.path for change in await changes_between(checkout, then.tree, now.tree)}
    going = [change.path for change in await changes_between(checkout, now.tree, target.tree)]
    if paths := [path for path in going if path in since]:
        raise LaterWork(paths, now.tree[:_DIGEST_CHARS])


def _begin(db: Db, turn: Turn, reverses: Undo | None, by_name: str, source: Snapshot) -> int:
    target = _find_target(db, turn, reverses)
    is_redo = bool(reverses and not reverses.is_redo)
    ends = {"source": source.encode(), "target": target.encode()}
    sql = "SELECT id FROM undos WHERE turn_id = ? AND source = ?"
    for (reversed_id,) in db.all(sql, turn.id, ends["target"]):
        redraw(db, CardKey("undo", reversed_id))
    undo_id = db.insert("undos", turn_id=turn.id, is_redo=is_redo, by_name=by_name, **ends)
    redraw(db, CardKey("result", turn.id), Priority.ANSWER)
    conversation = get_conversation(db, turn.conversation_id)
    close_reply(db, conversation.id)
    show_in_conversation(db, CardKey("undo", undo_id), conversation.id)
    update_conversation(db, conversation.id, updated_at=time.time())
    if is_redo:
        did = "reversed an undo: the files are again as they were before it. It had undone"
    elif reverses:
        did = "reversed a redo: the files are again as they were before it. It had brought back"
    else:
        did = (
            "undid a turn: the files are back as they were before it, and all later changes to"
            " them are gone too. Commits and the index were not touched. That was"
        )
    memo = f"[{by_name} {did} the turn that began:]\n{quoted(turn.text[:_QUOTED_CHARS])}"
    add_memo(db, conversation.id, memo)
    for other in others_in_folder(db, conversation):
        add_memo(db, other.id, f"[{by_name} put this folder's files back to an earlier state.]")
    return undo_id


async def _carry_out(
    services: Services, conversation: Conversation, undo_id: int, source: Snapshot, target: Snapshot
) -> None:
    def finish(db: Db, paths: list[str] | None, committed: int = 0) -> None:
        db.update("undos", undo_id, paths=json.dumps(paths), committed=committed)
        redraw(db, CardKey("undo", undo_id), Priority.ANSWER)
        db.signal(FILES_REWOUND, conversation.id)

    try:
        paths = await rewind(conversation.checkout, source, target)
    except (Refusal, OSError) as error:
        await services.store.run(finish, None)
        raise Refusal(
            "Some files could not be put back.",
            fix="Mend the cause below. The button on the newest card reverses what was done.",
            output=error.output if isinstance(error, Refusal) else str(error),
        ) from error
    checkout = conversation.checkout
    await note_churn(services.store, conversation, tree := (await scan(checkout)).tree)
    committed = set[str]()
    if conversation.base_commit:
        committed = {change.path for change in await changes_between(checkout, "HEAD", tree)}
        committed -= {c.path for c in await changes_between(checkout, "HEAD", source.tree)}
    await services.store.run(finish, paths, len(committed))


def note_interrupted_undos(db: Db) -> None:
    """People may have edited the files since the crash, so the choice of going on is theirs."""
    for row in db.all("UPDATE undos SET paths = 'null' WHERE paths IS NULL RETURNING id"):
        redraw(db, CardKey("undo", row["id"]))
