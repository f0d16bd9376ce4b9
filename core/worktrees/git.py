"""Running git off the loop, in a way that runs nothing that a worktree could have planted.

A repository nested in a worktree has settings of its own, such as filters, and git runs them when
it looks inside for uncommitted work. `git add` always looks, so use a snapshot instead.
"""

import asyncio
import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from io import BufferedRandom
from pathlib import Path

from core.errors import Refusal

_SAFE = (
    *("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"),
    *("-c", "diff.ignoreSubmodules=dirty", "-c", "submodule.recurse=false"),
    *("-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "log.showSignature=false"),
)
_SHALLOW = "--ignore-submodules=dirty"
"""A worktree's `.gitmodules` outranks the setting, but not this option."""
_AS_IT_IS = ("--no-ext-diff", "--no-textconv")
_SAFE_OPTIONS = {
    "status": (_SHALLOW,),
    "diff-files": (_SHALLOW,),
    "diff-index": (_SHALLOW,),
    "diff": (_SHALLOW, *_AS_IT_IS),
    "log": _AS_IT_IS,
    "show": _AS_IT_IS,
}
_ENV = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1"}


class GitError(Refusal):
    pass


@dataclass(frozen=True)
class Checkout:
    folder: Path
    git_dir: Path | None = None
    """Given for a worktree, whose own `.git` file an agent could point anywhere."""

    async def git(
        self,
        *args: str,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        stdin: Iterable[str] | BufferedRandom | None = None,
    ) -> str:
        """`stdin` is a file, or items that are each ended with a NUL, as `-z` expects."""
        return await asyncio.to_thread(self._run, args, env or {}, timeout, stdin)

    async def ask(self, *args: str) -> str | None:
        """For questions that git answers with a failure when the answer is no."""
        try:
            return await self.git(*args)
        except GitError:
            return None

    async def fields(
        self, *args: str, env: Mapping[str, str] | None = None, stdin: Iterable[str] | None = None
    ) -> list[str]:
        """The output of a command that was given `-z`."""
        return (await self.git(*args, env=env, stdin=stdin)).split("\0")[:-1]

    async def output(self, *args: str, most: int = -1) -> bytes:
        """Byte for byte. Git is ended once it has given `most`."""
        return await asyncio.to_thread(self._read, args, most)

    def _command(self, args: tuple[str, ...]) -> list[str]:
        where = [f"--git-dir={self.git_dir}", "--work-tree=."] if self.git_dir else []
        guarded = (args[0], *_SAFE_OPTIONS.get(args[0], ()), *args[1:])
        return ["git", "-C", str(self.folder), *where, *_SAFE, *guarded]

    def _run(
        self,
        args: tuple[str, ...],
        env: Mapping[str, str],
        timeout: float | None,
        stdin: Iterable[str] | BufferedRandom | None,
    ) -> str:
        from git import Git

        with ExitStack() as stack:
            source = stdin if isinstance(stdin, BufferedRandom) else None
            if stdin is not None and not isinstance(stdin, BufferedRandom):
                source = stack.enter_context(tempfile.TemporaryFile())
                source.writelines(os.fsencode(item) + b"\0" for item in stdin)
                source.seek(0)
            status, output, errors = Git().execute(
                self._command(args),
                istream=source,
                with_extended_output=True,
                with_exceptions=False,
                kill_after_timeout=timeout,
                env={**_ENV, **env},
            )
        if status:
            raise self._failure(args, errors)
        return str(output)

    def _read(self, args: tuple[str, ...], most: int) -> bytes:
        from git import Git

        running = Git().execute(self._command(args), as_process=True, env=_ENV)
        assert running.proc
        with running.proc as process:
            assert process.stdout and process.stderr
            output: bytes = process.stdout.read(most)
            if len(output) == most:
                process.kill()
            elif (errors := process.stderr.read()) and process.wait():
                raise self._failure(args, os.fsdecode(errors))
        return output

    def _failure(self, args: tuple[str, ...], errors: str) -> GitError:
        return GitError(f"`git {args[0]}` failed in `{self.folder}`.", output=printable(errors))


def printable(text: str) -> str:
    """A file's name, and so git's output, need not be UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def is_repository(folder: Path) -> bool:
    """Isolation leaves an empty `.git` in a plain folder, so that no agent can make it one."""
    if (folder / ".git").exists():
        return (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists()
    return (folder / "objects").is_dir() and (folder / "HEAD").exists()
