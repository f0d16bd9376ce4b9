"""The groups that rows fall into, and those that a person makes."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from core.board.choices import choose, get_choices
from core.board.marks import BOARD_CHANGED
from core.errors import Refusal
from core.store import Db

MOST_GROUPS = 20
NAME_CHARS = 40


@dataclass(frozen=True)
class Group:
    key: str
    """Short enough for a button to carry two."""
    name: str
    kind: Literal["pinned", "custom", "repository", "time"]

    @property
    def movable(self) -> bool:
        return self.kind in ("custom", "repository")


PINNED = Group("pinned", "Pinned", "pinned")


def repository_group(name: str) -> Group:
    return Group(f"r{zlib.crc32(name.encode()):x}", name, "repository")


def custom_groups(db: Db, person_id: str) -> list[Group]:
    rows = db.all("SELECT id, name FROM board_groups WHERE person = ? ORDER BY id", person_id)
    return [Group(str(row["id"]), row["name"], "custom") for row in rows]


def memberships(db: Db, person_id: str) -> dict[str, str]:
    """The key of the custom group that each conversation is in."""
    rows = db.all(
        "SELECT conversation_id, group_id FROM board_groups"
        " JOIN board_members ON group_id = id WHERE board_groups.person = ?",
        person_id,
    )
    return {row[0]: str(row[1]) for row in rows}


def arranged(custom: list[Group], repos: Iterable[str], order: Sequence[str]) -> list[Group]:
    """A custom group that has never been moved comes first, and such a repository last."""
    groups = [*custom, *map(repository_group, sorted(set(repos), key=str.casefold))]
    place = {key: at for at, key in enumerate(order)}
    return sorted(groups, key=lambda g: place.get(g.key, -1 if g.kind == "custom" else len(place)))


def move_group(db: Db, person_id: str, key: str, target: str) -> None:
    """Put a group where another is now."""
    repos = (row[0] for row in db.all("SELECT DISTINCT repo FROM conversations"))
    groups = arranged(custom_groups(db, person_id), repos, get_choices(db, person_id).order)
    keys = [group.key for group in groups]
    if key in keys and target in keys:
        at = keys.index(target)
        keys.remove(key)
        keys.insert(at, key)
        choose(db, person_id, order=keys)


def set_collapsed(db: Db, person_id: str, key: str, collapsed: bool) -> None:
    others = [each for each in get_choices(db, person_id).collapsed if each != key]
    choose(db, person_id, collapsed=[*others, key] if collapsed else others)


def ensure_group(db: Db, person_id: str, name: str) -> str:
    """The key of the person's group of that name, made if there is none."""
    name, groups = _checked(name), custom_groups(db, person_id)
    if same := [group.key for group in groups if group.name.casefold() == name.casefold()]:
        return same[0]
    if len(groups) >= MOST_GROUPS:
        raise Refusal(f"You have {MOST_GROUPS} groups, which is the limit.", fix="Remove one.")
    db.signal(BOARD_CHANGED, person_id)
    return str(db.insert("board_groups", person=person_id, name=name))


def rename_group(db: Db, person_id: str, key: str, name: str) -> None:
    name = _checked(name)
    others = (group.name for group in custom_groups(db, person_id) if group.key != key)
    if name.casefold() in map(str.casefold, others):
        raise Refusal(f"You already have a group called {name}.", fix="Choose another name.")
    db.change("UPDATE board_groups SET name = ? WHERE id = ? AND person = ?", name, key, person_id)
    db.signal(BOARD_CHANGED, person_id)


def remove_group(db: Db, person_id: str, key: str) -> None:
    """Its conversations go back among the others."""
    db.change("DELETE FROM board_groups WHERE id = ? AND person = ?", key, person_id)
    db.signal(BOARD_CHANGED, person_id)


def put_in_group(db: Db, person_id: str, conversation_id: str, key: str) -> None:
    """A key that is not one of the person's own groups only takes it out of the one it is in."""
    sql = "DELETE FROM board_members WHERE conversation_id = ? AND person = ?"
    db.change(sql, conversation_id, person_id)
    db.change(
        "INSERT INTO board_members SELECT person, ?, id FROM board_groups"
        " WHERE id = ? AND person = ?",
        *(conversation_id, key, person_id),
    )
    db.signal(BOARD_CHANGED, person_id)


def _checked(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= NAME_CHARS:
        raise Refusal(f"A group's name has 1 to {NAME_CHARS} characters.")
    return name
