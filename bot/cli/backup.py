"""`threadhand backup`."""

import time
from pathlib import Path

import click

from bot.cli._shared import config_option


@click.command("backup")
@click.argument("path", type=click.Path(path_type=Path), required=False)
@click.option("--restore", is_flag=True, help="Put the backup at PATH back. Stop the daemon first.")
@config_option
def command(path: Path | None, restore: bool, config_path: Path | None) -> None:
    """Copy the store to PATH, a new file or a folder. The daemon can keep running."""
    from bot.cli._backup import make_backup, restore_backup
    from core.config.loading import load_config

    data_dir = load_config(config_path).data_dir
    if restore:
        if not path or not path.is_file():
            raise click.UsageError("Name the backup's file: threadhand backup --restore FILE")
        kept = restore_backup(data_dir, path)
        click.echo("Restored." + (f" The store that it replaced is in {kept}." if kept else ""))
        return
    if path is None:  # Not the current folder: the store would end up in someone's repository.
        path = data_dir / "backups"
        if data_dir.exists():
            path.mkdir(mode=0o700, exist_ok=True)
    if path.is_dir():
        path /= time.strftime("threadhand-%Y%m%d-%H%M%S.db")
    make_backup(data_dir, path)
    click.echo(path)
