"""What holds a turn back before it is sent: a spent budget, or settings that need an admin."""

import hashlib
from collections.abc import Container
from pathlib import Path

from core.access.zones import last_midnight, zone_of
from core.agents.profiles import Profile
from core.config import Config
from core.conversations.records import Conversation, Extra, get_conversation
from core.conversations.turns import Ending, Turn, end_turn, get_turn, queued_turns
from core.errors import Refusal
from core.processes.launch import Workspace
from core.requests.bodies import BudgetBody, SettingsBody, SettingsFile
from core.requests.rows import NewRequest, Request, open_request
from core.store import Db
from core.store.settings import Setting
from core.worktrees.key_files import is_key_file

_MOST_FILES = 50
_MOST_BYTES = 2**20
_INSTRUCTION_BYTES = 60_000
_SHORTEST_DAY = 22 * 3600
"""Summer time takes at most two hours from a day."""

_BUDGET = Extra[float]("budget")
"""What it may spend in all, once someone has let it go on."""

_BUDGET_DAY = Setting[list[float]]("budget")
"""When a person's day began, and the limit to which an admin has raised it."""


def admit_by_budget(db: Db, config: Config, turn: Turn, now: float) -> bool:
    conversation, limits = get_conversation(db, turn.conversation_id), config.limits
    if step := limits.conversation_budget:
        limit = max(step, _BUDGET.get(conversation, 0))
        if (spent := conversation.cost or 0) >= limit:
            body = BudgetBody(spent=spent, limit=limit, step=step)
            return _hold(
                db, turn, NewRequest("budget", "The conversation's budget is spent", body), now
            )
    if step := limits.daily_budget:
        day, raised = _budget_day(db, config, turn.author, now)
        limit = max(step, raised)
        sql = "SELECT total(cost) FROM turns WHERE author = ? AND started_at >= ? AND cost > 0"
        if (spent := db.value(sql, turn.author, day)) >= limit:
            body = BudgetBody(spent=spent, limit=limit, step=step, day=day)
            title = f"{turn.author_name}'s budget for today is spent"
            return _hold(db, turn, NewRequest("budget", title, body), now)
    return True


def _budget_day(db: Db, config: Config, person_id: str, now: float) -> tuple[float, float]:
    """When the person's day began, and the limit to which an admin has raised it since.

    People choose their own zone, so a midnight that comes too soon after the last starts no day.
    """
    midnight = last_midnight(now, zone_of(db, config, person_id)).timestamp()
    began, raised = _BUDGET_DAY.get(db, person_id, [0, 0])
    if began <= now and midnight < began + _SHORTEST_DAY:
        return began, raised
    _BUDGET_DAY.set(db, person_id, [midnight, 0])
    return midnight, 0


def read_settings_files(profile: Profile, workspace: Workspace) -> list[SettingsFile]:
    """The files in the worktree that this agent obeys, and that could stop it asking."""
    folder, paths = workspace.folder, _files_named(profile.obeyed, workspace)
    if len(paths) > _MOST_FILES or any(path.stat().st_size > _MOST_BYTES for path in paths):
        raise Refusal(
            f"{profile.label}'s settings in this folder are too large to be checked.",
            fix=f"Keep `{paths[0].relative_to(folder).parent}` to {_MOST_FILES} files of 1 MB.",
        )
    return [_describe(path, folder) for path in paths]


def read_instructions(profile: Profile, workspace: Workspace) -> list[str]:
    """Ignoring a worktree's settings makes some agents ignore these too, so they are sent."""
    texts = []
    for path in _files_named(profile.instructions, workspace):
        if path.resolve().is_relative_to(workspace.folder.resolve()):
            lead = f"[The repository's instructions for you, `{path.relative_to(workspace.folder)}`"
            if path.stat().st_size > _INSTRUCTION_BYTES:
                texts.append(f"{lead}, are long. Read them first.]")
            else:
                text = path.read_text(encoding="utf-8-sig", errors="replace")
                texts.append(f"{lead}. Read any file that they name after an @.]\n{text}")
    return texts


def _files_named(patterns: tuple[str, ...], workspace: Workspace) -> list[Path]:
    """From the agent's own folder up to the worktree's root."""
    folder, cwd = workspace.folder, workspace.cwd
    places = [place for place in (cwd, *cwd.parents) if place.is_relative_to(folder)]
    found = (path for place in places for each in patterns for path in place.glob(each))
    return sorted(path for path in found if path.is_file())


def _describe(path: Path, folder: Path) -> SettingsFile:
    data = path.read_bytes()
    # A link may lead to the operator's own files, and variables are often keys.
    private = is_key_file(path.name) or path.resolve() != folder.resolve() / path.relative_to(
        folder
    )
    return {
        "name": str(path.relative_to(folder)),
        "digest": hashlib.sha256(data).hexdigest(),
        "text": None if private else data.decode(errors="replace"),
    }


def admit_by_settings(
    db: Db,
    conversation: Conversation,
    turn: Turn,
    files: list[SettingsFile],
    now: float,
    lapsed: Container[str] = (),
) -> bool:
    """An admin's word holds for that content, in all of the repository's conversations.

    That of the people in `lapsed` no longer does.
    """
    trusters = trusters_of(db, conversation.repo, files)
    new = [file for file, who in zip(files, trusters, strict=True) if not who or who in lapsed]
    title = f"Settings that {conversation.agent} would obey"
    return not new or _hold(db, turn, NewRequest("settings", title, SettingsBody(files=new)), now)


def trusters_of(db: Db, repo: str, files: list[SettingsFile]) -> list[str | None]:
    """For each file, who trusted it."""
    return [_truster_of(file).get(db, f"trusted in {repo}") for file in files]


def _truster_of(file: SettingsFile) -> Setting[str]:
    return Setting(f"{file['digest']} {file['name']}")


def _hold(db: Db, turn: Turn, draft: NewRequest, now: float) -> bool:
    current = get_turn(db, turn.id)
    if current and current.state == "running":
        open_request(db, turn.conversation_id, turn.id, draft, now)
    return False


def resume_gated_turn(db: Db, request: Request, now: float) -> None:
    """Put the unsent turn back at the head of the queue, or end it."""
    answer, turn = request.answer, get_turn(db, request.turn_id)
    if answer is None or turn is None:
        return
    if not answer.agrees:
        end_turn(db, turn, Ending("stopped", f"Stopped by {answer.name}."), now)
        return
    if request.kind == "settings":
        repo = get_conversation(db, request.conversation_id).repo
        for file in request.as_settings["files"]:
            _truster_of(file).set(db, f"trusted in {repo}", answer.person)
    elif "day" in (body := request.as_budget):
        _BUDGET_DAY.set(db, turn.author, [body["day"], body["spent"] + body["step"]])
    else:
        _BUDGET.set(db, turn.conversation_id, body["spent"] + body["step"])
    first = min((each.position for each in queued_turns(db, turn.conversation_id)), default=0) - 1
    db.update("turns", turn.id, state="queued", outcome=None, ended_at=None, position=first)
