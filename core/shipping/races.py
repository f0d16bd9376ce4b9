"""A race: conversations that were given the same task, of which a person keeps one."""

from dataclasses import dataclass

from core.conversations.records import Conversation, find_conversation, get_conversation
from core.conversations.services import Services
from core.conversations.shared_extras import RACE
from core.conversations.transcript import close_reply
from core.conversations.turns import Turn, drop_queued_turn, queued_turns
from core.delivery.notices import note_card, tell_conversation
from core.delivery.showings import CardKey, Priority, redraw
from core.errors import Refusal
from core.runs.runs import stop_everything
from core.store import Db
from core.worktrees.diffs import fork_point
from core.worktrees.snapshots import changes_between


@dataclass(frozen=True)
class Rival:
    conversation: Conversation
    number: int
    url: str
    files: int | None
    """With `added` and `removed`: all its work, committed or not, when its last turn ended."""
    added: int | None
    removed: int | None
    kept_by: str | None

    @property
    def name(self) -> str:
        return f"{self.number}. {self.conversation.agent}"


def rivals_in(db: Db, race_id: str) -> list[Rival]:
    rows = db.all(
        "SELECT conversation_id, number, url, files, added, removed, kept_by FROM rivals"
        " WHERE race_id = ? ORDER BY number",
        race_id,
    )
    return [Rival(get_conversation(db, row[0]), *row[1:]) for row in rows]


def race_of(db: Db, conversation_id: str) -> str | None:
    sql = "SELECT race_id FROM rivals WHERE conversation_id = ?"
    race_id: str | None = db.value(sql, conversation_id)
    return race_id


def add_rival(db: Db, race_id: str, conversation_id: str, number: int, url: str) -> None:
    RACE.set(db, conversation_id, race_id)
    db.insert("rivals", conversation_id=conversation_id, race_id=race_id, number=number, url=url)


def races_by_conversation(db: Db) -> dict[str, str]:
    rows = db.all("SELECT conversation_id, race_id FROM rivals")
    return {row["conversation_id"]: row["race_id"] for row in rows}


def is_in_open_race(db: Db, conversation_id: str) -> bool:
    """Whether it has rivals, and none of them has been kept."""
    sql = "SELECT count(kept_by) = 0 AND count(*) FROM rivals WHERE race_id = ?"
    return bool(db.value(sql, race_of(db, conversation_id)))


async def measure_rival(services: Services, turn: Turn) -> None:
    rival = await services.store.run(find_conversation, turn.conversation_id)
    if not (rival and RACE.get(rival) and rival.base_commit and turn.after_tree):
        return
    try:
        fork = await fork_point(rival.checkout, "HEAD", rival.base, rival.base_commit)
        changes = await changes_between(rival.checkout, fork, turn.after_tree)
    except Refusal:
        return  # Its worktree was released meanwhile.

    def note(db: Db) -> None:
        added, removed = sum(c.added or 0 for c in changes), sum(c.removed or 0 for c in changes)
        sql = "UPDATE rivals SET files = ?, added = ?, removed = ? WHERE conversation_id = ?"
        db.change(sql, len(changes), added, removed, rival.id)
        redraw(db, CardKey("race", RACE.require(rival)))

    await services.store.run(note)


def keep_rival(db: Db, conversation_id: str, kept_by: str, now: float) -> None:
    """The others are stopped. Their work stays until somebody cleans up."""
    race_id = race_of(db, conversation_id)
    if race_id is None:
        raise Refusal("That conversation is not in a race.")
    rivals = rivals_in(db, race_id)
    if kept := next((rival for rival in rivals if rival.kept_by), None):
        raise Refusal(f"{kept.kept_by} has already kept {kept.name}.")
    db.change("UPDATE rivals SET kept_by = ? WHERE conversation_id = ?", kept_by, conversation_id)
    others = [rival.conversation.id for rival in rivals if rival.conversation.id != conversation_id]
    for other in others:
        for turn in queued_turns(db, other):
            drop_queued_turn(db, turn.id)
        stop_everything(db, other, kept_by, now)
        close_reply(db, other)
        said = f"{kept_by} kept `{conversation_id}`, so this one is out. Its work is still here."
        tell_conversation(db, other, note_card(said))
    close_reply(db, conversation_id)
    tell_conversation(db, conversation_id, note_card(f"{kept_by} kept this one."))
    redraw(db, CardKey("race", race_id), Priority.ANSWER)


def rivals_of(db: Db, conversation: Conversation) -> list[Conversation]:
    """The conversation itself, then those that it is still racing."""
    if not (race := RACE.get(conversation)):
        return [conversation]
    rows = db.all(
        f"SELECT * FROM listed_conversations WHERE repo = ?1 AND {RACE.sql} = ?2"
        " AND id != ?3 AND worktree != 'released'"
        " AND NOT EXISTS (SELECT 1 FROM rivals WHERE race_id = ?2 AND kept_by NOT NULL)",
        *(conversation.repo, race, conversation.id),
    )
    return [conversation, *map(Conversation.from_row, rows)]
