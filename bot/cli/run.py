"""`threadhand run`."""

import asyncio
import gc
from pathlib import Path

import click

from bot.cli._shared import config_option


@click.command("run")
@config_option
def command(config_path: Path | None) -> None:
    """Run the daemon. With no config, serve the console for this repository."""
    gc.disable()  # Imports leave no garbage. The daemon turns it on again when it has started.
    from bot.daemon import run_daemon
    from bot.logs import start_logging
    from core.config.loading import load_config

    config = load_config(config_path)
    start_logging(config)
    asyncio.run(run_daemon(config))
