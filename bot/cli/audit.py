"""`threadhand audit`."""

import json
from datetime import datetime
from pathlib import Path

import click

from bot.cli._daemon import ask
from bot.cli._shared import config_option, json_option


@click.command("audit")
@config_option
@json_option
@click.argument("conversation", required=False)
@click.option("--limit", type=click.IntRange(1, 10**6), default=100, help="The newest this many.")
def command(config_path: Path | None, as_json: bool, conversation: str | None, limit: int) -> None:
    """List who or what decided each request, oldest first."""
    entries = ask(config_path, "audit", conversation=conversation, limit=limit)
    if as_json:
        click.echo(json.dumps(entries, indent=2))
        return
    for entry in entries:
        when = datetime.fromisoformat(entry["local_time"]).strftime("%Y-%m-%d %H:%M:%S")
        facts = (
            entry[key] or "-" for key in ("conversation_id", "decided_by", "decision", "subject")
        )
        # An agent wrote some of this, so it may neither start a line nor steer the terminal.
        line = "  ".join([when, *facts])
        click.echo("".join(each if each.isprintable() else ascii(each)[1:-1] for each in line))
    if not entries:
        click.echo("Nothing has been decided yet.")
