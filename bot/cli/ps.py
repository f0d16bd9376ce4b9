"""`threadhand ps`."""

import json
from pathlib import Path

import click

from bot.cli._daemon import ask
from bot.cli._shared import config_option, json_option
from bot.cli._tables import print_table
from bot.framework.words import duration


@click.command("ps")
@json_option
@config_option
def command(as_json: bool, config_path: Path | None) -> None:
    """List the processes of agents, shell commands and tasks."""
    listed = ask(config_path, "ps")
    if as_json:
        click.echo(json.dumps(listed, indent=2))
        return
    rows = [
        [
            *(each["pid"], each["kind"], each["name"], each["version"]),
            ", ".join(each["conversations"] + ["a spare"] * each["spare"]),
            *(f"{each['memory_mb']} MB", duration(each["seconds"]), each["command"]),
        ]
        for each in listed
    ]
    print_table(
        ("pid", "kind", "name", "version", "conversation", "memory", "age", "command"), rows
    )
