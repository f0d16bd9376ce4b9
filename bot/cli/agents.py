"""`threadhand agents`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import click

from bot.cli._daemon import ask
from bot.cli._shared import config_option, json_option
from bot.cli._tables import print_table, printable
from bot.control import NoDaemon
from core.errors import Refusal

_LOOK_SECONDS = 0.2


@click.command("agents")
@click.argument("words", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="List the registry's agents too.")
@click.option("--yes", "agreed", is_flag=True, help="Do not ask before an upgrade or uninstall.")
@json_option
@config_option
def command(
    words: tuple[str, ...], everything: bool, agreed: bool, as_json: bool, config_path: Path | None
) -> None:
    """List the agents, or manage them with the words of `!agents`, such as `install codex`."""
    if words not in ((), ("all",), ("list",)):
        _order(config_path, " ".join(words), agreed)
        return
    everything = everything or words == ("all",)
    try:
        listed = ask(config_path, "agents", everything=everything)
    except NoDaemon:
        listed = _list_alone(config_path, everything)
    for note in listed["notes"]:
        click.echo(note, err=True)
    if as_json:
        click.echo(json.dumps(listed["agents"], indent=2))
        return
    columns = ("name", "state", "source", "version", "available", "reason")
    print_table(columns, [[agent[key] for key in columns] for agent in listed["agents"]])


def _list_alone(config_path: Path | None, everything: bool) -> dict[str, Any]:
    import asyncio
    from dataclasses import asdict

    from core.agents.catalog import Catalog
    from core.agents.fetching import fetch_active_registry, read_cached_registry
    from core.agents.states import list_statuses
    from core.config.loading import load_config

    catalog = Catalog(load_config(config_path))
    installed = catalog.installed
    listing = (
        asyncio.run(fetch_active_registry(installed))
        if everything
        else read_cached_registry(installed)
    )
    statuses = list_statuses(catalog, listing, {}, everything=everything)
    notes = filter(None, [listing.offline, *listing.faults]) if everything else ()
    return {"agents": [asdict(status) for status in statuses], "notes": list(notes)}


def _order(config_path: Path | None, text: str, agreed: bool) -> None:
    answer = ask(config_path, "agents_order", text=text, consent="")
    while "question" in answer:
        if not agreed and not sys.stdin.isatty():
            raise Refusal(answer["question"], fix="Add `--yes` to go ahead.")
        if not agreed:
            click.confirm(answer["question"], abort=True)
        answer = ask(config_path, "agents_order", text=text, consent=answer["consent"])
    if "job" not in answer:
        click.echo(printable(answer["text"], "\n"))
        return
    shown = ""
    while not (job := ask(config_path, "agents_job", job=answer["job"]))["ended"]:
        if job["text"] != shown:
            shown = job["text"]
            click.echo(shown.replace("\n\n", ": "), err=True)
        time.sleep(_LOOK_SECONDS)
    click.echo(printable(job["text"], "\n"))
    if job["phase"] == "failed":
        sys.exit(1)
