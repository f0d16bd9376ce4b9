"""Options that subcommands share."""

from pathlib import Path

import click

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The config. Left out, config.toml in your config folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
