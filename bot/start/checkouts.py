"""Which folder and branch a new conversation gets: `branch= name= on= pr= in= worktree=`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from bot.framework.app import App
from bot.start.defaults import Defaults
from bot.start.options import Unclear, pick
from core.access.people import Person, Role, require_role
from core.access.rights import may_decide
from core.board.visibility import fetch_visible
from core.conversations.creating import StartSpec
from core.conversations.lookups import latest_in_folder, with_worktree_on
from core.conversations.records import Conversation
from core.delivery.places import Place
from core.errors import Refusal
from core.integrations.github import PullRequest, github_for
from core.worktrees.base import branch_from_remote, current_branch, fetch_base
from core.worktrees.create import (
    check_branch_name,
    check_new_branch,
    folder_on_branch,
    list_branches,
)
from core.worktrees.git import Checkout, is_repository
from core.worktrees.private_branches import has_unshared_commits, is_private, list_marked
from core.worktrees.remotes import find_remote

_PULL_REQUEST = re.compile(
    r"(?:#|https?://[^/]+/(?P<repo>[^/]+/[^/]+)/pull/)?(?P<number>[0-9]{1,9})(?:[/#?]\S*)?"
    r"(?:@(?P<commit>[0-9a-f]{12,64}))?"
)
_SWITCH = {"yes": "on", "true": "on", "no": "off", "false": "off"}
_CLASHES = {
    "in": ("repo", "branch", "name", "on", "pr", "worktree", "isolation", "image"),
    "pr": ("branch", "name", "on"),
    "on": ("name",),
}

_MOST_SHARERS = 10
"""Of the conversations in a folder, how many are tried for one that may be named."""


def wants_worktree(typed: str) -> bool:
    return pick("worktree", _SWITCH.get(typed.casefold(), typed), ("on", "off")) == "on"


async def choose_checkout(
    app: App,
    person: Person,
    place: Place,
    spec: StartSpec,
    options: Mapping[str, str],
    usual: Defaults,
) -> StartSpec:
    _check_clashes(options)
    settings = app.config.repos[spec.repo]
    checkout = Checkout(settings.path)
    worktree = wants_worktree(options.get("worktree") or usual.of_channel("worktree") or "on")
    if not is_repository(settings.path):
        if named := [name for name in ("branch", "name", "on", "pr") if name in options]:
            raise Refusal(
                f"`{spec.repo}` is not a git repository, so it has no branches.",
                fix=f"Leave out `{named[0]}=`.",
            )
        return await _without_worktree(app, place, spec)
    if "pr" in options:
        pull, branch = await _fetch_pull_request(app, spec.repo, options["pr"])
        options = {"branch": pull.base, "on": branch}
        if pull.head_repo != pull.repo:
            copy = f"`{branch}` is a copy of the fork's branch, so `!pr` opens a new pull request."
            spec = replace(spec, warning=copy)
    if base := options.get("branch") or usual.of_channel("branch", spec.repo):
        spec = replace(spec, base=await _fetch_branch(app, person, checkout, "branch", base))
    if name := options.get("name"):
        await check_new_branch(checkout, name)
        spec = replace(spec, branch=name)
    elif existing := options.get("on"):
        branch = await _fetch_branch(app, person, checkout, "on", existing)
        spec = replace(spec, branch=branch, carries_on=True)
    if not worktree:
        current = await current_branch(checkout)
        if current == (spec.branch or spec.base or current):
            _check_may_work_in_place(app, person, spec.repo)
            return await _without_worktree(app, place, replace(spec, carries_on=False))
        spec = replace(spec, warning="Another branch than the checked-out one needs a worktree.")
    if spec.carries_on and spec.branch:
        await _check_branch_is_free(app, place, checkout, spec.branch)
    return spec


async def fetch_host(app: App, person: Person, options: Mapping[str, str]) -> Conversation:
    """The conversation that `in=` names, if this person may put an agent in its folder."""
    host = await app.fetch_conversation(person, options["in"])
    same_repo = options.get("repo", "").casefold() == host.repo.casefold()
    _check_clashes({k: v for k, v in options.items() if k != "repo" or not same_repo})
    # Whoever starts an agent approves its commands, so this is the right to answer there.
    if not may_decide(app.config, person, host):
        raise Refusal(
            f"`in={host.id}` is for its owner, the repository's approvers and admins.",
            fix=f"Ask {host.owner_name}, or reply in its thread.",
        )
    if host.worktree == "off" and host.git_dir:
        _check_may_work_in_place(app, person, host.repo)
    if host.worktree in ("planned", "released") or not host.furnished:
        raise Refusal(
            f"The worktree of `{host.id}` is not ready.",
            fix="Try again once its agent is at work; a message in its thread brings that about.",
        )
    return host


def share_checkout(host: Conversation, agent: str) -> StartSpec:
    return StartSpec(
        host.repo,
        agent,
        host.isolation,
        worktree=host.worktree != "off",
        image=host.image,
        host=host,
        warning=f"Conversation `{host.id}` works in this same folder.",
    )


def _check_clashes(options: Mapping[str, str]) -> None:
    for option, others in _CLASHES.items():
        if option in options and (clashing := [name for name in others if name in options]):
            raise Refusal(
                f"`{option}=` already settles what `{clashing[0]}=` would.",
                fix="Leave out one of them.",
            )


def _check_may_work_in_place(app: App, person: Person, repo: str) -> None:
    if not app.config.repos[repo].allow_worktree_off:
        require_role(person, Role.ADMIN, "`worktree=off`")


async def _without_worktree(app: App, place: Place, spec: StartSpec) -> StartSpec:
    others = await app.store.run(latest_in_folder, app.config.repos[spec.repo].path, _MOST_SHARERS)
    warning = "Another conversation works in this same folder." if others else ""
    if other := await _fetch_nameable(app, place, others):
        warning = f"Conversation `{other}` works in this same folder."
    return replace(spec, worktree=False, branch=None, warning=warning)


async def _fetch_branch(
    app: App, person: Person, checkout: Checkout, option: str, typed: str
) -> str:
    await check_branch_name(checkout, typed)
    known = await list_branches(checkout)
    branch = await _find_branch(app, checkout, option, typed, known)
    # A base is taken from the remote if that has it, and `on=` carries on the local branch.
    is_shared = option == "branch" and branch in known
    if not is_shared and not await _may_read_branch(app, person, checkout, branch):
        why = f"`{typed}` is not a branch of `{checkout.folder.name}` that you can use."
        raise Unclear(option, [name for name in known if name != branch], typed, why)
    return branch


async def _find_branch(
    app: App, checkout: Checkout, option: str, typed: str, known: list[str]
) -> str:
    """The remote is asked only about a name that is not known here."""
    if typed in known:
        return typed
    with suppress(Refusal):
        return (await fetch_base(checkout, typed, app.config.limits.fetch_seconds)).branch
    try:
        return pick(option, typed, known)
    except Unclear:
        why = f"`{typed}` is not a branch of `{checkout.folder.name}`."
        raise Unclear(option, known, typed, why) from None


async def _may_read_branch(app: App, person: Person, checkout: Checkout, branch: str) -> bool:
    """A conversation's unpublished commits are for those who may read the conversation."""
    ref, marked = f"refs/heads/{branch}", await list_marked(checkout)
    if not is_private(ref, marked) or not await has_unshared_commits(checkout, branch):
        return True
    for conversation in await app.store.run(with_worktree_on, branch):
        repo = app.config.repos.get(conversation.repo)
        if repo and repo.path == checkout.folder:
            with suppress(Refusal):
                return bool(await app.fetch_conversation(person, conversation.id))
            return False
    return person.is_admin or person.is_among([marked.get(ref, "")])


async def _fetch_pull_request(app: App, repo: str, typed: str) -> tuple[PullRequest, str]:
    """Also the branch that has its commits."""
    github, settings = app.config.github, app.config.repos[repo]
    if not (asked := _PULL_REQUEST.fullmatch(typed.strip("<>"))):
        raise Refusal(f"`pr={typed}` is not a pull request.", fix="Give its number or its link.")
    remote = await find_remote(Checkout(settings.path), settings.base)
    if remote is None or not remote.is_on(github.host):
        raise Refusal(
            f"`{repo}` has no remote on `{github.host}`, where `pr=` looks.",
            fix="Name the pull request's branch with `on=`.",
        )
    if asked["repo"] and asked["repo"].casefold() != remote.path.casefold():
        raise Refusal(
            f"That pull request is of `{asked['repo']}`, and `{repo}` is `{remote.path}`.",
            fix="Name the right repository with `repo=`.",
        )
    pull = await github_for(github).fetch_pull_request(remote.path, int(asked["number"]))
    if pull.state != "open":
        raise Refusal(
            f"Pull request {pull.number} is {pull.state}.", fix="Leave out `pr=` for a new branch."
        )
    if pull.head_repo == pull.repo:
        return pull, pull.branch
    short = pull.commit[:12]
    if not asked["commit"] or not pull.commit.startswith(asked["commit"]):
        why = (
            f"Pull request {pull.number} comes from a fork. `setup` and the agent would run its"
            f" code, beside any copied files: read {pull.url}/files first, then confirm its commit."
        )
        raise Unclear("pr", [f"{pull.number}@{short}"], why=why)
    branch = f"pr/{pull.number}-{short}"
    head = f"refs/pull/{pull.number}/head"
    await branch_from_remote(Checkout(settings.path), branch, remote.name, head, pull.commit)
    return pull, branch


async def _check_branch_is_free(app: App, place: Place, checkout: Checkout, branch: str) -> None:
    if not (folder := await folder_on_branch(checkout, branch)):
        return
    others = await app.store.run(latest_in_folder, folder, _MOST_SHARERS)
    where = "elsewhere" if others else f"in `{folder}`"
    fix = f"Use `branch={branch}` for a new branch that starts from it."
    if other := await _fetch_nameable(app, place, others):
        where, fix = f"in conversation `{other}`", f"Use `in={other}` to work there too."
    raise Refusal(
        f"`{branch}` is checked out {where}, and git allows that in one place only.", fix=fix
    )


async def _fetch_nameable(app: App, place: Place, others: list[Conversation]) -> str | None:
    """The id of the first that all may see who read the channel, where the new thread may open."""
    channel = Place(place.platform, place.channel)
    visible = await fetch_visible(app.store, app.directory, channel, others)
    return visible[0].id if visible else None
