"""`threadhand answer`."""

import json
from pathlib import Path

import click

from bot.cli._daemon import ask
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
    if text is not None and not request:
        raise click.UsageError("Name the request that --text answers.")
    if choice or text is not None:
        label = ask(config_path, "answer", request=request, choice=choice, text=text)
        click.echo(json.dumps({"answered": label}) if as_json else f"Answered: {label}")
        return
    listed = ask(config_path, "requests", request=request)
    if as_json:
        click.echo(json.dumps(listed, indent=2))
        return
    for each in listed:
        click.echo(f"{each['id']}  {each['conversation']}  {each['kind']}  {each['title']}")
        if request:
            click.echo(f"\n{each['text']}\n\nAnswers: {' | '.join(each['answers'])}\n")
    if not listed:
        click.echo("No request is open.")
