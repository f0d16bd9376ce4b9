"""From a task's options to where and how it will run, with the rules that they must meet."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from bot.framework.app import App
from bot.start.checkouts import choose_checkout, fetch_host, share_checkout
from bot.start.defaults import Defaults, get_defaults
from bot.start.demo_repo import add_demo_repo
from bot.start.named import named_in, pointed_at
from bot.start.options import Unclear, listed, pick
from core.access.people import Person
from core.agents.catalog import DEMO
from core.config import Config
from core.conversations.creating import StartSpec
from core.delivery.places import Place
from core.errors import Refusal
from core.processes.choosing import choose_isolation, still_allowed
from core.requests.modes import check_mode, mode_meant
from core.starting.references import find_skills

WHOLE_REPO = "."
_WHICH_REPO = "Which repository is this for?"


async def resolve_start(
    app: App,
    person: Person,
    place: Place,
    options: Mapping[str, str],
    text: str = "",
    *,
    remembered: bool = True,
) -> StartSpec:
    """Raises `Unclear` where picking from a list would settle it, else another `Refusal`.

    `text` is the task as a person typed it, which may name a repository or a project.
    """
    config = app.config
    usual = await app.store.run(get_defaults, person.id, place)
    usual = usual if remembered else Defaults(usual.channel, {})
    await app.catalog.login.read()  # It may add agents to the PATH.
    agent = choose_agent(app, options.get("agent"), usual)
    choices = _agent_choices(options, usual, agent)
    if "mode" in choices:
        choices["mode"] = mode_meant(app.catalog.get(agent), choices["mode"])
        check_mode(config, person, app.catalog.get(agent), choices["mode"])
    if "in" in options:
        host = await fetch_host(app, person, options)
        project = choose_project(config, host.repo, options.get("project"), host.project or ".")
        spec = share_checkout(host, agent)
    else:
        if agent == DEMO and "repo" not in options:
            await add_demo_repo(config)
        repo = choose_repo(config, place, options, usual, agent, text)
        typed = options.get("project") or usual.of_channel("project", repo)
        project = choose_project(config, repo, typed, usual.last("project", repo), text)
        level = options.get("isolation") or still_allowed(config, usual.of_channel("isolation"))
        image = options.get("image") or usual.of_channel("image", repo)
        isolation, chosen_image = await choose_isolation(config, level, image)
        if isolation == "container" and not image and (last := usual.last("image", repo)):
            with suppress(Refusal):
                isolation, chosen_image = await choose_isolation(config, level, last)
        spec = StartSpec(repo, agent, isolation, image=chosen_image)
        spec = await choose_checkout(app, person, place, spec, options, usual)
    spec = replace(spec, project=project, choices=choices)
    return replace(spec, skills=await _choose_skills(config, spec, options.get("skill")))


def choose_agent(app: App, typed: str | None, usual: Defaults) -> str:
    if wanted := typed or usual.of_channel("agent"):
        try:
            return app.catalog.get(wanted).name
        except Refusal as refusal:
            raise Unclear("agent", app.catalog.names(), wanted, refusal.reason) from None
    if last := usual.last("agent"):
        with suppress(Refusal):
            return app.catalog.get(last).name
    return app.catalog.get(app.catalog.default_name()).name


def choose_repo(
    config: Config,
    place: Place,
    options: Mapping[str, str],
    usual: Defaults,
    agent: str,
    text: str = "",
) -> str:
    repos = config.repos
    if "repo" in options:
        return pick("repo", options["repo"], repos)
    if agent == DEMO and DEMO in repos:
        return DEMO
    real = [name for name in repos if name != DEMO] or list(repos)
    if of_channel := usual.of_channel("repo"):
        candidates = [pick("repo", of_channel, repos)]
    else:
        candidates = [name for name in real if place.channel_key in repos[name].channels] or real
    if project := options.get("project", "").casefold():
        having = [n for n in candidates if project in map(str.casefold, repos[n].projects)]
        candidates = having or candidates
    pointed = pointed_at(text, real, "repo(?:sitory)?")
    if pointed and pointed not in candidates:
        raise Unclear("repo", [pointed, *candidates], why=_WHICH_REPO)
    if chosen := pointed or _last_unless_named(usual.last("repo"), candidates, text):
        return chosen
    if len(candidates) > 1:
        raise Unclear("repo", _named_first(candidates, text), why=_WHICH_REPO)
    return candidates[0]


def choose_project(
    config: Config, repo: str, typed: str | None, last: str | None, text: str = ""
) -> str | None:
    """None for the whole repository."""
    projects = list(config.repos[repo].projects)
    choices = [*projects, WHOLE_REPO]
    if typed:
        chosen = pick("project", typed, choices)
    elif pointed := pointed_at(text, projects, "project"):
        chosen = pointed
    elif last == WHOLE_REPO:
        chosen = last
    elif known := _last_unless_named(last, projects, text):
        chosen = known
    elif len(projects) > 1:
        raise Unclear("project", choices, why=f"Which project of `{repo}` is this for?")
    else:
        chosen = choices[0]
    return None if chosen == WHOLE_REPO else chosen


def _last_unless_named(last: str | None, choices: list[str], text: str) -> str | None:
    """A person's last choice is only a guess, so it gives way when their words name another."""
    others = [name for name in choices if name != last]
    return last if last in choices and not named_in(text, others) else None


def _named_first(choices: list[str], text: str) -> list[str]:
    return list(dict.fromkeys([*named_in(text, choices), *choices]))


def _agent_choices(options: Mapping[str, str], usual: Defaults, agent: str) -> dict[str, str]:
    """Only the running agent knows which values it has, so those are checked by its first turn."""
    choices = {}
    for name in ("model", "effort", "mode"):
        value = options.get(name) or usual.of_channel(name, agent) or usual.last(name, agent)
        if value and (name == "mode" or value.casefold() != "default"):
            choices[name] = "plan" if value.casefold() == "plan" else value
    return choices


async def _choose_skills(config: Config, spec: StartSpec, typed: str | None) -> tuple[str, ...]:
    if not typed:
        return ()
    settings = config.repos[spec.repo]
    project = settings.projects[spec.project].path if spec.project else None
    folders = [spec.host.folder, settings.path] if spec.host else [settings.path]
    known = await asyncio.to_thread(find_skills, folders, project)
    return tuple(pick("skill", name, sorted(known)) for name in listed(typed))
