"""Running git off the loop, in a way that runs nothing that a worktree could have planted."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from core.errors import Refusal

_SAFE = (
    *("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"),
    *("-c", "diff.ignoreSubmodules=dirty", "-c", "submodule.recurse=false"),
    *("-c", "gc.auto=0", "-c", "maintenance.auto=false"),
)


class GitError(Refusal):
    pass


@dataclass(frozen=True)
class Checkout:
    folder: Path
    git_dir: Path | None = None
    """Given for a worktree, whose own `.git` file an agent could point anywhere."""

    async def git(
        self, *args: str, env: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> str:
        return await asyncio.to_thread(self._run, args, env or {}, timeout)

    async def ask(self, *args: str) -> str | None:
        """For questions that git answers with a failure when the answer is no."""
        try:
            return await self.git(*args)
        except GitError:
            return None

    def _run(self, args: tuple[str, ...], env: Mapping[str, str], timeout: float | None) -> str:
        from git import Git

        where = [f"--git-dir={self.git_dir}", "--work-tree=."] if self.git_dir else []
        status, output, errors = Git().execute(
            ["git", "-C", str(self.folder), *where, *_SAFE, *args],
            with_extended_output=True,
            with_exceptions=False,
            kill_after_timeout=timeout,
            env={"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **env},
        )
        if status:
            raise GitError(f"`git {args[0]}` failed in `{self.folder}`.", output=errors)
        return str(output)


def is_repository(folder: Path) -> bool:
    return (folder / ".git").exists() or (
        (folder / "objects").is_dir() and (folder / "HEAD").exists()
    )
