"""Who may decide in a conversation: answer its requests, ship its work, release or delete it."""

from dataclasses import dataclass
from typing import Protocol

from core.access.people import Person, Role
from core.config import Config
from core.errors import Refusal
from core.store import Db

DECIDERS = "this conversation's owner, the repository's approvers and admins"


class Owned(Protocol):
    """What rights depend on. A `Conversation` is one."""

    @property
    def owner(self) -> str: ...

    @property
    def owner_name(self) -> str: ...

    @property
    def repo(self) -> str: ...


@dataclass(frozen=True)
class Ownership:
    owner: str
    owner_name: str
    repo: str


def get_ownership(db: Db, conversation_id: str) -> Ownership:
    row = db.one("SELECT owner, owner_name, repo FROM conversations WHERE id = ?", conversation_id)
    assert row
    return Ownership(*row)


def deciders_of(config: Config, conversation: Owned) -> list[str]:
    """The owner, then the approvers, as the config names them. Admins may decide too."""
    repo = config.repos.get(conversation.repo)
    return [conversation.owner, *(repo.approvers if repo else ())]


def may_decide(config: Config, person: Person, conversation: Owned) -> bool:
    """An owner who has lost their role may not."""
    if person.role is Role.NOBODY:
        return False
    return person.is_admin or person.is_among(deciders_of(config, conversation))


def require_decider(
    config: Config, person: Person, conversation: Owned, what: str = "do that", fix: str = ""
) -> None:
    if not may_decide(config, person, conversation):
        raise Refusal(f"Only {DECIDERS} can {what}.", fix=fix or f"Ask {conversation.owner_name}.")
