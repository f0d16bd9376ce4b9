"""Copying a checkout's ignored files, such as `.env`, into a new worktree."""

import asyncio
import io
import os
import re
from functools import partial
from pathlib import Path

from core.errors import Refusal
from core.worktrees.confined import add_inside, real_path_inside
from core.worktrees.git import Checkout

MOST_FILES = 10_000
MOST_MB = 500
_ENV_FILE = re.compile(r"\.env(rc|[._-].*)?|.*\.env")
_NOT_SECRET = {"development", "production", "localhost", "127.0.0.1", "postgres", "disabled"}
_KEPT = "masked-values"
"""In the data folder, a value a line. Not in the store, or every backup would hold them."""


async def list_ignored(repo: Checkout, patterns: list[str]) -> list[Path]:
    specs = (f":(glob){pattern.removeprefix('./').strip('/')}" for pattern in patterns)
    asked = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *specs)
    # A repository inside the checkout is listed as its folder.
    names = (await repo.git(*asked)).split("\0")
    paths = [Path(name) for name in names if name and not name.endswith("/")]
    if (
        len(paths) > MOST_FILES
        or await asyncio.to_thread(_size, repo.folder, paths) > MOST_MB * 1e6
    ):
        raise Refusal(
            f"`copy` matches more than {MOST_FILES:,} files or {MOST_MB} MB.",
            fix="An admin should narrow its patterns, and let `setup` install the rest.",
        )
    return paths


def _size(root: Path, paths: list[Path]) -> int:
    return sum((root / path).lstat().st_size for path in paths)


def copy_files(source: Path, folder: Path, paths: list[Path], *, renew: bool = True) -> None:
    """A link out of the checkout stays a link, so that isolation decides who can read it.

    With `renew`, a file that is there already gives way to a newer original.
    """
    for path in paths:
        file = source / path
        try:
            if real_path_inside(source, path) is None or not file.is_file():
                add_inside(folder, path, file.resolve())
            else:
                facts = file.stat()
                dated = facts.st_mtime if renew else 0
                add_inside(folder, path, file.read_bytes(), facts.st_mode & 0o777, dated)
        except OSError as error:
            raise Refusal(
                f"`{path}` could not be copied into the worktree: {error.strerror}.",
                fix="Mend that, or have an admin take it out of `copy`. Then retry.",
            ) from error


def env_values(source: Path, paths: list[Path]) -> set[str]:
    """The values in those that are `.env` files; each line of a long one; a URL's password."""
    from dotenv import dotenv_values

    values: set[str] = set()
    for file in (source / path for path in paths if _ENV_FILE.fullmatch(path.name)):
        text = file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
        for value in dotenv_values(stream=io.StringIO(text), interpolate=False).values():
            lines = (value or "").splitlines()
            values.update(lines, re.findall(r"://[^/:@\s]*:([^/@\s]+)@", value or ""))
    return values - _NOT_SECRET


def kept_values(data_dir: Path) -> set[str]:
    """They outlive the files that they came from, as the transcripts that hold them do."""
    file = data_dir / _KEPT
    return set(file.read_text("utf-8", errors="replace").splitlines() if file.exists() else ())


def keep_values(data_dir: Path, values: set[str]) -> None:
    if new := values - kept_values(data_dir):
        with open(data_dir / _KEPT, "ab", opener=partial(os.open, mode=0o600)) as file:
            file.write("".join(f"\n{value}" for value in new).encode())
