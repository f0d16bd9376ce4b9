"""Writes the pages of docs/ that the code already knows: `make docs`."""

import json
import typing
from pathlib import Path

import click
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from bot.cli import main as cli
from bot.features.thread.help import usage_of
from bot.features.wiring import REGISTRY
from bot.framework.feature import Scope
from core.access.people import Role
from core.config import Config

DOCS = Path(__file__).parents[2] / "docs"
GENERATED = "<!-- Written by `make docs`. Change the code, not this page. -->"
COMMANDS_INTRO = """\
Commands start with `!`, in any case. `/threadhand NAME` is the same on Slack and Discord. A
mistyped command gets a suggestion and is not sent to the agent."""
CONFIG_INTRO = """\
The config is the file that `--config` names, else `config.toml` in your config folder
(`~/.config/threadhand` on Linux). It is never read from the current folder. Relative paths start at
the file's own folder. [config.example.toml](../config.example.toml) is a place to begin.

Any key can come from the environment, as `THREADHAND_SLACK__BOT_TOKEN` does for `slack.bot_token`,
or from a file of that name in the folder `secrets` beside the config (`THREADHAND_SECRETS_DIR`
names another). The environment wins over that folder, and the folder over the config. Write lists
there as JSON. The config is read at start-up, so restart the daemon after a change."""


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def command_reference():
    parts = ["# Commands", GENERATED, COMMANDS_INTRO]
    for topic, commands in REGISTRY.commands_by_topic().items():
        rows = [
            (usage_of(command), command.summary, ", ".join(_conditions(command)))
            for command in commands
        ]
        parts += [f"## {topic}", table(("Command", "What it does", "Notes"), rows)]
    parts += ["## In a terminal", "Each takes `--config FILE`, and `--help` for its options."]
    context = click.Context(cli)
    rows = [
        (f"`threadhand {name}`", cli.get_command(context, name).help.partition("\n\n")[0])
        for name in cli.list_commands(context)
    ]
    return "\n\n".join([*parts, table(("Command", "What it does"), rows)]) + "\n"


def _conditions(command):
    if command.scope is Scope.CONVERSATION:
        yield "in a conversation"
    if command.role is Role.ADMIN:
        yield "for admins"
    if command.bare:
        yield "also without `!`"


def config_reference():
    return "\n\n".join(["# Config", GENERATED, CONFIG_INTRO, *_sections("", Config)]) + "\n"


def _sections(key, model):
    rows, inner = [], []
    for name, field in model.model_fields.items():
        name = field.alias or name
        if found := _section_in(field.annotation):
            inner.append((f"{key}.{name}{found[0]}".lstrip("."), found[1]))
        if field.description:
            rows.append((f"`{name}`", _default(field), field.description))
        assert found or field.description, f"{key}.{name} needs a docstring"
    yield f"## `{key}`" if key else "## Top level"
    yield table(("Key", "Default", "Meaning"), rows)
    for name, section in inner:
        yield from _sections(name, section)


def _section_in(kind):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return "", kind
    suffix = {dict: ".NAME", list: "[]"}.get(typing.get_origin(kind))
    found = suffix and _section_in(typing.get_args(kind)[-1])
    return (suffix, found[1]) if found else None


def _default(field):
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, "", [], {}):
        return ""
    return f"`{json.dumps(to_jsonable_python(field.default))}`"


PAGES = {DOCS / "commands.md": command_reference, DOCS / "config.md": config_reference}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write())
