"""`threadhand init`."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

import click

from bot.cli._shared import config_option
from core.errors import Refusal

_HEADING = "# Every key is in docs/config.md. `threadhand doctor` checks this file.\n\n"


@click.command("init")
@config_option
@click.option(
    "--repo",
    "repos",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A repository to work in. May be repeated.",
)
@click.option("--agent", help="The default agent.")
@click.option("--isolation", type=click.Choice(["sandbox", "container", "host"]))
@click.option("--admin", "admins", multiple=True, metavar="slack:U123", help="May be repeated.")
@click.option("--slack-bot-token", envvar="THREADHAND_SLACK__BOT_TOKEN", show_envvar=True)
@click.option("--slack-app-token", envvar="THREADHAND_SLACK__APP_TOKEN", show_envvar=True)
@click.option("--discord-token", envvar="THREADHAND_DISCORD__TOKEN", show_envvar=True)
@click.option("--no-input", is_flag=True, help="Ask nothing.")
@click.option("--force", is_flag=True, help="Replace a config that is there.")
def command(
    config_path: Path | None,
    repos: tuple[Path, ...],
    agent: str | None,
    isolation: str | None,
    admins: tuple[str, ...],
    slack_bot_token: str | None,
    slack_app_token: str | None,
    discord_token: str | None,
    no_input: bool,
    force: bool,
) -> None:
    """Write a config: find repositories and agents, and connect Slack or Discord."""
    from bot.setup.interview import Given, interview
    from core.config.loading import default_config_path

    file = (config_path or default_config_path()).expanduser().absolute()
    if file.exists() and not force and (no_input or not click.confirm(f"Replace {file}?")):
        raise Refusal(f"{file} is left as it is.", fix="`--force` replaces it.")
    tokens = {
        "slack": {"bot_token": slack_bot_token, "app_token": slack_app_token},
        "discord": {"token": discord_token},
    }
    _write(file, interview(Given(repos, agent, isolation, admins, tokens, not no_input)))
    flag = f" --config {shlex.quote(str(file))}" if config_path else ""
    click.echo(f"\nWrote {file}. Check it, then start the bot:")
    click.echo(f"  threadhand doctor{flag}\n  threadhand run{flag}")


def _write(file: Path, values: dict[str, Any]) -> None:
    """Only its owner can read it, and only a config that loads takes the old one's place."""
    import tomli_w

    from core.config.loading import load_config

    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            draft = Path(folder, file.name)
            draft.touch(mode=0o600)
            draft.write_text(_HEADING + tomli_w.dumps(values), encoding="utf-8")
            try:
                load_config(draft)
            except Refusal as refusal:
                faults = refusal.reason.partition("\n")[2]
                raise Refusal(f"Nothing was written, because of this:\n{faults}") from None
            os.replace(draft, file)
    except OSError as error:
        raise Refusal(
            f"{file} cannot be written: {error.strerror}.", fix="Choose another with `--config`."
        ) from None
