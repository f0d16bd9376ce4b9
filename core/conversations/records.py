"""A conversation's row."""

import json
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Row
from typing import Any, Literal, Self, TypeVar

from core.config import Config
from core.config.isolation import Level
from core.config.repos import RepoConfig
from core.delivery.places import Place
from core.delivery.showings import Priority, redraw_header
from core.errors import Refusal
from core.processes.launch import Workspace
from core.store import Db, Signal
from core.store.keys import Key
from core.worktrees.git import Checkout

T = TypeVar("T")
DELETED = Signal[str]("conversation deleted")
"""Signalled with its id."""
State = Literal["spare", "ready", "running", "completed", "failed", "cancelled"]
Status = Literal[State, "approval", "question"]
STATUS_LABELS: dict[Status, str] = {
    "running": "In progress",
    "approval": "Awaiting approval",
    "question": "Waiting on your answer",
    "completed": "Completed",
    "failed": "Failed",
    "cancelled": "Cancelled",
    "ready": "Ready to start",
}


@dataclass(frozen=True)
class Conversation:
    id: str
    title: str
    title_fixed: bool
    owner: str
    owner_name: str
    place: Place
    """Where it began. Whoever can read that place may see the conversation."""
    console: Place
    repo: str
    project: str | None
    agent: str
    isolation: Level
    image: str | None
    worktree: Literal["off", "planned", "ready", "released"]
    furnished: bool
    """Whether files have been copied in and `setup` has run."""
    folder: Path
    port: int
    git_dir: Path | None
    """None outside git, and until the first turn."""
    branch: str | None
    base: str | None
    base_commit: str | None
    warning: str
    session_id: str | None
    choices: dict[str, str]
    """The model, effort and mode that were chosen for it."""
    model: str | None
    extras: dict[str, Any]
    """Small values that features keep. Read and write each through its `Extra`."""
    state: State
    status: Status
    activity: str
    """What is going on besides the agent's work, such as "Making the worktree"."""
    added: int
    removed: int
    context_used: int | None
    context_size: int | None
    cost: float | None
    """None when the agent reports none."""
    session_cost: float
    currency: str
    created_at: float
    updated_at: float

    @classmethod
    def from_row(cls, row: Row) -> Self:
        """From a row of `conversation_rows` or `listed_conversations`."""
        fields = {name: row[name] for name in cls.__dataclass_fields__}
        fields |= {name: Place.parse(row[name]) for name in ("place", "console")}
        fields |= {name: json.loads(row[name]) for name in ("choices", "extras")}
        fields |= {name: Path(row[name]) for name in ("folder", "git_dir") if row[name]}
        return cls(**fields)

    @property
    def checkout(self) -> Checkout:
        return Checkout(self.folder, self.git_dir)

    def require_own_folder(self) -> None:
        """Call it before removing or replacing the folder: a row alone must not be enough."""
        if self.folder.parent.name != self.repo or not re.fullmatch(
            "[a-z0-9]{6}", self.folder.name
        ):
            raise Refusal(f"`{self.folder}` is not a worktree that the bot made, so it was left.")

    def repo_config(self, config: Config) -> RepoConfig:
        if self.repo not in config.repos:
            raise Refusal(
                f"The repository `{self.repo}` is no longer in the config.",
                fix=f"An admin can add `repos.{self.repo}` again.",
            )
        return config.repos[self.repo]

    def workspace(self, config: Config) -> Workspace:
        repo = self.repo_config(config)
        project = repo.projects.get(self.project or "")
        cwd = self.folder / project.path if project else self.folder
        servers = repo.mcp_servers | (project.mcp_servers if project else {})
        commands = tuple(tuple(server.command) for server in servers.values() if server.command)
        return Workspace(
            self.id, self.isolation, self.folder, cwd, self.git_dir, self.image, self.port, commands
        )


def new_conversation_id(db: Db) -> str:
    """Short, and of characters that are hard to mistake for each other."""
    while True:
        candidate = "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(6))
        if not db.value("SELECT 1 FROM conversations WHERE id = ?", candidate):
            return candidate


def find_conversation(db: Db, conversation_id: str) -> Conversation | None:
    row = db.one("SELECT * FROM conversation_rows WHERE id = ?", conversation_id)
    return Conversation.from_row(row) if row else None


def get_conversation(db: Db, conversation_id: str) -> Conversation:
    if conversation := find_conversation(db, conversation_id):
        return conversation
    raise no_such_conversation(conversation_id)


def no_such_conversation(conversation_id: str) -> Refusal:
    return Refusal(
        f"There is no conversation `{conversation_id}`.", fix="Its id is on its header card."
    )


def update_conversation(
    db: Db, /, conversation_id: str, priority: Priority = Priority.PROGRESS, **columns: Any
) -> None:
    db.update("conversations", conversation_id, **columns)
    redraw_header(db, conversation_id, priority)


def set_session(db: Db, conversation_id: str, session_id: str) -> None:
    db.update("conversations", conversation_id, session_id=session_id)


def patch_choices(db: Db, /, conversation_id: str, **values: str | None) -> None:
    """Set the model, effort or mode. None goes back to the agent's default."""
    sql = "UPDATE conversations SET choices = json_patch(choices, ?) WHERE id = ?"
    db.change(sql, json.dumps(values), conversation_id)
    redraw_header(db, conversation_id)


class Extra(Key[Conversation, T]):
    """A key of a conversation's `extras`. Setting None removes it, and a dict is merged in."""

    def set(self, db: Db, conversation_id: str, value: T | None, *, redraw: bool = True) -> None:
        sql = "UPDATE conversations SET extras = json_patch(extras, ?) WHERE id = ?"
        db.change(sql, json.dumps({self.name: value}), conversation_id)
        if redraw:
            redraw_header(db, conversation_id)

    def set_in_folder(self, db: Db, folder: Path, value: T | None) -> None:
        """For each conversation that works there. No header is redrawn."""
        sql = (
            "UPDATE conversations SET extras = json_patch(extras, ?1)"
            " WHERE folder = ?2 AND json_patch(extras, ?1) != json(extras)"
        )
        db.change(sql, json.dumps({self.name: value}), str(folder))
