"""Beginning a conversation."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from core.access.people import Person
from core.config import Config
from core.config.isolation import Level
from core.conversations.records import Conversation, Extra, get_conversation, new_conversation_id
from core.delivery.places import CONSOLE, Place, console_thread
from core.delivery.plain import shorten
from core.delivery.showings import CardKey, redraw_header, show_in_conversation
from core.delivery.threads import bind_thread
from core.errors import Refusal
from core.store import Db

_TITLE_CHARS = 70
_PORTS = range(20_000, 32_000)
"""Handed out in turn. The range ends below the ports that Linux picks for itself."""

MODE_BY = Extra[str]("mode_by")
"""The person who chose the mode."""
CARRIES_ON = Extra[bool]("carries_on")
"""Whether its branch was there before it."""


@dataclass(frozen=True)
class StartSpec:
    """Where and with what a conversation runs, already checked."""

    repo: str
    agent: str
    isolation: Level
    worktree: bool = True
    project: str | None = None
    image: str | None = None
    base: str | None = None
    branch: str | None = None
    carries_on: bool = False
    """Whether `branch` exists already."""
    host: Conversation | None = None
    """The conversation whose folder it shares."""
    skills: tuple[str, ...] = ()
    """For its first prompt."""
    warning: str = ""
    choices: dict[str, str] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)


def title_from(task: str) -> str:
    first = next((line for line in task.splitlines() if re.search(r"\w", line)), task)
    return shorten(first.lstrip("#> "), _TITLE_CHARS) or "Untitled"


def create_conversation(
    db: Db,
    config: Config,
    spec: StartSpec,
    owner: Person,
    place: Place,
    title: str,
    now: float,
    spare_id: str | None = None,
) -> str:
    """Make the row, or take over a spare's, and show its header. It runs once a turn is queued."""
    _check_rate(db, config, owner, now)
    sql = "SELECT 1 FROM conversations WHERE repo = ? AND branch = ? AND worktree = 'planned'"
    if spec.branch and db.value(sql, spec.repo, spec.branch):
        raise Refusal(
            f"Another conversation is starting on `{spec.branch}`, so nothing was started.",
            fix="Choose another `name=`, or leave it out to get a new branch.",
        )
    conversation_id = spare_id or insert_conversation(db, config, spec, now)
    console = place if place.platform == CONSOLE else console_thread(conversation_id)
    extras = get_conversation(db, conversation_id).extras | spec.extras
    if "mode" in spec.choices:
        extras |= MODE_BY.entry(owner.id)
    if spec.carries_on:
        extras |= CARRIES_ON.entry(True)
    db.update(
        "conversations",
        conversation_id,
        state="ready",
        title=title,
        owner=owner.id,
        owner_name=owner.name,
        place=place.key,
        console=console.key,
        warning=spec.warning,
        choices=json.dumps(spec.choices),
        extras=json.dumps(extras),
        created_at=now,
        updated_at=now,
    )
    if spec.host:
        _move_in(db, conversation_id, spec.host.id)
    for thread in {place, console}:
        bind_thread(db, thread, conversation_id, now)
    redraw_header(db, conversation_id)
    show_in_conversation(db, CardKey("header", conversation_id), conversation_id)
    return conversation_id


def insert_conversation(db: Db, config: Config, spec: StartSpec, now: float) -> str:
    """A row that says where it will run. Until it has an owner and a place, it is a spare."""
    conversation_id = new_conversation_id(db)
    nowhere = console_thread(conversation_id).key
    own_folder = config.worktree_root / spec.repo / conversation_id
    db.insert(
        "conversations",
        id=conversation_id,
        state="spare",
        title="",
        owner="",
        owner_name="",
        place=nowhere,
        console=nowhere,
        repo=spec.repo,
        project=spec.project,
        agent=spec.agent,
        isolation=spec.isolation,
        image=spec.image,
        worktree="planned" if spec.worktree else "off",
        folder=str(own_folder if spec.worktree else config.repos[spec.repo].path),
        port=_PORTS[(db.value("SELECT max(rowid) FROM conversations") or 0) % len(_PORTS)],
        branch=spec.branch or (f"agent/{conversation_id}" if spec.worktree else None),
        base=spec.base,
        created_at=now,
        updated_at=now,
    )
    return conversation_id


def _move_in(db: Db, conversation_id: str, host_id: str) -> None:
    columns = "worktree, furnished, folder, port, git_dir, branch, base, base_commit"
    sql = f"SELECT {columns} FROM conversations WHERE id = ? AND worktree IN ('ready', 'off')"
    if not (shared := db.one(sql, host_id)):
        raise Refusal(f"The worktree of `{host_id}` has just been released.")
    db.update("conversations", conversation_id, **shared)


def _check_rate(db: Db, config: Config, owner: Person, now: float) -> None:
    sql = "SELECT count(*) FROM conversations WHERE owner = ? AND created_at > ?"
    if db.value(sql, owner.id, now - 60) >= (most := config.limits.conversations_per_minute):
        raise Refusal(
            f"You have started {most} conversations within a minute, which is the limit.",
            fix="Wait a moment, or have an admin raise `limits.conversations_per_minute`.",
        )
