"""The `threadhand` command. Each other module here is a subcommand, named `command` inside."""

import importlib
import pkgutil
from pathlib import Path
from typing import Any

import click

from bot.cli._shared import config_option
from core import VERSION
from core.errors import Refusal


class Subcommands(click.Group):
    """Imports only the subcommand that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in (names := self.list_commands(ctx)) and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. Choose from {', '.join(names)}.")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise click.ClickException(f"{refusal}\n{refusal.output}".strip()) from None


@click.group("threadhand", cls=Subcommands, invoke_without_command=True)
@config_option
@click.version_option(VERSION)
@click.pass_context
def main(ctx: click.Context, config_path: Path | None) -> None:
    """Run coding agents from Slack, Discord and a web console."""
    ctx.default_map = {ctx.invoked_subcommand or "run": {"config_path": config_path}}
    if ctx.invoked_subcommand is None:
        from bot.cli.run import command

        ctx.invoke(command, config_path=config_path)
