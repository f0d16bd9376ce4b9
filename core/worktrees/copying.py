"""Copying a checkout's ignored files, such as `.env`, into a new worktree."""

import asyncio
import codecs
import logging
from pathlib import Path

from core.delivery.secret_values import secrets_in_file
from core.errors import Refusal
from core.worktrees.confined import add_inside, real_path_inside
from core.worktrees.git import Checkout
from core.worktrees.key_files import may_hold_secrets

log = logging.getLogger(__name__)
MOST_FILES = 10_000
MOST_MB = 500
_MOST_READ = 2**20
_BINARY = (".p12", ".pfx")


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
    """The secrets in those of the files that are named as if they held some."""
    return {secret for text in read_key_files(source, paths) for secret in secrets_in_file(text)}


def read_key_files(source: Path, paths: list[Path]) -> list[str]:
    texts = []
    for path in paths:
        file = source / path
        try:
            if may_hold_secrets(path.name) and path.suffix not in _BINARY and file.is_file():
                with file.open("rb") as opened:
                    data = opened.read(_MOST_READ + 1)
                if len(data) > _MOST_READ:
                    log.warning("Secrets past the first megabyte of %s are not masked.", file)
                texts.append(_decode(data))
        except OSError as error:
            raise Refusal(
                f"`{path}` could not be read, so its secrets cannot be masked: {error.strerror}.",
                fix="Mend that, or have an admin take it out of `copy`. Then retry.",
            ) from error
    return texts


def _decode(data: bytes) -> str:
    """PowerShell's `>` writes UTF-16, and `>>` adds it to a file of any encoding."""
    text = data.replace(b"\0", b"").decode("utf-8-sig", errors="replace")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace") + "\n" + text
    return text.replace("\r\n", "\n").replace("\r", "\n")
