"""The sessions that agents have saved for the operator, in the configured repositories."""

from dataclasses import dataclass
from pathlib import Path

from core.agents.traffic import Json
from core.conversations.services import Services
from core.delivery.plain import shorten
from core.installs.trials import trial_link
from core.store import Db

_MOST_PAGES = 10


@dataclass(frozen=True)
class SavedSession:
    agent: str
    session_id: str
    repo: str
    project: str | None
    title: str
    updated: str
    """ISO 8601, or empty."""


async def fetch_saved_sessions(services: Services, agent_name: str) -> list[SavedSession]:
    """The agent runs on the host, since isolation hides these from it. It is given no prompt."""
    folders: dict[Path, tuple[str, str | None]] = {}
    for name, repo in services.config.repos.items():
        folders |= {repo.path / each.path: (name, key) for key, each in repo.projects.items()}
        folders[repo.path] = (name, None)
    found = []
    async with trial_link(services, services.catalog.get(agent_name), "host") as link:
        from acp.schema import ListSessionsResponse

        for folder, (repo_name, project) in folders.items():
            params: Json = {"cwd": str(folder)}
            for _ in range(_MOST_PAGES * link.can("sessionCapabilities", "list")):
                page = await link.request("session/list", params, ListSessionsResponse)
                found += [
                    SavedSession(
                        *(agent_name, each["sessionId"], repo_name, project),
                        shorten(str(each.get("title") or "Untitled"), 2000),
                        str(each.get("updatedAt") or ""),
                    )
                    for each in page.get("sessions") or ()
                    # Some also list the sessions of the repository's worktrees.
                    if _is_session_of(each, folder)
                ]
                if not page.get("nextCursor"):
                    break
                params["cursor"] = page["nextCursor"]
    return found


def _is_session_of(listed: object, folder: Path) -> bool:
    is_whole = isinstance(listed, dict) and isinstance(listed.get("sessionId"), str)
    return is_whole and isinstance(listed, dict) and listed.get("cwd") == str(folder)


def offer_session(db: Db, saved: SavedSession) -> int:
    """Returns the number by which a button names it."""
    return int(
        db.value(
            "INSERT INTO saved_sessions VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
            " SET title = excluded.title, updated = excluded.updated RETURNING id",
            *vars(saved).values(),
        )
    )


def get_offered_session(db: Db, number: str) -> SavedSession | None:
    row = db.one("SELECT * FROM saved_sessions WHERE id = ?", number)
    return SavedSession(*row[1:]) if row else None


def holder_of(db: Db, saved: SavedSession) -> str | None:
    """The conversation that has taken it up already."""
    sql = "SELECT id FROM conversations WHERE session_id = ?"
    found: str | None = db.value(sql, saved.session_id)
    return found


def prune_saved_sessions(db: Db, most: int) -> None:
    """The newest stay, so that a number on an old button never comes to mean another session."""
    older = "SELECT id FROM saved_sessions ORDER BY id DESC LIMIT -1 OFFSET ?"
    db.change(f"DELETE FROM saved_sessions WHERE id IN ({older})", most)
