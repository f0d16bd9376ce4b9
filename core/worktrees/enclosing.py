"""Folders that are part of a repository, and not its root."""

from pathlib import Path

from core.config import Config
from core.errors import Refusal
from core.worktrees.git import Checkout, is_repository


async def find_enclosing_repository(folder: Path) -> Path | None:
    """The checkout that tracks files in it. With none, it is a plain folder, wherever it lies."""
    folder = folder.resolve()
    root = next(filter(is_repository, (folder, *folder.parents)), None)
    if root is None or root == folder:
        return None
    within = f":(literal){folder.relative_to(root)}"
    return root if await Checkout(root).output("ls-files", "--", within, most=1) else None


async def check_repo_paths(config: Config) -> None:
    """Taken for a plain folder, it would have agents edit the main checkout, with no Undo."""
    for name, settings in config.repos.items():
        if root := await find_enclosing_repository(settings.path):
            inner = settings.path.resolve().relative_to(root)
            raise Refusal(
                f"`repos.{name}.path` is a folder inside the repository `{root}`, so agents would"
                " edit that checkout itself.",
                fix=f'Set `path = "{root}"`, and name the folder under `projects`: a section'
                f' `[repos.{name}.projects.NAME]` with `path = "{inner}"`. Or, to keep agents out'
                " of the rest, make it a repository of its own with `git init`.",
            )
