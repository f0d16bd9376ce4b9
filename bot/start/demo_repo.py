"""The repositories that no config names: the one it was started in, and the demo's."""

import asyncio
import re
from pathlib import Path

from core.agents.catalog import DEMO
from core.config import Config
from core.config.repos import RepoConfig
from core.errors import Refusal
from core.worktrees.git import Checkout

_making = asyncio.Lock()


async def add_default_repos(config: Config) -> None:
    """The demo's joins configured ones only once it has been made, so that pickers stay short."""
    if not config.repos:
        if not config.chat_is_on and (
            root := await Checkout(Path()).ask("rev-parse", "--show-toplevel")
        ):
            config.repos[repo_name(Path(root))] = RepoConfig(path=Path(root))
    elif not _scratch(config).folder.is_dir():
        return
    await add_demo_repo(config)


async def add_demo_repo(config: Config) -> None:
    async with _making:
        if DEMO in config.repos:
            return
        scratch = _scratch(config)
        if not (scratch.folder / ".git").exists():
            await _fill(scratch)
        # A new dict, because the store's thread may be going through the old one.
        config.repos = config.repos | {DEMO: RepoConfig(path=scratch.folder)}


def _scratch(config: Config) -> Checkout:
    return Checkout(config.worktree_root / ".demo")


async def _fill(scratch: Checkout) -> None:
    try:
        scratch.folder.mkdir(parents=True, exist_ok=True)
        (scratch.folder / "NOTES.md").write_text("# Notes\n\n", encoding="utf-8")
    except OSError as error:
        raise Refusal(
            f"{scratch.folder} cannot be made: {error.strerror}.",
            fix="Set `worktree_root` to a folder that this user can write.",
        ) from None
    await scratch.git("init", "--quiet", "--initial-branch=main")
    await scratch.git("add", "NOTES.md")
    author = ("-c", "user.name=Threadhand", "-c", "user.email=demo@threadhand.invalid")
    await scratch.git(*author, "commit", "--quiet", "--no-gpg-sign", "-m", "Start the notes")


def repo_name(folder: Path) -> str:
    name = re.sub(r"[^\w.-]+", "-", folder.name).strip("-.")[:30] or "repo"
    return "demo-repo" if name == "demo" else name
