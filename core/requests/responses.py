"""An answer as the agent hears it: the response to its call, or the words of a prompt."""

import json

from core.agents.traffic import Json
from core.requests.bodies import HasBody, Kind
from core.requests.choices import SEPARATE_WORKTREE, action_of
from core.requests.rows import Answer, Request


def cancelled(kind: Kind) -> Json:
    if kind in ("question", "link"):
        return {"action": "cancel"}
    return {"outcome": {"outcome": "cancelled"}}


def once(options: list[Json], *, allow: bool) -> Json:
    """The agent's own option for allowing or rejecting this one call."""
    kind = "allow_once" if allow else "reject_once"
    found = next((option for option in options if option["kind"] == kind), None)
    return _selected(found) if found else cancelled("approval")


def response_to(request: HasBody, answer: Answer, *, repeated: bool = False) -> Json:
    """`repeated`: the answer was given to an earlier call, whose options may have differed."""
    kind = request.kind
    if kind in ("question", "link"):
        content = {"content": answer.values} if kind == "question" else {}
        return {"action": "accept", **content} if answer.agrees else {"action": "decline"}
    options = request.as_plan["options"] if kind == "plan" else request.as_approval["options"]
    if repeated:
        # Where only an "always" can allow, it stands if it is the very one that was chosen.
        same = [option for option in options if option["name"].strip() == answer.label]
        is_only_way = same and all(option["kind"] != "allow_once" for option in options)
        return _selected(same[0]) if is_only_way else once(options, allow=answer.agrees)
    if answer.choice.isdecimal():
        return _selected(options[int(answer.choice)])
    return once(options, allow=answer.agrees and answer.choice != SEPARATE_WORKTREE.id)


def _selected(option: Json) -> Json:
    return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}


def answer_as_text(request: Request) -> str:
    answer = request.answer
    assert answer
    who = answer.name
    match request.kind:
        case "approval":
            verdict = "allowed it. It has not run: do exactly that now."
            verdict = verdict if answer.agrees else "rejected it. Do not do it."
            text = f"You asked permission for: {action_of(request).summary}\n{who} {verdict}"
        case "plan" if not answer.agrees:
            text = f"{who} has not approved your plan, and asks for changes."
        case "plan":
            moved = " You are now in a new worktree: work only in your present folder."
            moved = moved if answer.choice == SEPARATE_WORKTREE.id else ""
            text = (
                f"{who} approved your plan.{moved} Implement it now:\n\n{request.as_plan['plan']}"
            )
        case _:
            said = "declined to answer." if not answer.note else "replied in words."
            if answer.agrees:
                values = json.dumps(answer.values, ensure_ascii=False)
                said = f"answered: {answer.label}\n{values}" if answer.values else "agreed."
            asked = request.as_link if request.kind == "link" else request.as_question
            text = f"You asked: {asked['message']}\n{who} {said}"
    return f"{text}\n{who} says:\n{answer.note}" if answer.note else text
