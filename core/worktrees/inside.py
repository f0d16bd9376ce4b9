"""Reading and adding files in a folder that an agent controls, following no link out of it."""

import os
from contextlib import suppress
from pathlib import Path

from core.worktrees.confined import open_file, open_folder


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
