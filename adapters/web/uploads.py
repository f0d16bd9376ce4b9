"""Files sent from the composer, kept until their message has long been handled."""

import hashlib

from core.delivery.events import Attachment
from core.errors import Refusal
from core.store import Db
from core.store.ages import age_cutoff

_KEPT_SECONDS = 7 * 86_400


def add_upload(db: Db, name: str, mime: str, data: bytes, now: float) -> Attachment:
    """A file is stored by its hash, so a resent message takes no more room."""
    upload_id = hashlib.sha256(data).hexdigest()
    prune_uploads(db, now)
    db.change("REPLACE INTO console_uploads VALUES (?, ?, ?)", upload_id, now + _KEPT_SECONDS, data)
    return Attachment(name, mime, len(data), upload_id)


def prune_uploads(db: Db, now: float) -> None:
    db.change("DELETE FROM console_uploads WHERE expires_at <= ?", age_cutoff(db, 86_400, now))


def get_upload(db: Db, attachment: Attachment, max_bytes: int) -> bytes:
    if attachment.size > max_bytes:
        raise too_big(attachment.name, max_bytes)
    data: bytes | None = db.value(
        "SELECT data FROM console_uploads WHERE id = ?", attachment.source
    )
    if data is None:
        raise Refusal(f"`{attachment.name}` is no longer kept.", fix="Attach it again.")
    return data


def too_big(name: str, max_bytes: int) -> Refusal:
    return Refusal(
        f"`{name}` is larger than {max_bytes / 2**20:.3g} MB.",
        fix="Send a smaller file, or ask an admin to raise `limits.attachment_mb`.",
    )
