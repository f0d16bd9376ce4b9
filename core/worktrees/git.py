"""Running git off the loop, in a way that runs nothing that a worktree could have planted.

A repository nested in a worktree has settings of its own, such as filters, and git runs them when
it looks inside for uncommitted work. `git add` always looks, so use a snapshot instead.
"""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BufferedRandom
from pathlib import Path
from typing import BinaryIO

from core.errors import Refusal
from core.worktrees.git_process import LONGEST_SECONDS, GitProcess, Outcome
from core.worktrees.stale_locks import clear_lock, lock_named_in

_SAFE = (
    "-c", "core.hooksPath=/dev/null",
    "-c", "core.fsmonitor=false",
    "-c", "diff.ignoreSubmodules=dirty",
    "-c", "submodule.recurse=false",
    "-c", "gc.auto=0",
    "-c", "maintenance.auto=false",
    "-c", "log.showSignature=false",
)  # fmt: skip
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
_MOST_LOCKS = 4
"""That one command may find in its way, one after the other."""


class GitError(Refusal):
    pass


class GitUnanswered(GitError):
    """Git ran out of time, was killed or met a lock. That says nothing of what it was asked."""


@dataclass(frozen=True)
class Checkout:
    folder: Path
    git_dir: Path | None = None
    """Given for a worktree, whose own `.git` file an agent could point anywhere."""
    objects: tuple[Path, ...] = ()
    """Object folders to use in place of the repository's. Only the first is written."""

    async def git(
        self,
        *args: str,
        env: Mapping[str, str] | None = None,
        timeout: float = LONGEST_SECONDS,
        stdin: Iterable[str] | BufferedRandom | None = None,
        lines: Iterable[str] | None = None,
        stdout: BinaryIO | None = None,
    ) -> str:
        """`stdin` is a file, or items that are each ended with a NUL, as `-z` expects.

        `lines` is input for a command that has no `-z`.
        """
        with ExitStack() as stack:
            source: BinaryIO | None
            if lines is not None:
                source = stack.enter_context(_input_file(lines, "\n"))
            elif stdin is not None and not isinstance(stdin, BufferedRandom):
                source = stack.enter_context(_input_file(stdin, "\0"))
            else:
                source = stdin
            process = GitProcess(self._command(args), self._env(env or {}), source, stdout)
            outcome = await self._run(process, args[0], timeout)
        if outcome.status:
            raise self._failure(args[0], outcome)
        return os.fsdecode(outcome.output).removesuffix("\n")

    async def ask(self, *args: str) -> str | None:
        """For questions that git answers with a failure when the answer is no."""
        try:
            return await self.git(*args)
        except GitUnanswered:
            raise
        except GitError:
            return None

    async def fields(
        self, *args: str, env: Mapping[str, str] | None = None, stdin: Iterable[str] | None = None
    ) -> list[str]:
        """The output of a command that was given `-z`."""
        return (await self.git(*args, env=env, stdin=stdin)).split("\0")[:-1]

    async def output(self, *args: str, most: int = -1) -> bytes:
        """Byte for byte. Git is ended once it has given `most`."""
        process = GitProcess(self._command(args), self._env({}), most=most)
        outcome = await self._run(process, args[0], LONGEST_SECONDS)
        if outcome.status and outcome.errors:
            raise self._failure(args[0], outcome)
        return outcome.output

    def _command(self, args: tuple[str, ...]) -> list[str]:
        where = [f"--git-dir={self.git_dir}", "--work-tree=."] if self.git_dir else []
        guarded = (args[0], *_SAFE_OPTIONS.get(args[0], ()), *args[1:])
        return ["git", "-C", str(self.folder), *where, *_SAFE, *guarded]

    def _env(self, extra: Mapping[str, str]) -> dict[str, str]:
        env = {**_ENV, **extra}
        if self.objects:
            quoted = (json.dumps(str(path), ensure_ascii=False) for path in self.objects[1:])
            env["GIT_OBJECT_DIRECTORY"] = str(self.objects[0])
            env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = os.pathsep.join(quoted)
        return env

    async def _run(self, process: GitProcess, subcommand: str, seconds: float) -> Outcome:
        for _ in range(_MOST_LOCKS):
            outcome = await process.run(subcommand, self.folder, seconds)
            if outcome.status is None:
                raise GitUnanswered(
                    f"`git {subcommand}` did not end within {seconds:g} s, and was stopped.",
                    fix="Try again.",
                    output=f"No answer within {seconds:g} s.",
                )
            if outcome.status < 0:
                raise GitUnanswered(f"`git {subcommand}` was killed.", fix="Try again.")
            lock = lock_named_in(os.fsdecode(outcome.errors), self.folder)
            if not outcome.status or not lock or not (folders := await self._users_of(lock)):
                return outcome
            if not await clear_lock(lock, folders):
                break
            if process.stdin:
                process.stdin.seek(0)
        raise GitUnanswered(
            f"Another git is at work in `{self.folder}`, and holds `{lock}`.",
            fix="Try again when it has ended.",
        )

    async def _users_of(self, lock: Path) -> list[Path]:
        """The folders whose git could hold it. None for a lock that is a remote's."""
        asked = ("rev-parse", "--path-format=absolute", "--git-common-dir")
        common = Path(await self.git(*asked)).resolve()
        if not lock.is_relative_to(common):
            return []
        if lock.is_relative_to(common / "worktrees"):
            return [self.folder.resolve()]
        pointers = (path.read_text().strip() for path in common.glob("worktrees/*/gitdir"))
        return [common.parent, *(Path(pointer).parent for pointer in pointers)]

    def _failure(self, subcommand: str, outcome: Outcome) -> GitError:
        errors = outcome.errors.decode(errors="replace").removesuffix("\n")
        return GitError(f"`git {subcommand}` failed in `{self.folder}`.", output=errors)


@contextmanager
def _input_file(items: Iterable[str], end: str) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as file:
        file.write(os.fsencode("".join(item + end for item in items)))
        file.seek(0)
        yield file


def printable(text: str) -> str:
    """A file's name, and so git's output, need not be UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def is_repository(folder: Path) -> bool:
    """Isolation leaves an empty `.git` in a plain folder, so that no agent can make it one."""
    if (folder / ".git").exists():
        return (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists()
    return (folder / "objects").is_dir() and (folder / "HEAD").exists()
