"""Reaching a path in a folder without following a link, even one that is swapped in meanwhile."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO


@contextmanager
def open_folder(root: Path, path: str | PurePosixPath, *, create: bool = False) -> Iterator[int]:
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for part in PurePosixPath(path).parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=descriptor)
            inner = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
        yield descriptor
    finally:
        os.close(descriptor)


def open_file(root: Path, path: str, *, write: bool = False) -> BinaryIO:
    """An existing, regular file. A named pipe would otherwise block for ever."""
    inside = PurePosixPath(path)
    flags = (os.O_WRONLY if write else os.O_RDONLY) | os.O_NOFOLLOW | os.O_NONBLOCK
    with open_folder(root, inside.parent) as parent:
        descriptor = os.open(inside.name, flags, dir_fd=parent)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not a regular file", path)
    return os.fdopen(descriptor, "wb") if write else os.fdopen(descriptor, "rb")


def remove_file(root: Path, path: str) -> None:
    """The folders that this leaves empty go too, as they do with git."""
    inside = PurePosixPath(path)
    with suppress(FileNotFoundError), open_folder(root, inside.parent) as parent:
        os.unlink(inside.name, dir_fd=parent)
    with suppress(OSError):
        for folder in inside.parents[:-1]:
            with open_folder(root, folder.parent) as parent:
                os.rmdir(folder.name, dir_fd=parent)


def real_path_inside(root: Path, path: Path) -> Path | None:
    """Where it leads, from the root. None when that is outside, or in git's own data."""
    real, real_root = Path(os.path.realpath(root / path)), Path(os.path.realpath(root))
    inside = real.relative_to(real_root) if real.is_relative_to(real_root) else None
    return inside if inside and ".git" not in map(str.casefold, inside.parts) else None


def read_inside(root: Path, path: Path, most: int) -> bytes | None:
    """`path` is from `real_path_inside`. None unless it is a plain file of at most that size."""
    with suppress(OSError), open_file(root, str(path)) as file:
        if len(data := file.read(most + 1)) <= most:
            return data
    return None


def add_inside(
    root: Path, path: Path, content: bytes | Path, mode: int = 0o644, dated: float = 0
) -> None:
    """A file with these bytes, or a link to that path. What has the name stays, unless older."""
    with open_folder(root, str(path.parent), create=True) as parent, suppress(FileExistsError):
        with suppress(FileNotFoundError):
            if os.lstat(path.name, dir_fd=parent).st_mtime < dated:
                os.unlink(path.name, dir_fd=parent)
        if isinstance(content, Path):
            os.symlink(content, path.name, dir_fd=parent)
            return
        handle = os.open(path.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=parent)
        with os.fdopen(handle, "wb") as file:
            file.write(content)
