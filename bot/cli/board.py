"""`threadhand board`."""

import json
import shutil
import time
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from bot.cli._daemon import ask
from bot.cli._shared import config_option, json_option
from bot.cli._tables import printable
from bot.framework.words import churn, duration

_COLOURS = {
    "running": "blue",
    "approval": "yellow",
    "question": "yellow",
    "completed": "green",
    "failed": "red",
}


@click.command("board")
@click.argument("words", nargs=-1)
@click.option("--sort", type=click.Choice(["updated", "newest", "oldest"]), default="updated")
@click.option("--group", type=click.Choice(["repository", "time"]), default="repository")
@click.option("--only", type=click.Choice(["running", "waiting"]), help="One counter's rows.")
@click.option("--all", "all_time", is_flag=True, help="Go back further than 7 days.")
@click.option("--archived", is_flag=True, help="Include what is archived.")
@click.option("--mine", is_flag=True, help="Only what the operator owns.")
@click.option("--limit", type=click.IntRange(1, 1000), default=50, help="Rows on a page.")
@click.option("--page", type=click.IntRange(1), default=1)
@json_option
@config_option
def command(words: tuple[str, ...], as_json: bool, config_path: Path | None, **given: Any) -> None:
    """Show every conversation, or those in which WORDS were said."""
    choices = {
        "sort": given["sort"],
        "group": given["group"],
        "only": given["only"] or "any",
        "span": "all" if given["all_time"] else "week",
        "archived": "shown" if given["archived"] else "hidden",
        "whose": "mine" if given["mine"] else "everyone",
        "offset": (given["page"] - 1) * given["limit"],
    }
    asked = {"choices": choices, "search": " ".join(words), "limit": given["limit"]}
    board = ask(config_path, "board", **asked)
    if as_json:
        click.echo(json.dumps(board, indent=2))
        return
    _show(board)
    if (left := board["total"] - choices["offset"] - given["limit"]) > 0:
        click.echo(f"\n{left:,} more: --page {given['page'] + 1}")
    elif not board["conversations"]:
        hidden = f" Hidden by the filters or the search: {board['hidden']:,}."
        click.echo("Nothing to show." + hidden * bool(board["hidden"]))


def _show(board: dict[str, Any]) -> None:
    rows, needs = board["conversations"], "needs" if board["needs_answer"] == 1 else "need"
    click.secho(f"{board['running']} running, {board['needs_answer']} {needs} an answer", bold=True)
    room = max(30, shutil.get_terminal_size().columns - 90)
    cells = {row["id"]: _cells(row, room) for row in rows}
    widths = [max(map(len, column)) for column in zip(*cells.values(), strict=True)]
    for name, grouped in groupby(rows, key=lambda row: row["group"]):
        click.secho(f"\n{printable(name)}", bold=True)
        for row in grouped:
            line = [cell.ljust(width) for cell, width in zip(cells[row["id"]], widths, strict=True)]
            line[1] = click.style(line[1], fg=_COLOURS.get(row["status"]))
            click.echo(f"  {'  '.join(line)}".rstrip())
            if request := row["request"]:
                click.echo(f"{'':10}Request {request['id']}: {printable(request['title'])}")
            if row["snippet"]:
                click.secho(f"{'':10}{printable(row['snippet'])}", dim=True)


def _cells(row: dict[str, Any], room: int) -> list[str]:
    title = row["title"] if len(row["title"]) <= room else row["title"][: room - 1] + "…"
    where = "" if row["checkout"] in ("worktree", "planned") else f"({row['checkout']})"
    repo = "" if row["repo"] == row["group"] else row["repo"]
    marks = [row["mark"], row["tag"], *(m for m in ("background", "archived") if row[m])]
    cells = [
        *(row["id"], row["status_label"], title, row["owner_name"]),
        duration(time.time() - row["updated_at"]),
        " ".join(filter(None, [repo, row["branch"], where])),
        churn(row["added"], row["removed"]),
        ", ".join(filter(None, marks)),
    ]
    return [printable(cell) for cell in cells]
