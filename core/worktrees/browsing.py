"""Reading a folder for a person. Nothing outside it is read, and nothing of git's."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from core.errors import Refusal
from core.worktrees.confined import open_file, open_folder, real_path_inside
from core.worktrees.git import printable

_QUOTES = "`'\"‘’“”"
_LONGEST_PATH = 4096


@dataclass(frozen=True)
class Entry:
    name: str
    is_folder: bool
    size: int
    link: str


def locate(root: Path, typed: str, start: Path | None = None) -> str:
    """The path from `root`, links resolved, of what a person typed. `start` is tried first."""
    if len(typed) > _LONGEST_PATH or "\0" in typed:
        raise Refusal("That is not a path.", fix="`!files` lists what is here.")
    bare = typed.strip(_QUOTES).removeprefix("@").strip(_QUOTES)
    spellings = dict.fromkeys([typed, bare, normalize("NFC", bare), normalize("NFD", bare)])
    # A phone starts a word with a capital.
    for spelling in (*spellings, bare[:1].lower() + bare[1:]):
        for folder in dict.fromkeys([start or root, root]):
            inside = real_path_inside(root, folder / spelling)
            if inside and os.path.exists(root / inside):
                return "/".join(inside.parts)
            if inside is None and folder == root:
                raise Refusal(
                    f"`{bare}` leads outside this conversation's files, so it was not read.",
                    fix="Give a path inside its folder.",
                )
    raise Refusal(f"There is no `{bare}` here.", fix="`!files` lists what there is.")


def list_folder(root: Path, path: str) -> list[Entry]:
    """Folders first."""
    entries = []
    try:
        with open_folder(root, path) as folder, os.scandir(folder) as found:
            for each in found:
                if each.name != ".git":
                    facts = each.stat(follow_symlinks=False)
                    link = os.readlink(each.name, dir_fd=folder) if each.is_symlink() else ""
                    is_folder = stat.S_ISDIR(facts.st_mode)
                    entries.append(Entry(each.name, is_folder, facts.st_size, printable(link)))
    except OSError as error:
        raise _unreadable(path, error) from None
    return sorted(entries, key=lambda entry: (not entry.is_folder, entry.name.casefold()))


def read_file(root: Path, path: str, most: int) -> bytes:
    try:
        with open_file(root, path) as file:
            if (size := os.fstat(file.fileno()).st_size) > most:
                raise Refusal(
                    f"`{printable(path)}` has {size / 2**20:,.1f} MB, and the limit is"
                    f" {most / 2**20:g} MB.",
                    fix="Look at a part of it with `!sh head` or `!sh tail`.",
                )
            return file.read(most)
    except OSError as error:
        raise _unreadable(path, error) from None


def _unreadable(path: str, error: OSError) -> Refusal:
    return Refusal(f"`{printable(path) or '.'}` cannot be read: {error.strerror}.")
