"""An inbox or a digest: which requests and conversations one reader is shown."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

from core.delivery.showings import CardKey, Priority, redraw
from core.store import Db
from core.store.ages import age_cutoff

_KEPT_SECONDS = 30 * 86_400


@dataclass(frozen=True)
class Section:
    name: Literal["failed", "finished", "unmerged"]
    conversations: list[str]
    more: int


@dataclass(frozen=True)
class Listing:
    kind: Literal["inbox", "digest"]
    reader: str
    """A person's id, or the key of the digest's channel."""
    at: float
    requests: list[int]
    """An answered one keeps its place, so that no button moves under a finger."""
    more: int = 0
    snoozed: int = 0
    """How many were left out for that reason."""
    with_snoozed: bool = False
    sections: list[Section] = field(default_factory=list)
    cost: dict[str, float] = field(default_factory=dict)
    """By currency, since the last digest."""
    unpriced: int = 0
    """Turns in that time whose agent reported no cost."""
    visible: dict[str, list[str]] = field(default_factory=dict)
    """The only conversations that may be drawn, each with its address in chat and the console."""
    incomplete: bool = False
    """A platform could not say what the reader may see, so something may be left out."""

    @property
    def is_empty(self) -> bool:
        return not (self.requests or self.sections or self.cost or self.incomplete)


def save_listing(db: Db, listing: Listing, *, daily: bool = False) -> CardKey:
    _forget_old(db, listing)
    content = json.dumps(asdict(listing))
    listing_id = db.insert(
        "listings", reader=listing.reader, daily=daily, content=content, created_at=listing.at
    )
    for request_id in listing.requests:
        db.insert("listed_requests", listing_id=listing_id, request_id=request_id)
    return CardKey("listing", listing_id)


def get_listing(db: Db, listing_id: int | str | None) -> Listing | None:
    if not (content := db.value("SELECT content FROM listings WHERE id = ?", listing_id)):
        return None
    fields = json.loads(content)
    return Listing(**fields | {"sections": [Section(**each) for each in fields["sections"]]})


def latest_daily(db: Db, reader: str) -> Listing | None:
    sql = "SELECT max(id) FROM listings WHERE reader = ? AND daily = 1"
    return get_listing(db, db.value(sql, reader))


def outdated_listings(db: Db, now: float) -> dict[str, int]:
    """Those that show as open a request that no longer is."""
    rows = db.all(
        "SELECT DISTINCT listing_id FROM listed_requests LEFT JOIN requests ON id = request_id"
        " WHERE state IS NOT 'open'"
    )
    return {str(row[0]): row[0] for row in rows}


def update_listing(db: Db, listing_id: int, listing: Listing) -> None:
    db.update("listings", listing_id, content=json.dumps(asdict(listing)))
    db.change(
        "DELETE FROM listed_requests WHERE listing_id = ?"
        " AND NOT EXISTS (SELECT 1 FROM requests WHERE id = request_id AND state = 'open')",
        listing_id,
    )
    redraw(db, CardKey("listing", listing_id), Priority.ANSWER)


def _forget_old(db: Db, new: Listing) -> None:
    """Their messages stay as they are."""
    for row in db.all(
        "DELETE FROM listings WHERE reader = ? AND created_at < ?"
        " AND id NOT IN (SELECT listing_id FROM listed_requests) RETURNING id",
        *(new.reader, age_cutoff(db, _KEPT_SECONDS, new.at)),
    ):
        db.change("DELETE FROM showings WHERE key = ?", str(CardKey("listing", row[0])))
