"""Who may answer a request."""

from core.access.people import (
    Person,
    Role,
    accounts_of,
    may_have_role,
    person_id_of,
    platforms_with_groups,
    require_role,
)
from core.access.rights import deciders_of, get_ownership, require_decider
from core.config import Config
from core.errors import Refusal
from core.requests.rows import Request
from core.store import Db


def whom_to_notify(db: Db, config: Config, request: Request) -> tuple[str, ...]:
    """Keys of accounts and groups. Admins are troubled only when nobody else can answer."""
    askers = {person_id_of(config, who) for who in request.body.get("askers", ())}
    ownership = get_ownership(db, request.conversation_id)
    usual = [] if _for_admins(request) else deciders_of(config, ownership)
    if platforms_with_groups(config):
        sql = "SELECT extras ->> 'removed_owner' FROM conversations WHERE id = ?"
        removed = db.value(sql, request.conversation_id)
        usual = [who for who in usual if who != removed]
    for listed in (usual, config.access.admins):
        keys = (key for who in listed for key in accounts_of(config, who))
        keys = (key for key in keys if may_have_role(config, key))
        if found := [key for key in keys if person_id_of(config, key) not in askers]:
            return tuple(dict.fromkeys(found))
    return ()


def may_answer(db: Db, config: Config, request: Request, person: Person) -> bool:
    """Whether this person could give any of its answers. Who may see it is another matter."""
    try:
        check_may_answer(db, config, request, person)
    except Refusal:
        return False
    return True


def check_may_answer(
    db: Db, config: Config, request: Request, person: Person, *, agrees: bool = True
) -> None:
    """Saying no takes neither an admin nor a second person."""
    require_role(person, Role.MEMBER)
    if agrees and (what := _for_admins(request)):
        require_role(person, Role.ADMIN, what)
    fix = f"An admin can add `{person.account.key}` to the repository's `approvers`."
    require_decider(config, person, get_ownership(db, request.conversation_id), "answer", fix)
    if agrees and person.is_among(request.body.get("askers", ())):
        raise Refusal(
            f"The rule `{request.body['rule']}` needs someone other than who asked.",
            fix="Have an approver or an admin answer who has not prompted this agent.",
        )


def _for_admins(request: Request) -> str:
    """What agreeing would do, if only an admin may."""
    if request.kind == "settings":
        return "Trusting an agent's settings"
    return "Going past a daily budget" if request.kind == "budget" and "day" in request.body else ""


def too_late(request: Request) -> Refusal:
    if request.answer and request.state != "withdrawn":
        return Refusal(f"{request.answer.name} has already answered: {request.answer.label}.")
    return Refusal("That request was withdrawn, so there is nothing to answer.")
