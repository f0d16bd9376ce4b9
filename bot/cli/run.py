"""`threadhand run`."""

import asyncio
import logging
from pathlib import Path

import click

from bot.cli._shared import config_option


@click.command("run")
@config_option
def command(config_path: Path | None) -> None:
    """Run the daemon. With no config, serve the console for this repository."""
    from bot.daemon import run_daemon
    from core.config.loading import load_config

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    asyncio.run(run_daemon(load_config(config_path)))
