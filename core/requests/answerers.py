"""Who may answer a request."""

from core.access.people import (
    Person,
    Role,
    require_role,
)
from core.access.rights import get_ownership, require_decider
from core.config import Config
from core.errors import Refusal
from core.requests.rows import Request
from core.store import Db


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
    if agrees and (what := is_for_admins(request)):
        require_role(person, Role.ADMIN, what)
    fix = f"An admin can add `{person.account.key}` to the repository's `approvers`."
    require_decider(config, person, get_ownership(db, request.conversation_id), "answer", fix)
    if agrees and person.is_among(request.askers):
        raise Refusal(
            f"The rule `{request.as_approval['rule']}` needs someone other than who asked.",
            fix="Have an approver or an admin answer who has not prompted this agent.",
        )


def is_for_admins(request: Request) -> str:
    """What agreeing would do, if only an admin may."""
    if request.kind == "settings":
        return "Trusting an agent's settings"
    is_daily = request.kind == "budget" and "day" in request.as_budget
    return "Going past a daily budget" if is_daily else ""


def too_late(request: Request) -> Refusal:
    if request.answer and request.state != "withdrawn":
        return Refusal(f"{request.answer.name} has already answered: {request.answer.label}.")
    return Refusal("That request was withdrawn, so there is nothing to answer.")
