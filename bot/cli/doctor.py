"""`threadhand doctor`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from bot.cli._shared import config_option, json_option

_COLOURS = {"ok": "green", "warn": "yellow", "fault": "red"}


@click.command("doctor")
@config_option
@json_option
def command(config_path: Path | None, as_json: bool) -> None:
    """Check the config, tokens, tools, agents, isolation and disk. Exits with 1 on a fault."""
    import asyncio

    from bot.doctor import examine

    findings = asyncio.run(examine(config_path))
    if as_json:
        click.echo(json.dumps([asdict(finding) for finding in findings], indent=2))
    for finding in [] if as_json else findings:
        verdict = click.style(f"{finding.verdict:<5}", fg=_COLOURS[finding.verdict])
        lines = [finding.text, *([f"Fix: {finding.fix}"] if finding.fix else []), finding.output]
        text = "\n".join(filter(None, lines)).replace("\n", "\n" + " " * 18)
        click.echo(f"{verdict} {finding.topic:<11} {text}")
    if any(finding.verdict == "fault" for finding in findings):
        raise SystemExit(1)
