"""`threadhand task`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import click

from bot.cli._daemon import ask
from bot.cli._shared import config_option, json_option
from bot.cli._tables import printable
from core.errors import Refusal

_LOOK_SECONDS = 0.2
_MOST_BYTES = 10**6


@click.command("task")
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@click.option("--repo", help="The repository, as the config names it.")
@click.option("--agent", help="The agent, or a race as in claude:2,codex.")
@click.option("--to", metavar="CONVERSATION", help="Go on with this conversation.")
@click.option("--channel", metavar="slack:C1", help="Open the thread here, not in the console.")
@click.option("--wait", is_flag=True, help="Print the reply. Exit with 1 unless the turn finishes.")
@json_option
@config_option
def command(
    words: tuple[str, ...], wait: bool, as_json: bool, config_path: Path | None, **given: Any
) -> None:
    """Start a task, or go on with one, through the running daemon. `-` reads standard input."""
    if given["to"] and (clashing := [n for n in ("repo", "agent", "channel") if given[n]]):
        raise click.UsageError(f"--to names a conversation, which has its {clashing[0]} already.")
    text = _read_input() if words == ("-",) else " ".join(words)
    options = {name: given[name] for name in ("repo", "agent") if given[name]}
    asked = {"text": text, "options": options, "to": given["to"], "channel": given["channel"]}
    results = ask(config_path, "task", **asked)
    for result in results:
        if wait:
            click.echo(f"Conversation {result['id']} {result['link']}".strip(), err=True)
            result |= _wait(config_path, result["turn"])
        if not as_json:
            click.echo(printable(result["reply"], "\n\t") if wait else result["id"])
        if result.get("detail"):
            click.echo(printable(result["detail"], "\n\t"), err=True)
    if as_json:
        click.echo(json.dumps(results if results[1:] else results[0], indent=2))
    if wait and all(result["outcome"] != "done" for result in results):
        sys.exit(1)


def _read_input() -> str:
    data = sys.stdin.buffer.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise Refusal("The task is larger than 1 MB.", fix="Put long material in the repository.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("The task is not UTF-8 text.", fix="Save it as UTF-8.") from None


def _wait(config_path: Path | None, turn: int) -> dict[str, Any]:
    shown = ""
    while True:
        state: dict[str, Any] = ask(config_path, "task_state", turn=turn)
        if "outcome" in state:
            return state
        if state["status"] != shown:
            shown = state["status"]
            click.echo(f"{shown}…", err=True)
        time.sleep(_LOOK_SECONDS)
