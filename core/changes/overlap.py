"""Telling two conversations that they change the same files."""

from contextlib import suppress

from core.changes.comparing import find_standing
from core.conversations.records import Conversation
from core.conversations.services import Services
from core.delivery.cards import Block, Card, Note, Text
from core.delivery.notices import tell_conversation
from core.errors import Refusal
from core.store import Db
from core.worktrees.git import printable

_LISTED = 15
_AT_A_TIME = 3
"""Many conversations may change one lock file. Telling all at once would bury their requests."""


async def look_for_overlap(services: Services, conversation: Conversation) -> None:
    if conversation.worktree != "ready" or conversation.extras.get("reviews"):
        return
    with suppress(Refusal):
        await _note_touched(services, conversation)
    untold = await services.store.run(_untold_neighbours, conversation)
    for other in untold[:_AT_A_TIME]:
        # The other's work may have been merged, or taken back by hand, since its last turn.
        with suppress(Refusal):
            await _note_touched(services, other)
    await services.store.run(_tell, conversation, untold[:_AT_A_TIME], len(untold[_AT_A_TIME:]))


async def _note_touched(services: Services, conversation: Conversation) -> None:
    now = await find_standing(services, conversation)
    names = ("diff-tree", "-r", "-z", "--name-only", "--no-renames")
    paths = await now.checkout.fields(*names, now.fork, now.tree) if now.fork else []

    def replace(db: Db) -> None:
        db.change("DELETE FROM touched WHERE conversation_id = ?", conversation.id)
        db.executemany(
            "INSERT OR IGNORE INTO touched SELECT id, ? FROM conversations WHERE id = ?",
            [(printable(path), conversation.id) for path in paths],
        )

    await services.store.run(replace)


def _untold_neighbours(db: Db, conversation: Conversation) -> list[Conversation]:
    rows = db.all(
        "SELECT * FROM listed_conversations AS c"
        " WHERE repo = ?2 AND worktree = 'ready' AND folder != ?3 AND NOT EXISTS"
        " (SELECT 1 FROM overlaps WHERE one = min(?1, c.id) AND other = max(?1, c.id))"
        " AND id IN (SELECT theirs.conversation_id FROM touched AS ours"
        "   JOIN touched AS theirs USING (path) WHERE ours.conversation_id = ?1)"
        " ORDER BY updated_at DESC",
        *(conversation.id, conversation.repo, str(conversation.folder)),
    )
    race = conversation.extras.get("race")
    found = map(Conversation.from_row, rows)
    return [other for other in found if not race or other.extras.get("race") != race]


def _tell(db: Db, one: Conversation, others: list[Conversation], left: int) -> None:
    blocks: list[Block] = []
    sql = "SELECT path FROM touched WHERE conversation_id = ?"
    for other in others:
        paths = [row[0] for row in db.all(f"{sql} INTERSECT {sql} ORDER BY 1", one.id, other.id)]
        pair = sorted([one.id, other.id])
        if paths and db.change("INSERT OR IGNORE INTO overlaps VALUES (?, ?)", *pair):
            tell_conversation(
                db, other.id, Card("Overlap", (_named(one, paths),), tone="attention")
            )
            blocks.append(_named(other, paths))
    if blocks:
        blocks += [Note(f"{left:,} more overlap, and are named after later turns.")] * bool(left)
        tell_conversation(db, one.id, Card("Overlap", tuple(blocks), tone="attention"))


def _named(there: Conversation, paths: list[str]) -> Text:
    # No title: the other conversation may be in a channel that this thread cannot read.
    lead = f"Conversation `{there.id}`, on `{there.branch}`, changes some of the same files:"
    more = [f"and {len(paths) - _LISTED:,} more"] * (len(paths) > _LISTED)
    return Text("\n".join([lead, *(f"`{path}`" for path in paths[:_LISTED]), *more]))
