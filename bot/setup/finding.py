"""The repositories and agents that this machine has."""

import os
from collections.abc import Iterator
from pathlib import Path

from bot.start.demo_repo import repo_name
from core.agents.catalog import Catalog
from core.agents.profiles import PROFILES

_USUAL_FOLDERS = ("code", "src", "dev", "git", "projects", "Projects", "repos", "work")


def find_repos() -> list[Path]:
    """The one that the current folder is in, then those in it and in the usual folders."""
    here = Path.cwd()
    around = [folder for folder in (here, *here.parents) if _is_checkout(folder)][:1]
    parents = [Path.home(), *(Path.home() / name for name in _USUAL_FOLDERS)]
    found = (repo for parent in ([] if around else [here]) + parents for repo in _repos_in(parent))
    return list(dict.fromkeys(folder.resolve() for folder in (*around, *found)))


def _repos_in(parent: Path) -> Iterator[Path]:
    return (folder for folder in sorted(parent.glob("[!.]*")) if _is_checkout(folder))


def _is_checkout(folder: Path) -> bool:
    return os.path.exists(folder / ".git")


def name_repos(folders: list[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for number, folder in enumerate(dict.fromkeys(folders), start=1):
        name = repo_name(folder)
        named[f"{name}-{number}" if name in named else name] = folder
    return named


def find_agents() -> list[str]:
    return list(filter(Catalog.is_on_path, PROFILES))
