"""Approvals, as cards."""

from core.config import Config
from core.conversations.records import get_conversation
from core.delivery.cards import Block, Button, Card, Code, Note, Text, act
from core.requests.actions import ToolAction
from core.requests.answerers import whom_to_notify
from core.requests.approvals import action_of, choices_for
from core.requests.rows import Request, get_request
from core.store import Db


def request_card(db: Db, config: Config, request_id: str) -> Card | None:
    request = get_request(db, request_id)
    if request is None:
        return None
    conversation = get_conversation(db, request.conversation_id)
    action = action_of(request)
    wish = "run a command" if action.command else "edit files" if action.diff else "use a tool"
    blocks = _asked(action, str(conversation.folder))
    if request.state != "open":
        return Card(f"{conversation.agent} asked to {wish}", (*blocks, Note(verdict(request))))
    buttons = tuple(
        Button(c.label, act("answer", request.id, c.id), "primary" if c.allows else "plain")
        for c in choices_for(request.body["options"])
    )
    return Card(
        f"{conversation.agent} wants to {wish}",
        blocks,
        buttons,
        tone="attention",
        notify=whom_to_notify(db, config, request),
    )


def verdict(request: Request) -> str:
    if request.state == "withdrawn" or request.answer is None:
        return "Withdrawn."
    return f"{request.answer.name}: {request.answer.label}"


def _asked(action: ToolAction, folder: str) -> tuple[Block, ...]:
    blocks: list[Block] = []
    if action.command:
        blocks.append(Code(action.command, "sh", "command.sh"))
    if action.diff:
        blocks.append(Code(action.diff, "diff", "change.diff"))
    if not blocks:
        blocks.append(Text("\n".join([action.title, *(f"`{path}`" for path in action.paths)])))
    if action.details:
        blocks.append(Code(action.details, "json", "input.json"))
    if action.cwd != folder:
        blocks.append(Note(f"In `{action.cwd}`"))
    return tuple(blocks)
