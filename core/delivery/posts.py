"""The record of which messages a showing has become, and what to send next."""

import hashlib
from dataclasses import dataclass

from core.delivery.cards import Card, File
from core.delivery.fitting import Part
from core.delivery.places import Place
from core.delivery.showings import MARKED, CardKey, Priority, Showing
from core.delivery.surface import Operation
from core.store import Db

LEFT_ALONE = ""
"""As a message id: someone deleted the message, and it is not worth posting again."""


@dataclass(frozen=True)
class Post:
    slot: str
    post_id: str
    digest: str
    sent_at: float
    message_id: str | None = None


@dataclass(frozen=True)
class Send:
    call: Operation
    slot: str
    part: Part = Card()  # noqa: RUF009 (frozen)
    digest: str = ""
    post: Post | None = None


def digest_of(part: Part) -> str:
    data = part.name.encode() + part.data if isinstance(part, File) else repr(part).encode()
    return hashlib.blake2s(data, digest_size=8).hexdigest()


def plan_sends(parts: list[Part], posts: dict[str, Post]) -> list[Send]:
    """The calls that would make the messages match the parts: new messages first."""
    new: list[Send] = []
    changed: list[Send] = []
    unwanted = dict(posts)
    pages = 0
    for part in parts:
        digest = digest_of(part)
        is_file = isinstance(part, File)
        slot = f"file {digest}" if is_file else f"page {pages}"
        pages += not is_file
        post = unwanted.pop(slot, None)
        if post is None:
            new.append(Send("upload" if is_file else "post", slot, part, digest))
        elif post.message_id is None:
            new.append(Send("find", slot, part, digest, post))
        elif post.digest != digest and post.message_id != LEFT_ALONE:
            changed.append(Send("edit", slot, part, digest, post))
    for slot, post in unwanted.items():
        if slot.startswith("page") and post.message_id != LEFT_ALONE:
            changed.append(Send("delete" if post.message_id else "find", slot, post=post))
    return new + changed


def get_posts(db: Db, showing_id: int) -> dict[str, Post]:
    rows = db.all(
        "SELECT slot, post_id, digest, sent_at, message_id FROM posts WHERE showing_id = ?",
        showing_id,
    )
    return {row["slot"]: Post(*row) for row in rows}


def save_post(db: Db, showing_id: int, post: Post) -> None:
    db.change(
        "REPLACE INTO posts SELECT id, ?, ?, ?, ?, ? FROM showings WHERE id = ?",
        post.slot,
        post.post_id,
        post.digest,
        post.sent_at,
        post.message_id,
        showing_id,
    )


def forget_post(db: Db, showing_id: int, slot: str) -> None:
    db.change("DELETE FROM posts WHERE showing_id = ? AND slot = ?", showing_id, slot)


def mark_drawn(db: Db, showing: Showing) -> None:
    db.update("showings", showing.id, drawn=showing.version)


def showings_due(db: Db, platform: str) -> list[Showing]:
    rows = db.all(
        "SELECT * FROM showings WHERE platform = ? AND drawn < version ORDER BY id", platform
    )
    return [Showing.from_row(row) for row in rows]


def notice_deletion(db: Db, place: Place, message_id: str) -> None:
    """If that was one of the bot's messages, have the outbox find out that it is gone."""
    rows = db.all(
        "UPDATE showings SET version = version + 1 WHERE instr(place, ?) = 1"
        " AND id IN (SELECT showing_id FROM posts WHERE message_id = ?) RETURNING *",
        f"{place.channel_key}:",
        message_id,
    )
    for row in rows:
        db.change(
            "UPDATE posts SET digest = '' WHERE showing_id = ? AND message_id = ?",
            row["id"],
            message_id,
        )
        db.signal(MARKED, Showing.from_row(row))


def doubt_posts(db: Db, key: CardKey, platform: str) -> None:
    """Have the outbox check, with budget to spare, that the card's messages are still there."""
    rows = db.all(
        "UPDATE showings SET version = version + 1, priority = iif(drawn < version, priority, ?)"
        " WHERE key = ? AND platform = ? RETURNING *",
        Priority.PROGRESS,
        str(key),
        platform,
    )
    for row in rows:
        db.change("UPDATE posts SET digest = '' WHERE showing_id = ?", row["id"])
        db.signal(MARKED, Showing.from_row(row))
