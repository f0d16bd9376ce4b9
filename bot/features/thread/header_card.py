"""The card at the top of every conversation."""

from collections.abc import Sequence

from bot.framework.feature import HeaderMenu
from bot.framework.words import STATUS_TONES, churn, money
from core.config import Config
from core.conversations.records import STATUS_LABELS, Conversation, find_conversation
from core.conversations.shared_extras import ATTACHED, BACKGROUND
from core.delivery.cards import Block, Button, Card, Fields, Note, act
from core.store import Db
from core.teamwork.messages import AGENT_NAME


def header_card(
    db: Db, config: Config, conversation_id: str, menus: Sequence[HeaderMenu] = ()
) -> Card | None:
    conversation = find_conversation(db, conversation_id)
    if conversation is None or conversation.state == "spare":
        return None
    blocks: list[Block] = [Fields(tuple((k, v) for k, v in _facts(conversation).items() if v))]
    if attached := ATTACHED.get(conversation):
        blocks.append(Note(f"Attached: {', '.join(attached)}"))
    if conversation.warning:
        blocks.append(Note(conversation.warning))
    busy = conversation.status in ("running", "approval", "question")
    busy = busy or bool(BACKGROUND.get(conversation))
    return Card(
        conversation.title,
        tuple(blocks),
        buttons=(Button("Stop", act("stop", conversation.id), "danger"),) if busy else (),
        menu=tuple(entry for menu in menus for entry in menu(db, config, conversation)),
        tone=STATUS_TONES[conversation.status],
    )


def _facts(conversation: Conversation) -> dict[str, str]:
    used, size = conversation.context_used, conversation.context_size
    where = {"off": " (no worktree)", "released": " (worktree released)"}
    return {
        "Status": conversation.activity or STATUS_LABELS[conversation.status],
        "Owner": conversation.owner_name,
        "Agent": " · ".join(filter(None, [conversation.agent, conversation.model])),
        "Name": AGENT_NAME.get(conversation, ""),
        "Mode": conversation.choices.get("mode", ""),
        "Repository": "/".join(filter(None, [conversation.repo, conversation.project]))
        + where.get(conversation.worktree, ""),
        "Branch": f"`{conversation.branch}`" if conversation.branch else "",
        "Base": f"`{conversation.base}`" if conversation.base else "",
        "Uncommitted": churn(conversation.added, conversation.removed),
        "Isolation": conversation.isolation,
        "Context": f"{used / size:.0%}" if used is not None and size else "",
        "Cost": money(conversation.cost, conversation.currency),
        "Id": f"`{conversation.id}`",
    }
