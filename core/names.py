"""Tables by name, in which no entry can silently take another's place."""

from collections.abc import Iterable
from typing import TypeVar

Name = TypeVar("Name")
Entry = TypeVar("Entry")


class RepeatedName(Exception):
    """A fault in the program, not in what anyone typed."""


def by_name(kind: str, entries: Iterable[tuple[Name, Entry]]) -> dict[Name, Entry]:
    """`kind` is what the entries are, in the plural."""
    table: dict[Name, Entry] = {}
    for name, entry in entries:
        if name in table:
            raise RepeatedName(f"Two {kind} are both `{name}`: {table[name]} and {entry}.")
        table[name] = entry
    return table
