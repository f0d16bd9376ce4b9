"""Finding conversations by what was said in them."""

import re
import unicodedata

from core.errors import Refusal
from core.store import Db

SEARCH_CHARS = 200
_TERM = re.compile(r'["“”„«»]([^"“”„«»]*)["“”„«»]|([^\s"“”„«»]+)')
_WORD = re.compile(r"[^\W_]+")
_SNIPPET_CHARS = 110


def clean_search(typed: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(typed.split()))
    if len(text) > SEARCH_CHARS:
        raise Refusal(f"A search has at most {SEARCH_CHARS} characters.", fix="Use fewer words.")
    return "".join(filter(str.isprintable, text))


def match_query(text: str) -> str:
    """An FTS5 query for all the words and quoted phrases, in which nothing is an operator.

    The last word may be unfinished.
    """
    terms = [quoted or bare for quoted, bare in _TERM.findall(text)]
    phrases = [f'"{term}"' for term in terms if _WORD.search(term)]
    return " ".join(phrases) + "*" * bool(re.search(r"[^\W_]{3}\*?$", text))


def find(db: Db, text: str) -> dict[str, int | None]:
    """By conversation, the latest passage of its transcript that matches, if any does."""
    hits: dict[str, int | None] = {}
    if query := match_query(text):
        sql = (
            "SELECT conversation_id, iif(is_title, NULL, id) FROM search"
            " CROSS JOIN passages INDEXED BY passages_by_id ON id = search.rowid"
            " WHERE search MATCH ?"
        )
        for conversation_id, passage_id in db.execute(sql, (query,)):
            hits[conversation_id] = passage_id or hits.get(conversation_id)
    # This finds what has no words to go by: punctuation, emoji and scripts without spaces.
    # A title's passage has its secrets masked, so it has the last word.
    sql = (
        "SELECT id FROM conversations AS c WHERE ?1 IN (id, branch, branch_now)"
        " OR instr(title, ?1) AND (NOT searchable OR EXISTS (SELECT 1 FROM passages"
        "  WHERE conversation_id = c.id AND is_title = 1 AND instr(text, ?1)))"
    )
    return {row[0]: None for row in db.execute(sql, (text,))} | hits


def snippet(db: Db, passage_id: int, text: str) -> str:
    """The words around the search's longest term."""
    passage: str = db.value("SELECT text FROM passages WHERE id = ?", passage_id)
    terms = (_WORD.findall(quoted or bare) for quoted, bare in _TERM.findall(text))
    words = max(terms, key=lambda term: sum(map(len, term)))
    found = re.search(r"(?<![^\W_])" + r"[\W_]+".join(words), passage, re.IGNORECASE)
    if not found:
        return ""
    start = max(0, found.start() - _SNIPPET_CHARS // 3)
    start = start and (passage.find(" ", start, found.start()) + 1 or found.start())
    end = start + _SNIPPET_CHARS
    shown = " ".join(passage[start:end].replace("`", "").split())
    return f"{'…' * (start > 0)}{shown}{'…' * (end < len(passage))}"
