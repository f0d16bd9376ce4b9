"""The options that a channel's tasks start with."""

from bot.framework.app import App
from bot.framework.calls import Call, say_in
from bot.framework.feature import Command, Feature, Scope
from bot.start.checkouts import wants_worktree
from bot.start.defaults import CHANNEL_OPTIONS, Defaults, get_channel_options, set_channel_options
from bot.start.options import parse_options, pick, write_options
from bot.start.resolve import choose_agent, choose_project
from core.access.people import Role, require_role
from core.delivery.notices import note_card
from core.errors import Refusal
from core.processes.choosing import choose_isolation
from core.store import Db
from core.worktrees.create import check_branch_name
from core.worktrees.git import Checkout


async def channel(call: Call) -> None:
    """Show the options that this channel's tasks start with. Admins set and clear them."""
    options = await call.app.store.run(get_channel_options, call.place)
    if not call.text:
        await call.say(_describe(call, options))
        return
    require_role(call.person, Role.ADMIN, "Changing a channel's options")
    verb, *names = call.text.casefold().replace("=", " ").replace(",", " ").split() or [""]
    if verb == "clear":
        cleared = [_settable(name) for name in names] or CHANNEL_OPTIONS
        options = {name: value for name, value in options.items() if name not in cleared}
    else:
        typed = {_settable(name): value for name, value in parse_options(call.text).items()}
        options = await _checked(call.app, options | typed)

    def save(db: Db) -> None:
        set_channel_options(db, call.place, options)
        say_in(db, call.place, note_card(_describe(call, options)))

    await call.incoming.commit(save)


def _settable(name: str) -> str:
    if name not in CHANNEL_OPTIONS:
        settable = ", ".join(f"`{each}=`" for each in CHANNEL_OPTIONS)
        raise Refusal(f"A channel has no `{name}=`.", fix=f"It can have {settable}.")
    return name


async def _checked(app: App, options: dict[str, str]) -> dict[str, str]:
    """An option that belongs to a repository or an agent is saved with it."""
    config, checked = app.config, dict(options)
    if options.keys() & {"agent", "model", "effort", "mode"}:
        checked["agent"] = choose_agent(app, options.get("agent"), Defaults({}, {}))
    if options.keys() & {"repo", "project", "branch"}:
        if "repo" not in options and len(config.repos) > 1:
            raise Refusal("A project or a branch is a repository's.", fix="Give `repo=` as well.")
        repo = checked["repo"] = pick(
            "repo", options.get("repo") or min(config.repos), config.repos
        )
        if "project" in options:
            checked["project"] = choose_project(config, repo, options["project"], None) or "."
        if "branch" in options:
            await check_branch_name(Checkout(config.repos[repo].path), options["branch"])
    wants_worktree(options.get("worktree", "on"))
    await choose_isolation(config, options.get("isolation"), options.get("image"))
    return checked


def _describe(call: Call, options: dict[str, str]) -> str:
    repos = call.app.config.repos.items()
    listing = [f"`{name}`" for name, repo in repos if call.place.channel_key in repo.channels]
    words = "This channel has no options of its own. An admin sets them: `!channel repo=NAME`."
    if options:
        words = f"Tasks here start with `{write_options(options)}`, unless they say otherwise."
    if listing and "repo" not in options:
        words += f" The config gives it {' and '.join(listing)}."
    return words


FEATURE = Feature(
    "Starting work",
    commands=(Command("channel", channel, "[OPTIONS | clear [NAME]]", scope=Scope.ANYWHERE),),
)
