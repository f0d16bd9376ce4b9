"""Telling two conversations that they change the same files.

A thread hears only of a conversation that all its readers may see.
"""

from contextlib import suppress
from dataclasses import dataclass

from core.changes.comparing import find_standing
from core.conversations.records import Conversation
from core.conversations.services import Services
from core.conversations.shared_extras import RACE, REVIEWS
from core.delivery.cards import Block, Card, Note, Text
from core.delivery.notices import tell_conversation
from core.errors import Refusal
from core.store import Db
from core.worktrees.git import printable

_LISTED = 15
_AT_A_TIME = 3
"""Many conversations may change one lock file. Telling all at once would bury their requests."""


@dataclass(frozen=True)
class _Neighbour:
    conversation: Conversation
    is_named: bool
    """To the conversation whose turn has ended."""
    is_told: bool
    """Of that conversation."""


async def look_for_overlap(services: Services, conversation: Conversation) -> None:
    if conversation.worktree != "ready" or REVIEWS.get(conversation):
        return
    with suppress(Refusal):
        await _note_touched(services, conversation)
    if untold := await services.store.run(_untold_neighbours, conversation):
        with suppress(Refusal):  # Who reads what is not known now, so the next turn tries again.
            await _tell_of(services, conversation, untold)


async def _tell_of(services: Services, one: Conversation, untold: list[Conversation]) -> None:
    visible = await _fetch_visible_in(services, one, untold)
    named = {other.id for other in visible}
    pairs = []
    for other in sorted(untold, key=lambda other: other.id not in named)[:_AT_A_TIME]:
        # The other's work may have been merged, or taken back by hand, since its last turn.
        with suppress(Refusal):
            await _note_touched(services, other)
        is_told = bool(await _fetch_visible_in(services, other, [one]))
        pairs.append(_Neighbour(other, other.id in named, is_told))
    await services.store.run(_tell, one, pairs, len(visible[_AT_A_TIME:]))


async def _fetch_visible_in(
    services: Services, conversation: Conversation, others: list[Conversation]
) -> list[Conversation]:
    for narrow in services.hooks.visible_in:
        others = await narrow(conversation, others)
    return others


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
    race = RACE.get(conversation)
    found = map(Conversation.from_row, rows)
    return [other for other in found if not race or RACE.get(other) != race]


def _tell(db: Db, one: Conversation, neighbours: list[_Neighbour], left: int) -> None:
    blocks: list[Block] = []
    sql = "SELECT path FROM touched WHERE conversation_id = ?"
    for neighbour in neighbours:
        other = neighbour.conversation
        paths = [row[0] for row in db.all(f"{sql} INTERSECT {sql} ORDER BY 1", one.id, other.id)]
        pair = sorted([one.id, other.id])
        if not paths or not db.change("INSERT OR IGNORE INTO overlaps VALUES (?, ?)", *pair):
            continue
        if neighbour.is_told:
            card = Card("Overlap", (_named(one, paths),), tone="attention")
            tell_conversation(db, other.id, card)
        if neighbour.is_named:
            blocks.append(_named(other, paths))
    if blocks:
        blocks += [Note(f"{left:,} more overlap, and are named after later turns.")] * bool(left)
        tell_conversation(db, one.id, Card("Overlap", tuple(blocks), tone="attention"))


def _named(there: Conversation, paths: list[str]) -> Text:
    lead = f"Conversation `{there.id}`, on `{there.branch}`, changes some of the same files:"
    more = [f"and {len(paths) - _LISTED:,} more"] * (len(paths) > _LISTED)
    return Text("\n".join([lead, *(f"`{path}`" for path in paths[:_LISTED]), *more]))
