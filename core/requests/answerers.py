"""Who may answer a request."""

from core.access.people import Person, Role, accounts_of, require_role
from core.config import Config
from core.errors import Refusal
from core.requests.rows import Request
from core.store import Db


def _deciders(db: Db, config: Config, request: Request) -> list[str]:
    row = db.one("SELECT owner, repo FROM conversations WHERE id = ?", request.conversation_id)
    assert row
    repo = config.repos.get(row["repo"])
    return [row["owner"], *(repo.approvers if repo else ())]


def whom_to_notify(db: Db, config: Config, request: Request) -> tuple[str, ...]:
    keys = (key for who in _deciders(db, config, request) for key in accounts_of(config, who))
    return tuple(dict.fromkeys(keys))


def check_may_answer(db: Db, config: Config, request: Request, person: Person) -> None:
    require_role(person, Role.MEMBER)
    if not person.is_admin and not person.is_among(_deciders(db, config, request)):
        raise Refusal(
            "Only this conversation's owner, the repository's approvers and admins can answer.",
            fix=f"An admin can add `{person.account.key}` to the repository's `approvers`.",
        )


def too_late(request: Request) -> Refusal:
    if request.answer and request.state != "withdrawn":
        return Refusal(f"{request.answer.name} has already answered: {request.answer.label}.")
    return Refusal("That request was withdrawn, so there is nothing to answer.")
