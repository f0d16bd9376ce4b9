"""What must be readable for a program to run, wherever it was installed."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg", "share", "ssl")
_LINKS = 8


def toolchains(search_path: str) -> Iterator[Path]:
    """The folders of a PATH, and the parts of the installations that they belong to."""
    for folder in map(Path, search_path.split(os.pathsep)):
        if folder.is_absolute() and folder.is_dir():
            for each in {folder, folder.resolve()}:
                yield from _around(each)


def linked_tools(search_path: str, home: Path) -> Iterator[Path]:
    """What the PATH's folders in `home` only link to, as they do for pipx and uv.

    A link to a script among other files, as into a folder of dotfiles, shows that script alone.
    """
    for folder in map(Path, search_path.split(os.pathsep)):
        if not folder.is_relative_to(home) or not os.access(folder, os.R_OK) or folder.is_file():
            continue
        links = [entry.path for entry in os.scandir(folder) if entry.is_symlink()]
        real = folder.resolve()
        for target in {Path(os.path.normpath(real / os.readlink(link))) for link in links}:
            if target.parent.name == "bin" and target.parent != real:
                yield from installation(str(target), search_path)
            elif target.parent != real and os.path.isfile(target):
                yield target
                yield from [up for up in target.parents if up.name == "node_modules"][-1:]


def installation(program: str, search_path: str) -> Iterator[Path]:
    """The paths that a program needs, found by following its links and then its `#!` line."""
    found = shutil.which(program, path=search_path)
    if not found or not os.path.isabs(found):
        return
    path = Path(found)
    for _ in range(_LINKS):
        yield from _around(path.parent)
        if not path.is_symlink():
            break
        path = Path(os.path.normpath(path.parent.resolve() / path.readlink()))
    yield from named_file(path)
    if os.access(path, os.R_OK):
        with path.open("rb") as file:
            line = file.readline(256)
        words = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
        for word in words:
            if not word.startswith("-") and word != program:
                yield from installation(word, search_path)


def named_file(path: Path) -> Iterator[Path]:
    """The file, and for a script of a Node package, what it may import."""
    yield path
    if path.suffix in (".js", ".mjs", ".cjs", ".ts"):
        parents = path.resolve().parents
        packages = [parent for parent in parents if parent.name == "node_modules"]
        yield from packages[-1:] or [p for p in parents if (p / "package.json").exists()][:1]


def _around(folder: Path) -> Iterator[Path]:
    """Never all of a `bin` folder's parent: `~/.cargo`, for one, also holds a key."""
    yield folder
    yield from [parent for parent in folder.parents if parent.name == "node_modules"][-1:]
    if folder.name == "shims":
        yield folder.parent
    elif folder.name in ("bin", "sbin"):
        yield from (folder.parent / name for name in _BESIDE_BIN)
        if folder.parent.name == ".cargo":
            yield folder.parent.with_name(".rustup")
