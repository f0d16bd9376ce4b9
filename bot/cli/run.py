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
    from bot.cli._logs import start_logging
    from bot.daemon import run_daemon
    from core.config.loading import load_config
    from core.delivery.masking import Masker
    from core.starting.known_secrets import configured_secrets

    config = load_config(config_path)
    mask = Masker(configured_secrets(config))
    start_logging(config, mask)
    asyncio.run(run_daemon(config, mask))
