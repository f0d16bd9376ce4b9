"""What the daemon works on when the config names no repository."""

from pathlib import Path

from bot.setup.finding import repo_name
from core.agents.catalog import DEMO
from core.config import Config
from core.config.repos import RepoConfig
from core.worktrees.git import Checkout


async def add_default_repos(config: Config) -> None:
    """The repository that it was started in, for the console alone; and the demo's scratch one."""
    if config.repos:
        return
    root = None if config.chat_is_on else await Checkout(Path()).ask("rev-parse", "--show-toplevel")
    if root:
        config.repos[repo_name(Path(root))] = RepoConfig(path=Path(root))
    scratch = Checkout(config.worktree_root / ".demo")
    scratch.folder.mkdir(parents=True, exist_ok=True)
    if not (scratch.folder / ".git").exists():
        (scratch.folder / "NOTES.md").write_text("# Notes\n\n", encoding="utf-8")
        await scratch.git("init", "--quiet", "--initial-branch=main")
        await scratch.git("add", "NOTES.md")
        author = ("-c", "user.name=Threadhand", "-c", "user.email=demo@threadhand.invalid")
        await scratch.git(*author, "commit", "--quiet", "--no-gpg-sign", "-m", "Start the notes")
    config.repos[DEMO] = RepoConfig(path=scratch.folder)
