"""How much an agent may send from the start of one turn to the next."""

from collections.abc import Iterator
from contextlib import contextmanager

from core.agents.traffic import Update
from core.config.limits import LimitsConfig
from core.store import Db

MOST_POSTS = 200
_ENTRY_CHARS = 300
"""What a tool call or another part of a reply counts as, however short."""
_CHUNKS = ("agent_message_chunk", "agent_thought_chunk")


class Allowance:
    def __init__(self, limits: LimitsConfig) -> None:
        self._limits = limits
        self._chars = self._bytes = self._posts = 0

    @property
    def excess(self) -> str:
        """The limit that it has passed, or nothing."""
        limits = self._limits
        if self._chars > limits.reply_mb * 2**20:
            return f"more than {limits.reply_mb:g} MB of text and tool calls (`limits.reply_mb`)"
        if self._bytes > limits.stored_mb * 2**20:
            return f"more than {limits.stored_mb:g} MB to store (`limits.stored_mb`)"
        if self._posts > MOST_POSTS:
            return f"more than {MOST_POSTS} files, or requests that came to nothing"
        return ""

    @property
    def verdict(self) -> str:
        return (
            f"The agent was ended, since it sent {self.excess}. What came after that is not kept."
            " Its files are as it left them, and the next message starts it again."
        )

    def admits(self, update: Update) -> bool:
        """Counts it, too."""
        if update.kind in _CHUNKS:
            content = update.body["content"]
            self._chars += len(content.get("text", "")) + len(content.get("uri", ""))
            self._posts += content["type"] not in ("text", "resource_link")
        elif update.kind == "notice":
            self._chars += len(str(update.body))
        return not self.excess

    def count_answer(self, *, turned_down: bool) -> None:
        """For a request that no person was asked about. It may leave a line in the reply."""
        self._chars += _ENTRY_CHARS
        self._posts += turned_down

    def count_post(self) -> None:
        self._posts += 1

    @contextmanager
    def counting(self, db: Db) -> Iterator[None]:
        """What the store grows by, whichever table holds it."""
        size, entry = _measure(db)
        yield
        new_size, new_entry = _measure(db)
        self._bytes += new_size - size
        self._chars += (new_entry - entry) * _ENTRY_CHARS


def _measure(db: Db) -> tuple[int, int]:
    pages = db.value("PRAGMA page_count") - db.value("PRAGMA freelist_count")
    return pages * db.value("PRAGMA page_size"), db.value("SELECT max(id) FROM entries") or 0
