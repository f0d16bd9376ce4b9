"""Giving a fork the part of its source's history that its readers may read."""

from typing import Literal, TypedDict

from core.conversations.history import add_inherited, inherited_exchanges, own_exchanges
from core.conversations.records import (
    Conversation,
    Extra,
    find_conversation,
    get_conversation,
)
from core.conversations.shared_extras import CONTEXT
from core.delivery.showings import CardKey, redraw
from core.delivery.threads import threads_of
from core.store import Db


class ForkPoint(TypedDict):
    of: str
    """The id of the source."""
    turn: int
    """The last turn of the source, or 0 if the fork may not have its session."""


FORK = Extra[ForkPoint]("fork")
HISTORY = Extra[Literal["whole", "part"]]("history")
"""How much of its source's history a fork was given."""


def inherit_history(db: Db, fork_id: str, source: Conversation, is_open: bool = False) -> bool:
    """Returns whether that was all of it.

    `is_open` says that all the fork's readers may read the source. Otherwise the fork gets only
    what was posted in its channel: after `!continue`, that can be less than all.
    """
    fork = get_conversation(db, fork_id)
    beside = [
        place for place in threads_of(db, source.id) if place.channel_key == fork.place.channel_key
    ]
    whole = is_open or beside == [source.place]
    sql = "SELECT id FROM turns WHERE conversation_id = ? AND ended_at <= ?"
    turn_ids = {None, *(row["id"] for row in db.all(sql, source.id, fork.created_at))}
    if whole:
        add_inherited(db, fork_id, inherited_exchanges(db, source.id))
    else:
        turn_ids &= _asked_in_sight(db, source.id, [place.key for place in beside])
    own = own_exchanges(db, source.id)
    add_inherited(db, fork_id, (own[turn_id] for turn_id in own if turn_id in turn_ids))
    HISTORY.set(db, fork_id, "whole" if whole else "part")
    return whole


def _asked_in_sight(db: Db, conversation_id: str, places: list[str]) -> set[int]:
    """The turns whose prompt was typed or shown in each of the threads."""
    sql = (
        f"SELECT id FROM turns WHERE conversation_id = ?1 AND ({CONTEXT.sql} ->> 'place' = ?2"
        " OR EXISTS (SELECT 1 FROM showings WHERE key = 'prompt:' || turns.id AND place = ?2))"
    )
    seen = [{row["id"] for row in db.all(sql, conversation_id, place)} for place in places]
    return set.intersection(*seen) if seen else set()


def inherit_missing_histories(db: Db) -> None:
    """For forks that were stored without one. Oldest first, as a fork may be another's source."""
    sql = (
        f"SELECT id, {FORK.sql} ->> 'of' FROM conversations"
        f" WHERE {FORK.sql} NOT NULL AND {HISTORY.sql} IS NULL ORDER BY created_at"
    )
    for fork_id, source_id in db.all(sql):
        if source := find_conversation(db, source_id):
            inherit_history(db, fork_id, source)
            _show_in_place_of_note(db, fork_id)


def _show_in_place_of_note(db: Db, fork_id: str) -> None:
    """Its first notice says whose fork it is, and stands where the history belongs."""
    key = CardKey("history", fork_id)
    db.change(
        "UPDATE showings SET key = ?1 WHERE key ="
        " (SELECT 'notice:' || min(id) FROM notices WHERE conversation_id = ?2)",
        str(key),
        fork_id,
    )
    redraw(db, key)
