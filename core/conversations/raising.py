"""Bringing conversations up to the isolation that today's config asks for.

The config is read once, so all rows are raised as the daemon starts, and whatever reads a row then
has the level in force. What costs more than a row waits until the conversation next runs something.
"""

from pathlib import Path

from core.agents.catalog import Agent, Catalog
from core.config import Config
from core.config.isolation import Level
from core.conversations.prompt_notes import add_memo, restart_from_recap
from core.conversations.records import (
    Conversation,
    Extra,
    find_conversation,
    patch_choices,
    update_conversation,
)
from core.delivery.notices import note_card, tell_conversation
from core.processes.choosing import allowed_levels, default_image
from core.requests.modes import needs_admin
from core.store import Db

_MEMO = "[You now run isolated. Your folder is as it was, but HOME and `/tmp` are new.]"

_RAISED = Extra[str]("raised")
"""What to tell the thread when the conversation next runs something."""
_GIT_ON_HOST = Extra[bool]("git_on_host")
"""Set until its git data has been brought into the isolation."""
SESSION_ON_HOST = Extra[bool]("session_on_host")
"""Set until the agent's session has been opened under isolation."""


def raise_conversations(db: Db, config: Config, catalog: Catalog) -> None:
    """None is ever lowered."""
    for row in db.all("SELECT DISTINCT isolation, image FROM conversations"):
        old: tuple[Level, str | None] = (row["isolation"], row["image"])
        if (new := _in_force(config, *old)) != old:
            sql = "SELECT * FROM conversation_rows WHERE isolation = ? AND image IS ?"
            for each in db.all(sql, *old):
                _raise(db, config, catalog, Conversation.from_row(each), *new)


def _in_force(config: Config, level: Level, image: str | None) -> tuple[Level, str | None]:
    """With no image left to choose, a container keeps its own, and is refused when it starts."""
    if level not in allowed_levels(config):
        return config.default_isolation, default_image(config, config.default_isolation)
    if level == "container" and image not in config.container.images:
        return level, default_image(config, level) or image
    return level, image


def _raise(
    db: Db, config: Config, catalog: Catalog, old: Conversation, level: Level, image: str | None
) -> None:
    if level == old.isolation:
        news = f"The image `{old.image}` is no longer allowed, so this now runs in `{image}`."
    else:
        news = f"The config no longer allows `{old.isolation}`, so this now runs under `{level}`."
        news += _take_back_rights(db, config, catalog, old)
    update_conversation(db, old.id, isolation=level, image=image)
    _RAISED.set(db, old.id, news)
    if old.isolation == "host":
        SESSION_ON_HOST.set(db, old.id, bool(old.session_id) or None)
        _GIT_ON_HOST.set(db, old.id, True)


def _take_back_rights(db: Db, config: Config, catalog: Catalog, old: Conversation) -> str:
    """They were given under another config, perhaps when one person alone could reach the bot."""
    agent = Agent(old.agent, catalog.profile_of(old.agent), (), catalog.settings_of(old.agent))
    news = ""
    if (mode := old.choices.get("mode")) and needs_admin(config, agent, mode):
        patch_choices(db, old.id, mode=None)
        news += f" The mode `{mode}` has ended; an admin can choose it again."
    if db.change("DELETE FROM grants WHERE conversation_id = ? AND NOT once", old.id):
        news += " What was allowed for this conversation is asked again."
    return news


def is_any_unsettled(db: Db) -> bool:
    """Whether any has run nothing since it was raised."""
    sql = f"SELECT 1 FROM conversations WHERE {_RAISED.sql} IS NOT NULL"
    return bool(db.value(sql))


def list_git_on_host(db: Db, folder: Path | None = None) -> list[Conversation]:
    """Oldest first, in one worktree or all. Never a main checkout, where a person works too."""
    rows = db.all(
        "SELECT * FROM conversation_rows WHERE worktree = 'ready' AND folder = coalesce(?, folder)"
        f" AND {_GIT_ON_HOST.sql} ORDER BY created_at",
        folder and str(folder),
    )
    return [Conversation.from_row(row) for row in rows]


def settle_raise(db: Db, conversation_id: str, folder: Path) -> None:
    """Call before a process starts in that folder, once its git data is in the isolation."""
    _GIT_ON_HOST.set_in_folder(db, folder, None)
    conversation = find_conversation(db, conversation_id)
    if conversation and (news := _RAISED.get(conversation)):
        _RAISED.set(db, conversation_id, None)
        tell_conversation(db, conversation_id, note_card(news))
        if SESSION_ON_HOST.is_set(conversation):
            add_memo(db, conversation_id, _MEMO)


def settle_session(db: Db, conversation_id: str, *, reloaded: bool) -> None:
    """After the first try to open, under isolation, a session that began on the host."""
    SESSION_ON_HOST.set(db, conversation_id, None)
    if not reloaded:
        restart_from_recap(db, conversation_id)
        text = "The agent's session could not be brought along, so it goes on from a recap."
        tell_conversation(db, conversation_id, note_card(text))
