"""`threadhand answer`."""

import json
from pathlib import Path

import click

from bot.cli._shared import config_option, json_option


@click.command("answer")
@config_option
@json_option
@click.argument("request", required=False)
@click.argument("choice", required=False)
@click.option("--text", help="A reply to a question or a plan, or the note that CHOICE takes.")
def command(
    config_path: Path | None,
    as_json: bool,
    request: str | None,
    choice: str | None,
    text: str | None,
) -> None:
    """List the open requests, show one, or answer it.

    REQUEST is a request's number or its conversation's id. CHOICE is the label of one of its
    buttons, or `allow` or `reject`.
    """
    from bot.control import ask_daemon
    from core.config.loading import load_config

    if text is not None and not request:
        raise click.UsageError("Name the request that --text answers.")
    data_dir = load_config(config_path).data_dir
    if choice or text is not None:
        label = ask_daemon(data_dir, "answer", request=request, choice=choice, text=text)
        click.echo(json.dumps({"answered": label}) if as_json else f"Answered: {label}")
        return
    listed = ask_daemon(data_dir, "requests", request=request)
    if as_json:
        click.echo(json.dumps(listed, indent=2))
        return
    for each in listed:
        click.echo(f"{each['id']}  {each['conversation']}  {each['kind']}  {each['title']}")
        if request:
            click.echo(f"\n{each['text']}\n\nAnswers: {' | '.join(each['answers'])}\n")
    if not listed:
        click.echo("No request is open.")
