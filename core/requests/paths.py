"""Where a path really leads, and which of a rule's patterns name it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SETTINGS = {
    *(".git", ".gitattributes", ".gitmodules", ".githooks", ".mcp.json"),
    *(".claude", ".codex", ".gemini", ".opencode", "opencode.json", "opencode.jsonc"),
    *(".copilot", ".cursor", ".goose", ".junie", ".kimi", ".kiro", ".qwen"),
}
"""Git's and the agents' own: a change to one of these could run code or stop an agent asking."""
_LONGEST = 4096
"""Where a longer path leads is not looked up, so it is never taken to be in the worktree."""
_LONGEST_NAME = 255
_DEEPEST = 32


def real_path(path: str) -> str:
    path = os.path.expanduser(path.replace("\0", ""))
    return os.path.realpath(path) if len(path) <= _LONGEST else path


@dataclass(frozen=True)
class Target:
    root: Path
    written: Path
    real: Path

    @classmethod
    def of(cls, root: Path, cwd: Path, path: str) -> "Target":
        """`root` is the worktree's real path."""
        whole = os.path.join(cwd, os.path.expanduser(path.replace("\0", "")))
        real = real_path(whole) if len(whole) <= _LONGEST else "/"
        return cls(root, Path(os.path.normpath(whole)[:_LONGEST]), Path(real))

    @property
    def is_ordinary(self) -> bool:
        """Inside the worktree, and not among the settings."""
        return self.real.is_relative_to(self.root) and not self.is_setting

    @property
    def is_setting(self) -> bool:
        inside = (path for path in (self.real, self.written) if path.is_relative_to(self.root))
        return any(p.casefold() in SETTINGS for x in inside for p in x.relative_to(self.root).parts)

    def surely_matches(self, patterns: Sequence[str]) -> bool:
        return any(_matches(pattern, self.root, self.real, fold=False) for pattern in patterns)

    def may_match(self, patterns: Sequence[str]) -> bool:
        """By either of its names, in any case, since some file systems ignore case."""
        paths = {self.real, self.written}
        return any(_matches(each, self.root, p, fold=True) for each in patterns for p in paths)


def _matches(pattern: str, root: Path, path: Path, *, fold: bool) -> bool:
    if pattern.startswith(("/", "~")):
        root, pattern = Path("/"), os.path.expanduser(pattern)
    elif pattern.startswith("./"):
        pattern = pattern[1:]
    if not path.is_relative_to(root):
        return False
    # A pattern with several stars takes far more than linear time, so only the ends are tried.
    parts = path.relative_to(root).parts
    ends = (*parts[:_DEEPEST], *parts[_DEEPEST:][-_DEEPEST:])
    name = "/".join(part[:_LONGEST_NAME] for part in ends) or "."
    spec = _spec(pattern.casefold() if fold else pattern)
    # A pattern for all that is in a folder also guards the folder itself.
    names = [name.casefold(), f"{name.casefold()}/"] if fold else [name]
    return any(spec.match_file(each) for each in names)


@cache
def _spec(pattern: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([pattern])
