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
