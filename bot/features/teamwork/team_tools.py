"""The tools with which an agent lists, messages and starts others, and posts a file."""

import asyncio
import json
import mimetypes
from pathlib import Path
from typing import Literal

from pydantic import Field

from bot.features.teamwork.teams import fetch_owner, fetch_reachable, parse_agent_name
from bot.framework.app import App
from bot.framework.calls import Task
from bot.mcp.tool import Arguments, Tool
from bot.start.beside import check_room_beside, holds_one_conversation
from bot.start.messages import queue_prompt
from bot.start.work import Start, start_work
from core.changes.guarded import fetch_guard
from core.conversations.records import (
    STATUS_LABELS,
    Conversation,
    get_conversation,
)
from core.conversations.start_keys import Started
from core.conversations.transcript import close_reply
from core.conversations.turns import Prompt
from core.delivery.cards import Block, Card, File, Text
from core.delivery.notices import tell_conversation
from core.errors import Refusal
from core.processes.choosing import LEVELS
from core.store import Db
from core.teamwork.messages import (
    AGENT_NAME,
    agent_name_of,
    called,
    record_errand,
    show_message,
    stop_if_too_long,
    too_many_hops,
)
from core.worktrees.confined import read_inside, real_path_inside

_LISTED = 50
_MESSAGE_CHARS = 50_000
_WAIT = "End your turn, or go on with other work: its answer comes to you as a prompt."


class Message(Arguments):
    to: str = Field(min_length=1, max_length=100)
    """The agent's name, or its id."""
    text: str = Field(min_length=1, max_length=_MESSAGE_CHARS)


class NewAgent(Arguments):
    task: str = Field(min_length=1, max_length=_MESSAGE_CHARS)
    """All that it needs: it has not seen your conversation."""
    agent: str = Field("", max_length=100)
    """Its make, one of the `makes` of list_agents. Left out, your own."""
    name: str = Field("", max_length=100)
    """One word to call it by, such as Reviewer."""
    folder: Literal["own", "shared"] = "own"
    """`own`: a new worktree, from the base. `shared`: your folder, with your work in it."""
    repo: str = Field("", max_length=100)
    """For a folder of its own. Left out, your repository."""


class Posting(Arguments):
    path: str = Field(min_length=1, max_length=4000, pattern=r"^[^\x00]+$")
    """A file in your working folder."""
    comment: str = Field("", max_length=2000)


async def list_agents(app: App, caller: Conversation, _: Arguments) -> str:
    """List the other agents that you can message, and the makes of agent that you can start."""
    others = await fetch_reachable(app, caller)
    others.sort(key=lambda other: not agent_name_of(other))

    def described(other: Conversation) -> dict[str, str]:
        facts = {"id": other.id, "name": agent_name_of(other), "make": other.agent}
        return facts | {
            "task": other.title,
            "repo": other.repo,
            "status": STATUS_LABELS[other.status],
        }

    listed = {"you": described(caller), "others": [*map(described, others[:_LISTED])]}
    return app.mask.text(json.dumps(listed | {"makes": app.catalog.names()}, ensure_ascii=False))


async def message_agent(app: App, caller: Conversation, message: Message) -> str:
    """Send a message to another agent. People see it in both threads.

    This returns at once. What that agent says in its turn comes to you as a later prompt.
    Do not use it to reply to another agent's message: just give your answer.
    """
    found = await fetch_reachable(app, caller, message.to) if message.to.strip("@` ") else []
    if not found:
        raise Refusal(f"You can reach no other agent `{message.to}`.", fix="Call list_agents.")
    if len(found) > 1:
        listed = "; ".join(f"{each.id}: {each.title}" for each in found[:10])
        raise Refusal(
            f"{len(found)} agents are called `{message.to}`.",
            fix=app.mask.text(f"Give an id instead. {listed}"),
        )
    (target,) = found

    def send(db: Db) -> bool:
        if stop_if_too_long(db, app.config, caller, target.id):
            return False
        show_message(db, caller, target.id, message.text)
        prompt = Prompt(caller.owner, caller.owner_name, message.text, "bot")
        turn_id = queue_prompt(db, app.config, target.id, prompt)
        record_errand(db, app.config, caller, target, turn_id, "Message to")
        return True

    if not await app.store.run(send):
        raise too_many_hops(app.config)
    return f"Sent to {called(target)}. {_WAIT}"


async def start_agent(app: App, caller: Conversation, start: NewAgent) -> str:
    """Start another agent on a task, in a thread of its own. It may be of another make.

    This returns at once. What it says in its first turn comes to you as a later prompt.
    """
    owner, name = await fetch_owner(app, caller), start.name and parse_agent_name(start.name)
    if await holds_one_conversation(app, caller.place):
        raise Refusal("This direct message has no threads, so no agent can be started beside you.")
    await check_room_beside(app, caller.place)
    if await app.store.run(stop_if_too_long, app.config, caller):
        raise too_many_hops(app.config)

    def adopt(db: Db, started: Started) -> None:
        assert started.turn_id
        AGENT_NAME.set(db, started.id, name or None)
        target = get_conversation(db, started.id)
        record_errand(db, app.config, caller, target, started.turn_id, "Started")

    task = Task(start.task, _options(app, caller, start))
    (started,) = await start_work(app, Start(owner, caller.place, task, on_created=adopt))
    return f"Started {called(await app.store.run(get_conversation, started.id))}. {_WAIT}"


def _options(app: App, caller: Conversation, start: NewAgent) -> dict[str, str]:
    options = {"agent": start.agent or caller.agent, "repo": start.repo or caller.repo}
    if start.folder == "shared":
        return options | {"in": caller.id}
    options |= {"worktree": "on", "project": "." if start.repo else caller.project or "."}
    if LEVELS.index(caller.isolation) > LEVELS.index(app.config.default_isolation):
        options["isolation"] = caller.isolation
    return options | ({"image": caller.image} if caller.image else {})


async def post_file(app: App, caller: Conversation, posting: Posting) -> str:
    """Post a file from your working folder, such as a screenshot or a report, in your thread."""
    config, folder = app.config, caller.folder
    most = config.limits.attachment_mb

    path = caller.workspace(config).cwd / posting.path
    if not (inside := await asyncio.to_thread(real_path_inside, folder, path)):
        raise Refusal("That is outside your working folder.", fix="Copy it there first.")
    guard = await fetch_guard(app.engine.services, caller, [str(inside)])
    await asyncio.to_thread(guard.check, str(inside), "it was not posted")
    if not (data := await asyncio.to_thread(read_inside, folder, inside, int(most * 2**20))):
        raise Refusal(f"That is missing, empty, not a plain file, or larger than {most:g} MB.")
    name = Path(posting.path).name
    blocks: list[Block] = [Text(posting.comment)] if posting.comment else []
    blocks.append(File(name, data, mimetypes.guess_type(name)[0] or "application/octet-stream"))

    def post(db: Db) -> None:
        close_reply(db, caller.id)
        tell_conversation(db, caller.id, Card(blocks=tuple(blocks)))

    await app.store.run(post)
    return f"Posted {name}."


TOOLS = (
    Tool("list_agents", Arguments, list_agents),
    Tool("message_agent", Message, message_agent),
    Tool("start_agent", NewAgent, start_agent),
    Tool("post_file", Posting, post_file),
)
