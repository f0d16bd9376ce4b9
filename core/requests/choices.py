"""The ways in which each kind of request can be answered."""

from dataclasses import dataclass
from typing import Literal

from core.requests.actions import ToolAction
from core.requests.bodies import ApprovalBody
from core.requests.questions import Field, fields_of, main_choice
from core.requests.rows import Request


@dataclass(frozen=True)
class Choice:
    id: str
    label: str
    agrees: bool
    needs: Literal["note", "form"] | None = None
    """What the person has to fill in."""


FOR_CONVERSATION = Choice("conversation", "Allow for this conversation", True)
REJECT = Choice("reject", "Reject", False)
REJECT_WITH_NOTE = Choice("note", "Reject with a note", False, "note")
APPROVE = Choice("approve", "Approve", True)
REQUEST_CHANGES = Choice("changes", "Request changes", False, "note")
SEPARATE_WORKTREE = Choice("worktree", "Implement in a separate worktree", True)
DECLINE = Choice("decline", "Decline", False)
IN_WORDS = Choice("words", "Replied", False, "note")
"""A typed reply that fits no field. It has no button."""
FORM = "form"
_STOP = Choice("stop", "Stop here", False)


def action_of(request: Request) -> ToolAction:
    return ToolAction(**request.as_approval["action"])


def question_fields(request: Request) -> list[Field]:
    return fields_of(request.as_question["schema"])


def choices_for(request: Request) -> list[Choice]:
    match request.kind:
        case "approval":
            return _approval_choices(request.as_approval)
        case "plan":
            moving = [SEPARATE_WORKTREE] if request.as_plan["movable"] else []
            return [APPROVE, *moving, REQUEST_CHANGES]
        case "question":
            return [*_question_choices(question_fields(request)), DECLINE]
        case "link":
            return [Choice("accept", "I have opened it", True), DECLINE]
        case "budget":
            return [Choice("continue", "Continue", True), _STOP]
        case "settings":
            return [Choice("continue", "Trust these files", True), _STOP]


def _approval_choices(body: ApprovalBody) -> list[Choice]:
    def own(kind: str) -> list[Choice]:
        return [
            Choice(str(at), option["name"].strip() or kind, kind.startswith("allow"))
            for at, option in enumerate(body["options"])
            if option["kind"] == kind
        ]

    allow, reject, lasting = own("allow_once"), own("reject_once"), not body.get("askers")
    # Some agents save an "always" for every other conversation too.
    always = own("allow_always") if (body.get("always") and lasting) or not allow else []
    return [
        *allow,
        *([FOR_CONVERSATION] if allow and lasting else []),
        *always,
        *(reject or [REJECT]),
        *(own("reject_always") if body.get("always") else []),
        REJECT_WITH_NOTE,
    ]


def _question_choices(fields: list[Field]) -> list[Choice]:
    main = main_choice(fields)
    if main is None or main.several:
        return [Choice(FORM, "Answer", True, "form") if fields else Choice(FORM, "Yes", True)]
    clicks = [
        Choice(str(at), o.label.strip() or "(none)", True) for at, o in enumerate(main.options)
    ]
    return [*clicks, *([Choice(FORM, "Something else", True, "form")] if fields[1:] else [])]
