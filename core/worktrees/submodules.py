"""Keeping `setup` from taking a restored submodule off the commits that were made in it."""

import os
from pathlib import Path

from core.processes.untrusted import UntrustedFolder
from core.processes.view import private_git_dir

_LOG_BYTES = 2**24


def spare_own_commits(git_dir: Path) -> dict[str, str]:
    """The environment in which `git submodule update` skips those that were committed to."""
    names = [*_committed_to(git_dir), *_committed_to(private_git_dir(git_dir))]
    env = {"GIT_CONFIG_COUNT": str(len(names))} if names else {}
    for index, name in enumerate(names):
        env[f"GIT_CONFIG_KEY_{index}"] = f"submodule.{name}.update"
        env[f"GIT_CONFIG_VALUE_{index}"] = "none"
    return env


def _committed_to(git_dir: Path) -> list[str]:
    """By name. That of a nested one is what follows its parent's `modules`."""
    root, names = git_dir / "modules", list[str]()
    if root.is_symlink():
        return names
    for parent, folders, files in os.walk(root):
        if "HEAD" in files and "objects" in folders:
            folders[:] = {"modules"} & set(folders)
            store = Path(parent).relative_to(root)
            log = UntrustedFolder(git_dir).read("modules" / store / "logs/HEAD", _LOG_BYTES)
            if b"\tcommit" in (log or b""):
                names += {str(store), str(store).rpartition("/modules/")[2]}
    return names
