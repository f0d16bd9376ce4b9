"""The questions. What a flag or a variable has answered is checked, and not asked."""

import asyncio
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from bot.setup import finding, platforms
from bot.start.demo_repo import repo_name
from core.agents.catalog import DEMO
from core.config import Config
from core.delivery.surface import DeliveryError
from core.errors import Refusal
from core.processes.sandbox import Sandbox
from core.worktrees.enclosing import find_enclosing_repository

Values = dict[str, Any]
_LISTED_REPOS = 20
_WAIT_SECONDS = 300
_SLACK_STEPS = """Create the app from this link:
  {link}
Under Install App, install it and copy the Bot User OAuth Token.
Under Basic Information, make an app-level token with the scope connections:write."""
_DISCORD_STEPS = """At https://discord.com/developers/applications, make an application.
Under Bot, switch Message Content Intent on and Public Bot off, then press Reset Token."""


@dataclass(frozen=True)
class Given:
    repos: tuple[Path, ...]
    agent: str | None
    isolation: str | None
    admins: tuple[str, ...]
    tokens: dict[str, dict[str, str | None]]
    """By platform and key."""
    may_ask: bool


def interview(given: Given) -> Values:
    values: Values = {}
    repos = finding.name_repos([path.resolve() for path in given.repos] or _choose_repos(given))
    if agent := given.agent or _choose_agent(given):
        values["default_agent"] = agent
        if agent.casefold() not in (*finding.find_agents(), DEMO):
            click.secho(
                f"`{agent}` is not on the PATH. Install it before the first task.", fg="yellow"
            )
    admins = list(given.admins)
    for platform in given.tokens:
        if tokens := _tokens(given, platform):
            values[platform] = tokens
            if given.may_ask and not any(admin.startswith(f"{platform}:") for admin in admins):
                admins += _learn_admin(platform, tokens)
    if values.keys() & given.tokens.keys():
        values["access"] = {"admins": admins, "members": []}
        if not admins:
            click.secho("Nobody gets in until you add an id to `access.admins`.", fg="yellow")
    if isolation := given.isolation or ("access" in values and _choose_isolation(given)):
        values["isolation"] = isolation
    return values | {"repos": {name: _repo_values(path) for name, path in repos.items()}}


def _repo_values(folder: Path) -> Values:
    if not (root := asyncio.run(find_enclosing_repository(folder))):
        return {"path": str(folder)}
    click.echo(f"{folder} is inside the repository {root}, so it becomes a project of that.")
    project = {"path": str(folder.relative_to(root))}
    return {"path": str(root), "projects": {repo_name(folder): project}}


def _choose_repos(given: Given) -> list[Path]:
    found = finding.find_repos()[:_LISTED_REPOS]
    if not given.may_ask:
        if found and Path.cwd().resolve().is_relative_to(found[0]):
            return found[:1]
        raise Refusal("This folder is not in a repository.", fix="Name one with `--repo PATH`.")
    for number, folder in enumerate(found, start=1):
        click.echo(f"  {number:2}  {folder}")

    def read(typed: str) -> list[Path]:
        by_number = {str(number): folder for number, folder in enumerate(found, start=1)}
        parts = re.split(r"[\s,]+" if re.fullmatch(r"[\d\s,]+", typed) else ",", typed)
        cleaned = filter(None, map(_unquoted, parts))
        folders = [by_number.get(part) or Path(part).expanduser().resolve() for part in cleaned]
        if not folders or (missing := [f for f in folders if not f.is_dir()]):
            raise click.BadParameter(f"{missing[0] if folders else typed} is not a folder.")
        return folders

    question = "Repositories (numbers or paths, with commas)" if found else "A repository's path"
    chosen: list[Path] = click.prompt(question, default="1" if found else None, value_proc=read)
    return chosen


def _choose_agent(given: Given) -> str | None:
    found = finding.find_agents()
    if not found:
        click.echo("No agent is on the PATH. `!agents` or the console can install one later.")
    elif len(found) > 1 and given.may_ask:
        choice = click.Choice(found, case_sensitive=False)
        return str(click.prompt("The default agent", found[0], type=choice))
    return next(iter(found), None)


def _tokens(given: Given, platform: str) -> Values | None:
    tokens = {key: _unquoted(token) for key, token in given.tokens[platform].items() if token}
    if tokens:
        _check(platform, tokens)
        return tokens
    if not given.may_ask or not click.confirm(f"\nConnect {platform.title()}?"):
        return None
    is_slack = platform == "slack"
    click.echo(_SLACK_STEPS.format(link=platforms.slack_app_link()) if is_slack else _DISCORD_STEPS)
    while True:
        for key in given.tokens[platform]:
            tokens[key] = tokens.get(key) or _ask_token(platform, key)
        try:
            _check(platform, tokens)
            return tokens
        except Refusal as refusal:
            click.secho(str(refusal), fg="red")
            if not click.confirm("Try again?", default=True):
                return None
            tokens = {k: v for k, v in tokens.items() if f"`{platform}.{k}`" not in str(refusal)}


def _ask_token(platform: str, key: str) -> str:
    prefix = {"bot_token": "xoxb-", "app_token": "xapp-"}.get(key, "")
    while True:
        label = f"{platform.title()}'s {key.replace('_', ' ')}" + f" ({prefix}…)" * bool(prefix)
        token = _unquoted(click.prompt(label, hide_input=True))
        if token.startswith(prefix) and token.isascii() and " " not in token:
            return token
        click.secho(f"That is not it{f': it starts with {prefix}' * bool(prefix)}.", fg="red")


def _config_of(platform: str, tokens: Values) -> Config:
    """With that platform alone on. Its address may come from the environment."""
    sections: Values = {"slack": {"bot_token": None, "app_token": None}, "discord": {"token": None}}
    sections[platform] = tokens
    try:
        return Config(**sections)
    except ValidationError as error:
        raise Refusal(f"{error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None


def _check(platform: str, tokens: Values) -> None:
    check = platforms.check_slack if platform == "slack" else platforms.check_discord
    click.secho(asyncio.run(check(_config_of(platform, tokens))), fg="green")


def _learn_admin(platform: str, tokens: Values) -> list[str]:
    code = f"{secrets.randbelow(10**6):06}"

    def ask() -> None:
        click.echo(f"To become its admin, message or mention the bot with this code: {code}")
        click.echo("Waiting. Ctrl-C skips this.")

    hearing = platforms.hear_admin(_config_of(platform, tokens), code, ask)
    try:
        account = asyncio.run(asyncio.wait_for(hearing, _WAIT_SECONDS))
    except (KeyboardInterrupt, TimeoutError, DeliveryError, Refusal) as error:
        click.echo(f"{error}\nSkipped. Message the running bot, and it tells you your id.")
        return []
    click.secho(f"{account.name} ({account.key}) is an admin.", fg="green")
    return [account.key]


def _choose_isolation(given: Given) -> str | None:
    """None for the sandbox, which is the default. Anything weaker takes a person's word."""
    try:
        asyncio.run(Sandbox(Config()).check(None))
    except Refusal as refusal:
        click.secho(str(refusal), fg="yellow")
        question = "Let agents run with no isolation, able to read all your files and these tokens?"
        if given.may_ask and click.confirm(question):
            return "host"
    return None


def _unquoted(text: str) -> str:
    return text.strip().strip("\"'“”‘’`")
