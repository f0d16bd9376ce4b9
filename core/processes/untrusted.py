"""Reading and writing below a folder that an isolated process can change meanwhile.

Every step starts from an open folder and follows no link, so nothing outside is ever reached.
"""

import contextlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import BinaryIO

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
Name = str | PurePath


@dataclass(frozen=True)
class UntrustedFolder:
    root: Path

    def open(self, name: Name, most_bytes: int) -> BinaryIO | None:
        """None unless it is a plain file within that size."""
        with contextlib.suppress(OSError), self._parent(name, make=False) as (folder, leaf):
            opened = os.open(leaf, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
            found = os.fstat(opened)
            if stat.S_ISREG(found.st_mode) and found.st_size <= most_bytes:
                return os.fdopen(opened, "rb")
            os.close(opened)
        return None

    def read(self, name: Name, most_bytes: int) -> bytes | None:
        if not (file := self.open(name, most_bytes)):
            return None
        with file:
            return file.read(min(os.fstat(file.fileno()).st_size, most_bytes))

    def write(self, name: Name, data: bytes, like: os.stat_result | None = None) -> None:
        """Replace it in one step. `like` gives its mode and its time of change."""
        draft = f".threadhand-{secrets.token_hex(6)}"
        with self._parent(name) as (folder, leaf):
            with open(draft, "xb", opener=partial(os.open, mode=0o600, dir_fd=folder)) as file:
                file.write(data)
                file.flush()
                if like:
                    os.fchmod(file.fileno(), like.st_mode & 0o700 | 0o600)
                    os.utime(file.fileno(), ns=(like.st_atime_ns, like.st_mtime_ns))
            if _kind(folder, leaf) == stat.S_IFDIR:
                _remove(folder, leaf)
            os.replace(draft, leaf, src_dir_fd=folder, dst_dir_fd=folder)

    def copy_in(self, source: Path, name: Name) -> None:
        """Make it like `source`, which is trusted: missing, if that is missing."""
        try:
            with source.open("rb") as file:
                data, like = file.read(), os.fstat(file.fileno())
        except FileNotFoundError:
            self.remove(name)
        else:
            self.write(name, data, like)

    def move_in(self, source: Path, name: Name) -> None:
        """`source` is a trusted file on the same file system."""
        with self._parent(name) as (folder, leaf):
            os.replace(source, leaf, dst_dir_fd=folder)

    def remove(self, name: Name) -> None:
        with (
            contextlib.suppress(FileNotFoundError, NotADirectoryError),
            self._parent(name, make=False) as (folder, leaf),
        ):
            _remove(folder, leaf)

    def make(self, name: Name, *, is_folder: bool) -> None:
        """See that a real folder or file is there, in place of anything else."""
        with self._parent(name) as (folder, leaf):
            if is_folder:
                _make_folder(folder, leaf)
            elif _kind(folder, leaf) != stat.S_IFREG:
                self.write(name, b"")

    @contextlib.contextmanager
    def _parent(self, name: Name, *, make: bool = True) -> Iterator[tuple[int, str]]:
        *folders, leaf = PurePath(name).parts
        with contextlib.ExitStack() as stack:
            folder = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, folder)
            for part in folders:
                if make:
                    _make_folder(folder, part)
                folder = os.open(part, _FOLDER, dir_fd=folder)
                stack.callback(os.close, folder)
            yield folder, leaf


def _kind(folder: int, name: str) -> int | None:
    try:
        return stat.S_IFMT(os.lstat(name, dir_fd=folder).st_mode)
    except FileNotFoundError:
        return None


def _remove(folder: int, name: str) -> None:
    if (kind := _kind(folder, name)) == stat.S_IFDIR:
        shutil.rmtree(name, dir_fd=folder)
    elif kind:
        os.unlink(name, dir_fd=folder)


def _make_folder(folder: int, name: str) -> None:
    if _kind(folder, name) != stat.S_IFDIR:
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            os.unlink(name, dir_fd=folder)
        with contextlib.suppress(FileExistsError):
            os.mkdir(name, 0o700, dir_fd=folder)
