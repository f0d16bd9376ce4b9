"""From a task's options to where and how it will run, with the rules that they must meet."""

from collections.abc import Iterable, Mapping

from bot.app import App
from core.access.people import Person, Role, require_role
from core.agents.catalog import DEMO
from core.conversations.creating import Blueprint
from core.delivery.places import Place
from core.errors import Refusal
from core.processes.choosing import choose_isolation
from core.store import Db
from core.worktrees.base import current_branch
from core.worktrees.create import check_branch_name, check_new_branch
from core.worktrees.git import Checkout, is_repository

_SWITCH = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}


def pick(option: str, typed: str, valid: Iterable[str]) -> str:
    """The valid value that was typed, in any case."""
    names = list(valid)
    if found := [name for name in names if name.casefold() == typed.casefold()]:
        return typed if typed in found else found[0]
    listed = ", ".join(f"`{name}`" for name in names)
    raise Refusal(f"`{option}={typed}` is not one of the choices.", fix=f"Choose from {listed}.")


async def draw_up(app: App, person: Person, place: Place, options: Mapping[str, str]) -> Blueprint:
    agent = app.catalog.get(options.get("agent") or app.catalog.default_name()).name
    repo = _choose_repo(app, place, options.get("repo"), agent)
    settings = app.config.repos[repo]
    checkout, base, name = Checkout(settings.path), options.get("branch"), options.get("name")
    worktree = _SWITCH[pick("worktree", options.get("worktree", "on"), _SWITCH)]
    warning = ""
    if not is_repository(settings.path):
        if base or name:
            raise Refusal(
                f"`{repo}` is not a git repository, so it has no branches.",
                fix="Leave out `branch=` and `name=`.",
            )
        worktree = False
    elif not worktree:
        if name or (base and base != await current_branch(checkout)):
            worktree, warning = True, "Another branch than the checked-out one needs a worktree."
        elif not settings.allow_worktree_off:
            require_role(person, Role.ADMIN, "`worktree=off`")
    if base:
        await check_branch_name(checkout, base)
    if name:
        await check_new_branch(checkout, name)
    if not worktree and (other := await app.store.run(_other_in, str(settings.path))):
        warning = f"Conversation `{other}` works in this same folder."
    choices = {"mode": options["mode"].lower()} if options.get("mode", "").lower() == "plan" else {}
    isolation, image = await choose_isolation(
        app.config, options.get("isolation"), options.get("image")
    )
    return Blueprint(
        repo,
        agent,
        isolation,
        worktree,
        image=image,
        base=base,
        branch=name,
        warning=warning,
        choices=choices,
    )


def _choose_repo(app: App, place: Place, typed: str | None, agent: str) -> str:
    repos = app.config.repos
    if typed:
        return pick("repo", typed, repos)
    if agent == DEMO and DEMO in repos:
        return DEMO
    real = [name for name in repos if name != DEMO] or list(repos)
    candidates = [name for name in real if place.channel_key in repos[name].channels] or real
    if len(candidates) > 1:
        listed = ", ".join(f"`repo={name}`" for name in candidates)
        raise Refusal("Which repository is this for?", fix=f"Start the task with one of {listed}.")
    return candidates[0]


def _other_in(db: Db, folder: str) -> str | None:
    sql = "SELECT id FROM conversations WHERE folder = ? ORDER BY updated_at DESC LIMIT 1"
    other: str | None = db.value(sql, folder)
    return other
