"""Reading and writing files in a folder that an agent controls, following no link out of it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def _parent_of(root: Path, path: Path, *, create: bool) -> Iterator[int]:
    """Opened step by step, so that a folder swapped for a link meanwhile is an `OSError` too."""
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in path.parent.parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(folder)
            folder = inner
        yield folder
    finally:
        os.close(folder)


def real_path_inside(root: Path, path: Path) -> Path | None:
    """Where it leads, from the root. None when that is outside, or in git's own data."""
    real, real_root = Path(os.path.realpath(root / path)), Path(os.path.realpath(root))
    inside = real.relative_to(real_root) if real.is_relative_to(real_root) else None
    return inside if inside and ".git" not in inside.parts else None


def read_inside(root: Path, path: Path, most: int) -> bytes | None:
    """`path` is from `real_path_inside`. None unless it is a plain file of at most that size."""
    with suppress(OSError), _parent_of(root, path, create=False) as parent:
        handle = os.open(path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        try:
            facts = os.fstat(handle)
            if stat.S_ISREG(facts.st_mode) and facts.st_size <= most:
                return os.read(handle, most)
        finally:
            os.close(handle)
    return None


def add_inside(
    root: Path, path: Path, content: bytes | Path, mode: int = 0o644, dated: float = 0
) -> None:
    """A file with these bytes, or a link to that path. What has the name stays, unless older."""
    with _parent_of(root, path, create=True) as parent, suppress(FileExistsError):
        with suppress(FileNotFoundError):
            if os.lstat(path.name, dir_fd=parent).st_mtime < dated:
                os.unlink(path.name, dir_fd=parent)
        if isinstance(content, Path):
            os.symlink(content, path.name, dir_fd=parent)
            return
        handle = os.open(path.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=parent)
        with os.fdopen(handle, "wb") as file:
            file.write(content)
