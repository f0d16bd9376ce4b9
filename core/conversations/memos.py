"""Things that the agent is told with its next prompt."""

from core.conversations.transcript import said_in_turn
from core.store import Db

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
    lines = []
    for turn in reversed(turns):
        if said := said_in_turn(db, turn["id"]):
            lines.append(quoted(f"{turn['author_name']}: {turn['text'][:_RECAP_CHARS]}"))
            lines.append(quoted(f"The agent: {said[-_RECAP_CHARS:]}"))
    return "\n".join(lines)


def restart_from_recap(db: Db, conversation_id: str) -> None:
    """Forget the agent's session, and brief the next one. Release the agent as well."""
    if recap := recap_of(db, conversation_id):
        lead = "[You are taking over a conversation. Its files are in place. So far:]"
        add_memo(db, conversation_id, f"{lead}\n{recap}")
    db.update("conversations", conversation_id, session_id=None, session_cost=0)
