"""Printing to a terminal."""

from collections.abc import Sequence

import click


def printable(text: str, keep: str = "") -> str:
    """An agent's words must not steer the terminal."""
    return "".join(each if each.isprintable() or each in keep else " " for each in text)


def print_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [
        [name.upper() for name in columns],
        *([printable(str(c)) for c in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())
