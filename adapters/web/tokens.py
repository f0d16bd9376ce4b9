"""Sign-in links and sessions, which are rows; and signatures, which need none."""

import hashlib
import hmac
import secrets
from typing import Literal

from core.access.people import OPERATOR, Account, get_account, remember_account
from core.store import Db
from core.store.ages import age_cutoff
from core.store.settings import Setting

Kind = Literal["link", "session"]
LINK_SECONDS = 15 * 60
START_UP_LINK_SECONDS = 86_400
SESSION_SECONDS = 30 * 86_400
PASS_SECONDS = 7 * 86_400
_CLOCK_SLACK = 3600
"""What ends later than a new one would, by more than this, was made under a wrong clock."""

_SECRET = Setting[str]("secret")


def add_link(db: Db, account: Account, now: float, seconds: float = LINK_SECONDS) -> str:
    """The path of a new sign-in link."""
    if account.key != OPERATOR.key:
        remember_account(db, account)
    db.change("DELETE FROM console_tokens WHERE expires_at <= ?", age_cutoff(db, 86_400, now))
    return f"/sign-in?token={_add_token(db, 'link', account, now + seconds)}"


def holder_of(db: Db, kind: Kind, token: str, now: float) -> Account | None:
    longest = SESSION_SECONDS if kind == "session" else START_UP_LINK_SECONDS
    key = db.value(
        "SELECT account FROM console_tokens WHERE hash = ? AND kind = ?"
        " AND expires_at > ? AND expires_at < ?",
        _hash(token),
        kind,
        now,
        now + longest + _CLOCK_SLACK,
    )
    return get_account(db, key) if key else None


def exchange_link(db: Db, token: str, now: float) -> str | None:
    """Use a link up, and give a session's token for it."""
    account = holder_of(db, "link", token, now)
    if account is None:
        return None
    forget_token(db, token)
    return _add_token(db, "session", account, now + SESSION_SECONDS)


def forget_token(db: Db, token: str) -> None:
    db.change("DELETE FROM console_tokens WHERE hash = ?", _hash(token))


def _add_token(db: Db, kind: Kind, account: Account, expires_at: float) -> str:
    token = secrets.token_hex(24)
    db.insert(
        "console_tokens", hash=_hash(token), kind=kind, account=account.key, expires_at=expires_at
    )
    return token


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Signer:
    """Vouches for what a browser hands back. The first part of each signature is its purpose."""

    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()

    def sign(self, *parts: str) -> str:
        return hmac.digest(self._secret, ascii(parts).encode(), "sha256")[:16].hex()

    def verify(self, signature: str, *parts: str) -> bool:
        return signature.isascii() and hmac.compare_digest(signature, self.sign(*parts))

    def make_pass(self, conversation_id: str, now: float) -> str:
        """A pass opens one conversation, read-only, to whoever holds it."""
        until = str(int(now + PASS_SECONDS))
        return f"{conversation_id}.{until}.{self.sign('pass', conversation_id, until)}"

    def read_pass(self, text: str, now: float) -> str | None:
        """The conversation that a pass opens now."""
        match text.rsplit(".", 2):
            case [opens, until, signature] if self.verify(signature, "pass", opens, until):
                return opens if 0 < int(until) - now < PASS_SECONDS + _CLOCK_SLACK else None
        return None


def load_signer(db: Db) -> Signer:
    secret = _SECRET.get(db, "web") or secrets.token_hex(32)
    _SECRET.set(db, "web", secret)
    return Signer(secret)
