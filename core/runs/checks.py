"""A conversation's tasks, and the checks that follow a turn that changed files."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from core.config import Config
from core.conversations.records import Conversation, find_conversation
from core.conversations.services import Services
from core.conversations.turns import Turn
from core.delivery.notices import refusal_card, tell_conversation
from core.errors import Refusal
from core.runs.runs import RunStep, latest_checks, start_run
from core.runs.task_files import read_tasks, steps_of
from core.store import Db


def configured_tasks(config: Config, conversation: Conversation) -> dict[str, RunStep]:
    """A project's tasks run in its folder and win; the repository's run at its root."""
    repo = conversation.repo_config(config)
    project = repo.projects.get(conversation.project or "")
    tasks = {name: RunStep(name, command, ".") for name, command in repo.tasks.items()}
    own = project.tasks if project else {}
    return tasks | {name: RunStep(name, command) for name, command in own.items()}


def file_tasks(
    config: Config, conversation: Conversation, source: Path
) -> dict[str, Callable[[], list[RunStep]]]:
    """Those of the `tasks.json` files under `source`, for the conversation's folder. Blocks."""
    project = conversation.repo_config(config).projects.get(conversation.project or "")
    root = conversation.folder
    found: dict[str, Callable[[], list[RunStep]]] = {}
    for part in (Path(), *([project.path] if project else [])):
        tasks = read_tasks(source, source / part)
        found |= {label: partial(steps_of, tasks, label, root, root / part) for label in tasks}
    return found


def check_steps(config: Config, conversation: Conversation) -> list[RunStep]:
    """Nobody approves a check, so its `tasks.json` is the main checkout's. Blocks."""
    repo, named = conversation.repo_config(config), configured_tasks(config, conversation)
    in_files: dict[str, Callable[[], list[RunStep]]] = {}
    with suppress(Refusal):
        in_files = file_tasks(config, conversation, repo.path)
    steps: list[RunStep] = []
    for check in repo.checks:
        if check in named:
            steps.append(named[check])
        elif check in in_files:
            steps += in_files[check]()
        else:
            steps.append(RunStep(check, check, "."))
    return steps


async def check_turn(services: Services, turn: Turn) -> None:
    config, store = services.config, services.store
    if conversation := await store.run(_due_for_checks, config, turn):
        try:
            steps = await asyncio.to_thread(check_steps, config, conversation)
        except Refusal as refusal:
            await store.run(tell_conversation, conversation.id, refusal_card(refusal))
            return

        def start(db: Db) -> None:
            if _due_for_checks(db, config, turn):
                start_run(db, conversation.id, "checks", "checks", steps, time.time())

        await store.run(start)


def _due_for_checks(db: Db, config: Config, turn: Turn) -> Conversation | None:
    """The change may be an earlier turn's, which was stopped or had to wait for an answer."""
    conversation = find_conversation(db, turn.conversation_id)
    repo = config.repos.get(conversation.repo) if conversation else None
    if not (conversation and repo and repo.checks and turn.outcome == "done"):
        return None
    last = latest_checks(db, conversation.id)
    changed = db.value(
        "SELECT 1 FROM turns WHERE conversation_id = ? AND changes != '[]' AND ended_at > ?",
        *(conversation.id, last.started_at if last else 0),
    )
    return conversation if changed and conversation.worktree != "released" else None
