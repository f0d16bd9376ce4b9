"""Things that the agent is told with its next prompt."""

from core.conversations.history import inherited_exchanges
from core.conversations.transcript import said_in_turn
from core.store import Db

_FORK_LEAD = "[This conversation is a fork of another, with a copy of its files. Before the fork:]"
_TAKEOVER_LEAD = "[You are taking over a conversation. Its files are in place. So far:]"
_RECAP_TURNS = 20
_RECAP_CHARS = 2000


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def add_memo(db: Db, conversation_id: str, text: str) -> None:
    db.insert("memos", conversation_id=conversation_id, text=text)


def get_memos(db: Db, conversation_id: str) -> dict[int, str]:
    rows = db.all(
        "SELECT id, text FROM memos WHERE conversation_id = ? ORDER BY id", conversation_id
    )
    return {row["id"]: row["text"] for row in rows}


def drop_memos(db: Db, memo_ids: list[int]) -> None:
    db.executemany("DELETE FROM memos WHERE id = ?", [(memo_id,) for memo_id in memo_ids])


def recap_of(db: Db, conversation_id: str) -> str:
    """Empty if the agent has said nothing yet."""
    turns = db.all(
        "SELECT id, author_name, text FROM turns WHERE conversation_id = ? AND state = 'ended'"
        " ORDER BY started_at DESC LIMIT ?",
        *(conversation_id, _RECAP_TURNS),
    )
    before_fork = inherited_exchanges(db, conversation_id, last=_RECAP_TURNS - len(turns))
    told = [(each.author_name, each.text, each.said) for each in before_fork]
    told += [(author, text, said_in_turn(db, turn_id)) for turn_id, author, text in reversed(turns)]
    lines = []
    for author, text, said in told:
        if said and text:
            lines.append(quoted(f"{author}: {text[:_RECAP_CHARS]}"))
            lines.append(quoted(f"The agent: {said[-_RECAP_CHARS:]}"))
    return "\n".join(lines)


def add_fork_recap(db: Db, fork_id: str) -> None:
    if recap := recap_of(db, fork_id):
        db.insert("memos", conversation_id=fork_id, text=f"{_FORK_LEAD}\n{recap}", recap="fork")


def awaits_fork_recap(db: Db, fork_id: str) -> bool:
    sql = "SELECT 1 FROM memos WHERE conversation_id = ? AND recap = 'fork'"
    return bool(db.value(sql, fork_id))


def replace_fork_recap(db: Db, fork_id: str, text: str) -> None:
    sql = "UPDATE memos SET text = ?, recap = NULL WHERE conversation_id = ? AND recap = 'fork'"
    db.change(sql, text, fork_id)


def restart_from_recap(db: Db, conversation_id: str) -> None:
    """Forget the agent's session, and brief the next one. Release the agent as well."""
    if recap := recap_of(db, conversation_id):
        # This recap holds all that an undelivered one does.
        sql = "DELETE FROM memos WHERE conversation_id = ? AND recap = ?"
        db.change(sql, conversation_id, "takeover")
        if inherited_exchanges(db, conversation_id, last=1):
            db.change(sql, conversation_id, "fork")
        text = f"{_TAKEOVER_LEAD}\n{recap}"
        db.insert("memos", conversation_id=conversation_id, text=text, recap="takeover")
    db.update("conversations", conversation_id, session_id=None, session_cost=0)
