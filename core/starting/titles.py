"""Asking the naming agent for a title."""

import asyncio
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from core.agents.traffic import Ask, Json
from core.conversations.creating import title_from
from core.conversations.records import Conversation, find_conversation, update_conversation
from core.conversations.services import Services
from core.engine.sessions import start_link
from core.processes.homes import private_home, remove_home
from core.processes.launch import Workspace
from core.store import Db

if TYPE_CHECKING:
    from core.agents.link import Inbox

_TASK_CHARS = 4000
_REPLY_CHARS = 1000
_REFUSALS: dict[str, Json] = {
    "session/request_permission": {"outcome": {"outcome": "cancelled"}},
    "elicitation/create": {"action": "cancel"},
}


async def fetch_title(services: Services, name: str, conversation: Conversation, task: str) -> str:
    """It runs in an empty folder, under the conversation's isolation, and is allowed nothing."""
    from core.agents.session import Session

    config, agent, said = services.config, services.catalog.get(name), list[str]()
    # A wider mode in the config is meant for work in a worktree.
    choices = {"mode": agent.profile.asking_mode or ""}
    choices |= {"model": config.naming.model} if config.naming.model else {}
    with tempfile.TemporaryDirectory(prefix="threadhand-title-") as temporary:
        folder, own = Path(temporary), f"naming-{conversation.id}"  # Its HOME will hold the task.
        workspace = Workspace(own, conversation.isolation, folder, folder, image=conversation.image)
        link = await start_link(services, agent, workspace)
        try:
            async with asyncio.timeout(config.limits.start_seconds + 60):
                await link.initialize()
                session = await Session.open(link, folder, [], None)
                listening = asyncio.create_task(_listen(session.inbox, said))
                await session.configure(choices)
                text = f"{config.naming.prompt}\n\n{task[:_TASK_CHARS]}"
                await session.prompt([{"type": "text", "text": text}])
        finally:
            await link.end()
            await asyncio.to_thread(remove_home, private_home(config, own))
    await listening
    reply = "".join(said)[:_REPLY_CHARS].encode(errors="replace").decode()
    return title_from(reply).strip("*`\"'“”. ") if any(map(str.isalnum, reply)) else ""


async def _listen(inbox: "Inbox", said: list[str]) -> None:
    while item := await inbox.get():
        if isinstance(item, Ask):
            if not item.answer.done():
                item.answer.set_result(_REFUSALS[item.method])
        elif item.kind == "agent_message_chunk" and len(said) < _REPLY_CHARS:
            said.append(item.body["content"].get("text", ""))


def is_unnamed(db: Db, conversation_id: str, task: str) -> bool:
    """Whether neither a person nor its own agent has given it a title."""
    found = find_conversation(db, conversation_id)
    return bool(found and not found.title_fixed and found.title == title_from(task))


def offer_title(db: Db, conversation_id: str, task: str, title: str) -> None:
    if title and is_unnamed(db, conversation_id, task):
        update_conversation(db, conversation_id, title=title)
