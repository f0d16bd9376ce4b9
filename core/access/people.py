"""Who an account is, and what role the config gives them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from core.config import Config
from core.errors import Refusal
from core.store import Db


@dataclass(frozen=True)
class Account:
    platform: str
    id: str
    name: str = ""
    timezone: str | None = None

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.id}"


OPERATOR = Account("local", "operator", "Operator")
"""Whoever runs the daemon: the holder of the start-up link and of the control socket."""


class Role(IntEnum):
    NOBODY = 0
    MEMBER = 1
    ADMIN = 2


@dataclass(frozen=True)
class Person:
    id: str
    """Their name under `people`, else their account's key."""
    account: Account
    role: Role
    identities: frozenset[str]
    """Everything that a list in the config may call them: id, accounts, groups and roles."""

    @property
    def name(self) -> str:
        return self.account.name or self.id

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN

    def is_among(self, listed: Iterable[str]) -> bool:
        return not self.identities.isdisjoint(listed)


def person_id_of(config: Config, account_key: str) -> str:
    named = (name for name, person in config.people.items() if account_key in person.accounts)
    return next(named, account_key)


def accounts_of(config: Config, who: str) -> list[str]:
    """The account keys behind a person's id. An account or a group stands for itself."""
    return list(config.people[who].accounts) if who in config.people else [who]


def identify(config: Config, account: Account, groups: Iterable[str] = ()) -> Person:
    person_id = person_id_of(config, account.key)
    identities = frozenset({person_id, *accounts_of(config, person_id), *groups})
    approvers = {who for repo in config.repos.values() for who in repo.approvers}
    if account.key == OPERATOR.key or identities & set(config.access.admins):
        role = Role.ADMIN
    elif identities & {*config.access.members, *approvers}:
        role = Role.MEMBER
    else:
        role = Role.NOBODY
    return Person(person_id, account, role, identities)


def may_have_role(config: Config, account_key: str) -> bool:
    """As far as the config alone can say: only a platform knows who is in a group."""
    platform, _, account_id = account_key.partition(":")
    person = identify(config, Account(platform, account_id))
    platforms = {key.partition(":")[0] for key in accounts_of(config, person.id)}
    return bool(person.role or platforms & platforms_with_groups(config))


def platforms_with_groups(config: Config) -> set[str]:
    listed = [*config.access.admins, *config.access.members]
    listed += [who for repo in config.repos.values() for who in repo.approvers]
    return {who.partition(":")[0] for who in listed if who.count(":") == 2}


def require_role(person: Person, role: Role, what: str = "That") -> None:
    if person.role >= role:
        return
    needed = "admins" if role is Role.ADMIN else "members"
    reason = f"{what} is for admins." if person.role else "You do not have access to this bot."
    raise Refusal(
        reason, fix=f"An admin can add your id, `{person.account.key}`, to `access.{needed}`."
    )


def remember_account(db: Db, account: Account) -> None:
    db.change(
        "INSERT INTO accounts VALUES (?1, ?2, ?3) ON CONFLICT (key) DO UPDATE"
        " SET name = iif(?2 = '', name, ?2), timezone = coalesce(?3, timezone)",
        *(account.key, account.name, account.timezone),
    )


def get_account(db: Db, key: str) -> Account:
    """The account as it was last seen; one never seen has no name."""
    if key == OPERATOR.key:
        return OPERATOR
    platform, _, account_id = key.partition(":")
    row = db.one("SELECT name, timezone FROM accounts WHERE key = ?", key)
    return Account(platform, account_id, *(row or ()))


def account_names(db: Db) -> dict[str, str]:
    """Of every account that has been seen, by its key."""
    return {row["key"]: row["name"] for row in db.all("SELECT key, name FROM accounts")}
